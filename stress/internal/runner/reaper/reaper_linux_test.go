package reaper

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestNoDescendantOutlivesItsCommand(t *testing.T) {
	// The sleep has a session of its own, an empty environment, and a parent that is gone.
	const daemon = `(env -i setsid sleep 900 >/dev/null & echo $!); `
	for _, c := range []struct {
		then, want string
		killed     bool
	}{
		{"exit 3", "exit status 3", false},
		{"kill -s SEGV $$", "signal: killed", false},
		{"sleep 900", "signal: killed", true},
	} {
		cmd := exec.Command("/bin/sh", "-c", daemon+c.then)
		out, pipeErr := cmd.StdoutPipe()
		tree, err := Start(cmd)
		var pid int
		if err = errors.Join(err, pipeErr); err == nil {
			_, err = fmt.Fscan(out, &pid)
		}
		if err != nil {
			t.Fatal(err)
		}
		if c.killed {
			tree.Kill()
		}
		if err := cmd.Wait(); fmt.Sprint(err) != c.want {
			t.Errorf("%s: got %v, want %s", c.then, err, c.want)
		}
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("%s: the daemon is alive", c.then)
		}
		tree.Kill()
	}
}

func TestACommandThatCannotStartIsAnError(t *testing.T) {
	if _, err := Start(exec.Command("/no/such/program")); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("got %v", err)
	}
}
