// Package procgroup runs processes that cannot outlive this one, even if it is killed.
package procgroup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// Group is a process group. Its leader is a shell that reads a pipe from this process and kills
// the group when the pipe closes. The kernel closes the pipe however this process exits.
type Group struct {
	keeper   *exec.Cmd
	lifeline io.Closer
	once     sync.Once
}

// New starts an empty group.
func New() (*Group, error) {
	keeper := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := keeper.StdinPipe()
	if err == nil {
		err = keeper.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a process group: %w", err)
	}
	return &Group{keeper: keeper, lifeline: lifeline}, nil
}

// ID is the group's process group id.
func (g *Group) ID() int { return g.keeper.Process.Pid }

// Start starts cmd in the group.
func (g *Group) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.ID()}
	return cmd.Start()
}

// Kill kills every process in the group.
func (g *Group) Kill() {
	g.once.Do(func() {
		_ = syscall.Kill(-g.ID(), syscall.SIGKILL) // if this fails, the keeper kills the group
		_ = g.lifeline.Close()
		_ = g.keeper.Wait()
	})
}

// Run runs cmd in a new process group, which is killed when cmd exits or ctx is done.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	g, err := New()
	if err != nil {
		return err
	}
	defer g.Kill()
	if err := g.Start(cmd); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, g.Kill)()
	err = cmd.Wait()
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// Output is like Run, but returns the command's standard output. If the command fails, the error is its standard error.
func Output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := Run(ctx, cmd)
	if said := strings.TrimSpace(stderr.String()); err != nil && ctx.Err() == nil && said != "" {
		err = errors.New(said)
	}
	return stdout.Bytes(), err
}
