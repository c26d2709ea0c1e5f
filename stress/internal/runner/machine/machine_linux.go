package machine

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Measure returns the limits, a container's included.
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

// Group returns what a process group uses.
func Group(id int) Usage {
	var u Usage
	all, _ := procfs.AllProcs() // Measure has shown that /proc is there
	for _, p := range all {
		// To read every process's stat took over half of the runner's CPU time.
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

// Idle returns for how long the machine's CPUs have been idle, all together.
func Idle() time.Duration {
	proc, _ := procfs.NewDefaultFS() // Measure has shown that /proc is there
	stat, _ := proc.Stat()
	return time.Duration((stat.CPUTotal.Idle + stat.CPUTotal.Iowait) * float64(time.Second))
}
