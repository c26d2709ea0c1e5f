package reaper

import (
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// executable is this program even if its file has been replaced since it started.
func executable() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // every kernel that Go supports has it
}

// killUnadopted has nothing to do, since Linux gives us every orphan.
func killUnadopted() {}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	all, _ := procfs.AllProcs() // executable has shown that /proc is there
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p.PID)
		}
	}
	return children
}
