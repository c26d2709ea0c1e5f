// Package machine measures the available CPU and memory, and how much of them workers use.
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
)

// Limits is the CPU and memory available to this process.
type Limits struct {
	CPUs float64
	// Memory is the free memory in bytes.
	Memory int64
}

// FreeSpace returns the bytes that are free on the disk of dir.
func FreeSpace(dir string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}

// withinCgroup lowers the host's limits to those of the process's cgroup (v1 or v2) and its
// ancestors. root is the file system mounted at /.
func withinCgroup(host Limits, root fs.FS) Limits {
	numbers := func(name string) []float64 {
		text, _ := fs.ReadFile(root, name) // a missing file means no limit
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
		// RHEL 7 lists these two controllers in one order, and mounts them in the other.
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

// memoryInUse returns a cgroup's anonymous memory. It excludes the page cache, which the kernel can reclaim.
func memoryInUse(root fs.FS, dir string) (bytes float64) {
	stat, _ := fs.ReadFile(root, dir+"memory.stat") // a missing file counts as no usage
	if found := anonymousMemory.FindSubmatch(stat); found != nil {
		bytes, _ = strconv.ParseFloat(string(found[1]), 64) // the pattern matches only digits
	}
	return bytes
}
