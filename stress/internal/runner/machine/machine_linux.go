package machine

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Measure returns the machine's limits, lowered to the container's if there is one.
func Measure() (Limits, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return Limits{}, err
	}
	info, err := proc.Meminfo()
	if err != nil {
		return Limits{}, err
	}
	free := info.MemAvailable
	if free == nil {
		free = info.MemTotal
	}
	return withinCgroup(Limits{CPUs: float64(runtime.NumCPU()), Memory: int64(*free) << 10}, os.DirFS("/")), nil
}

// MemoryOf returns the resident memory of a process group, in bytes. It leaves out the programs' code, which all workers share.
func MemoryOf(id int) (bytes int64) {
	all, _ := procfs.AllProcs() // Measure has already read /proc
	for _, p := range all {
		// Filter by group first: reading every process's status took over half of the runner's CPU time.
		if group, _ := syscall.Getpgid(p.PID); group != id {
			continue
		}
		if status, err := p.NewStatus(); err == nil {
			bytes += int64(status.RssAnon)
		}
	}
	return bytes
}

// Idle returns the cumulative idle time of all the machine's CPUs.
func Idle() time.Duration {
	proc, _ := procfs.NewDefaultFS() // Measure has already read /proc
	stat, _ := proc.Stat()
	return time.Duration((stat.CPUTotal.Idle + stat.CPUTotal.Iowait) * float64(time.Second))
}
