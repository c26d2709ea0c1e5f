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

// Group returns the resource usage of a process group.
func Group(id int) Usage {
	var u Usage
	all, _ := procfs.AllProcs() // Measure has already read /proc
	for _, p := range all {
		// Filter by group first: reading every process's stat took over half of the runner's CPU time.
		if group, _ := syscall.Getpgid(p.PID); group != id {
			continue
		}
		if stat, err := p.Stat(); err == nil {
			u.Memory += int64(stat.ResidentMemory())
			u.CPU += time.Duration(stat.CPUTime() * float64(time.Second))
		}
	}
	return u
}

// Idle returns the cumulative idle time of all the machine's CPUs.
func Idle() time.Duration {
	proc, _ := procfs.NewDefaultFS() // Measure has already read /proc
	stat, _ := proc.Stat()
	return time.Duration((stat.CPUTotal.Idle + stat.CPUTotal.Iowait) * float64(time.Second))
}
