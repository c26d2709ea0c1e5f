package reaper

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

var executable = os.Executable

// adoptOrphans does nothing, because macOS reparents every orphan to launchd.
func adoptOrphans() {}

// killUnadopted kills the orphans that are still in our process group.
func killUnadopted() {
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", os.Getpid()) // on error, there is nothing to kill
	for _, p := range members {
		if pid := int(p.Proc.P_pid); pid != os.Getpid() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have exited
		}
	}
}

func childrenByParent() map[int][]int {
	children := map[int][]int{}
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // on error, no children are found
	for _, p := range all {
		children[int(p.Eproc.Ppid)] = append(children[int(p.Eproc.Ppid)], int(p.Proc.P_pid))
	}
	return children
}
