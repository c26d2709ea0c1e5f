package machine

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Measure returns the machine's limits. macOS keeps little memory free, so half of the total counts as available.
func Measure() (Limits, error) {
	total, err := unix.SysctlUint64("hw.memsize")
	return Limits{CPUs: float64(runtime.NumCPU()), Memory: int64(total / 2)}, err
}

// MemoryOf returns the resident memory of a process group, in bytes.
func MemoryOf(id int) (bytes int64) {
	table, _ := exec.Command("/bin/ps", "-axo", "pgid=,rss=").Output()
	for line := range strings.Lines(string(table)) {
		var group, kib int64
		if _, err := fmt.Sscan(line, &group, &kib); err == nil && group == int64(id) {
			bytes += kib << 10
		}
	}
	return bytes
}

// Idle returns 0, because idle time is not measured on macOS. The CPUs therefore always count as busy.
func Idle() time.Duration { return 0 }
