// Package machine says how much CPU and memory there is, and how much workers use.
package machine

import (
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
	"time"
)

// Limits is what this process may use.
type Limits struct {
	CPUs float64
	// Memory is the bytes that are free.
	Memory int64
}

// Usage is what a process group has resident, and the CPU time it has used.
type Usage struct {
	Memory int64
	CPU    time.Duration
}

// withinCgroup lowers the host's limits to those of the process's cgroup, v1 or
// v2, and of its ancestors. root is the whole file system.
func withinCgroup(host Limits, root fs.FS) Limits {
	numbers := func(name string) []float64 {
		text, _ := fs.ReadFile(root, name) // no file, no limit
		var all []float64
		for _, field := range strings.Fields(string(text)) {
			if n, err := strconv.ParseFloat(field, 64); err == nil && n > 0 {
				all = append(all, n)
			}
		}
		return all
	}
	membership, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(membership)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", fields[1], group) + "/"
			for _, quota := range [][]float64{numbers(dir + "cpu.max"), append(numbers(dir+"cpu.cfs_quota_us"), numbers(dir+"cpu.cfs_period_us")...)} {
				if len(quota) == 2 {
					host.CPUs = min(host.CPUs, quota[0]/quota[1])
				}
			}
			for _, limit := range append(numbers(dir+"memory.max"), numbers(dir+"memory.limit_in_bytes")...) {
				host.Memory = int64(math.Min(float64(host.Memory), limit))
			}
			if group == "/" {
				break
			}
		}
	}
	return host
}
