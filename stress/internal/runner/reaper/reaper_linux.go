package reaper

import (
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// executable returns a path to the running program that works even if its file has been replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // every kernel that Go supports has this option
}

// killUnadopted does nothing, because Linux reparents every orphan to the reaper.
func killUnadopted() {}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	all, _ := procfs.AllProcs() // the reaper was started through /proc, so it is mounted
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p.PID)
		}
	}
	return children
}
