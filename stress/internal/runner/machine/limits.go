// Package machine says how much CPU and memory there is, and how much workers use.
package machine

import (
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Limits is what this process may use.
type Limits struct {
	CPUs float64
	// Memory is the bytes that are free.
	Memory int64
}

// FreeSpace returns the bytes that are free on the disk of dir.
func FreeSpace(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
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
		// RHEL 7 lists these two in one order, and mounts them in the other.
		controllers := strings.Replace(fields[1], "cpuacct,cpu", "cpu,cpuacct", 1)
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			dir := path.Join("sys/fs/cgroup", controllers, group) + "/"
			for _, quota := range [][]float64{numbers(dir + "cpu.max"), append(numbers(dir+"cpu.cfs_quota_us"), numbers(dir+"cpu.cfs_period_us")...)} {
				if len(quota) == 2 {
					host.CPUs = min(host.CPUs, quota[0]/quota[1])
				}
			}
			for _, limit := range slices.Concat(numbers(dir+"memory.max"), numbers(dir+"memory.high"), numbers(dir+"memory.limit_in_bytes")) {
				host.Memory = int64(math.Min(float64(host.Memory), limit-memoryInUse(root, dir)))
			}
			if group == "/" {
				break
			}
		}
	}
	return host
}

var anonymousMemory = regexp.MustCompile(`(?m)^(?:anon|total_rss) (\d+)`)

// memoryInUse leaves out a cgroup's page cache, which gives way.
func memoryInUse(root fs.FS, dir string) (bytes float64) {
	stat, _ := fs.ReadFile(root, dir+"memory.stat") // no file, nothing known
	if found := anonymousMemory.FindSubmatch(stat); found != nil {
		bytes, _ = strconv.ParseFloat(string(found[1]), 64) // it is digits
	}
	return bytes
}
