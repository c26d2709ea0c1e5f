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

// Group returns the resource usage of a process group.
func Group(id int) Usage {
	var u Usage
	table, _ := exec.Command("/bin/ps", "-axo", "pgid=,rss=,time=").Output()
	for line := range strings.Lines(string(table)) {
		var group, kib, minutes int64
		var seconds float64
		if _, err := fmt.Sscanf(strings.TrimSpace(line), "%d %d %d:%f", &group, &kib, &minutes, &seconds); err == nil && group == int64(id) {
			u.Memory += kib << 10
			u.CPU += time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second))
		}
	}
	return u
}

// Idle returns 0, because idle time is not measured on macOS. The CPUs therefore always count as busy.
func Idle() time.Duration { return 0 }
