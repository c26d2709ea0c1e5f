// Package reaper runs a test process so that none of its descendants outlives it or this process.
//
// A process group is not enough, since a spec may start a mock server in its own group or session. So a copy of this
// program, the reaper, runs as the test process's parent. It adopts every orphan, and kills them all at the end.
package reaper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

const (
	// reaperName is the argv[0] that makes this program run as a reaper.
	reaperName = "unflake-reaper"
	// A reaper writes its command's process ID to pidFD. It kills its descendants and exits when
	// lifelineFD closes, which the kernel guarantees however the parent exits.
	pidFD, lifelineFD = 3, 4
)

func init() {
	if os.Args[0] == reaperName {
		os.Exit(reap(os.Args[1:]))
	}
}

// Tree is a command with its descendants.
type Tree struct {
	// Pid is the command's process ID, and Group is its process group ID.
	Pid, Group int
	lifeline   io.Closer
}

// Start starts cmd under a reaper. Once cmd.Wait has returned, no descendant is alive.
func Start(cmd *exec.Cmd) (*Tree, error) {
	self, err := executable()
	pids, pidsWriter, pidErr := os.Pipe()
	lifelineReader, lifeline, lifelineErr := os.Pipe()
	if err := errors.Join(err, pidErr, lifelineErr); err != nil {
		return nil, err
	}
	defer func() { _ = pids.Close() }() // the pipe is only read
	cmd.Args = append([]string{reaperName, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = self
	cmd.ExtraFiles = []*os.File{pidsWriter, lifelineReader}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(cmd.Start(), pidsWriter.Close(), lifelineReader.Close()); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	t := &Tree{Group: cmd.Process.Pid, lifeline: lifeline}
	if _, err := fmt.Fscan(pids, &t.Pid); err != nil {
		why, _ := io.ReadAll(pids) // the reaper wrote an error and exited
		return nil, errors.Join(fmt.Errorf("starting %s: %s", cmd.Args[1], why), lifeline.Close(), cmd.Wait())
	}
	return t, nil
}

// Kill kills the command and its descendants. It is safe to call more than once.
func (t *Tree) Kill() { _ = t.lifeline.Close() }

// reap runs a command and returns its exit code. If a signal killed the command, the reaper dies by a signal too.
func reap(command []string) (code int) {
	// Survive the signals that a spec sends to its whole process group.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	syscall.CloseOnExec(pidFD)
	syscall.CloseOnExec(lifelineFD)
	pids := os.NewFile(pidFD, "pid")
	adoptOrphans()
	child, err := os.StartProcess(command[0], command, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		_, _ = fmt.Fprint(pids, err)
		return 2
	}
	_, _ = fmt.Fprintln(pids, child.Pid) // if the parent is gone, the lifeline is closed too
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		killDescendants()
	}()
	status := waitFor(child.Pid)
	for anyChildIsLeft() {
		killDescendants()
		_, _ = syscall.Wait4(-1, nil, 0, nil) // the dead child's children are reparented to the reaper
	}
	killUnadopted()
	if status.Signaled() {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	return status.ExitStatus()
}

// waitFor waits for the child pid to exit. Meanwhile it reaps orphans, as init would.
func waitFor(pid int) (status syscall.WaitStatus) {
	for {
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || err != nil && !errors.Is(err, syscall.EINTR) {
			return status
		}
	}
}

func anyChildIsLeft() bool {
	for {
		ended, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if ended <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}

func killDescendants() {
	children := childrenByParent()
	for next := children[os.Getpid()]; len(next) > 0; next = append(next[1:], children[next[0]]...) {
		_ = syscall.Kill(next[0], syscall.SIGKILL) // it may have exited
	}
}
