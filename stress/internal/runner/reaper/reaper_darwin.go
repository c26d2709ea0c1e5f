package reaper

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var executable = os.Executable

// adoptOrphans has nothing to do, since macOS gives every orphan to launchd.
func adoptOrphans() {}

// killUnadopted kills the orphans that are still in our process group.
func killUnadopted() {
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", os.Getpid()) // then none can be found
	for _, p := range members {
		if pid := int(p.Proc.P_pid); pid != os.Getpid() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have exited
		}
	}
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // then none can be found
	for _, p := range all {
		children[int(p.Eproc.Ppid)] = append(children[int(p.Eproc.Ppid)], int(p.Proc.P_pid))
	}
	return children
}
