package plane

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/stress/internal/runner/network"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
)

const (
	// healthPoll is short compared with a startup of several seconds, yet puts little load on the starting server.
	healthPoll = 25 * time.Millisecond
	// shutdownGrace is how long a program that a spec stops gets to shut down gracefully before it is killed.
	shutdownGrace = 5 * time.Second
	// keptOutput is how much of a program's output an error quotes.
	keptOutput = 2 << 10
)

// oneThread applies unless the user sets GOMAXPROCS. It keeps a control plane's runtime from spinning while it looks for work.
const oneThread = "GOMAXPROCS=1"

// kind is what a control plane must have in common with another to replace it.
type kind struct {
	// settings is the digest of the suite's envtest configuration.
	settings string
	network  network.Network
	// lagging is set if a relay sits between the API server and etcd.
	lagging bool
}

// plane is a control plane: one etcd and its API server.
type plane struct {
	dir string
	kind
	group *procgroup.Group
	// programs is keyed by each program's folder, and launched has their commands in order.
	programs map[string]*program
	launched []model.Program
	// used is set once a test process has had it.
	used bool
	// halted is set once a test process has stopped one of the programs.
	halted bool
	// relay is set if its API server can be made to lag.
	relay *relay

	// These fields are set once the control plane has started.
	*baseline
	version string
	memory  int64
}

type program struct {
	process *os.Process
	exited  chan struct{}
	output  tail
}

func (p *program) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-keptOutput):]
	return len(p), nil
}

func newPlane(root string, k kind) (*plane, error) {
	dir, err := os.MkdirTemp(root, "plane")
	if err != nil {
		return nil, err
	}
	group, err := procgroup.New()
	return &plane{dir: dir, kind: k, group: group, programs: map[string]*program{}}, err
}

// launch starts a program unless it is running, and waits until it is healthy.
func (p *plane) launch(ctx context.Context, asked model.Program) error {
	if p.programs[asked.Dir] != nil {
		return nil
	}
	p.launched = append(p.launched, asked)
	if p.lagging {
		asked.Args = slices.Clone(asked.Args)
		if err := p.putRelayBetween(asked); err != nil {
			return err
		}
	}
	// Check the port first, because another server listening there would pass the health check.
	if err := p.checkFree(ctx, asked.Health); err != nil {
		return err
	}
	started := &program{exited: make(chan struct{})}
	cmd := exec.Command(asked.Path, p.argumentsOf(asked)...)
	// Override TMPDIR, because the trial's temporary folder is removed while the control plane lives on.
	cmd.Env = slices.Concat([]string{oneThread}, asked.Env, []string{"TMPDIR=" + p.dir})
	cmd.Dir, cmd.Stdout, cmd.Stderr = asked.WorkDir, &started.output, &started.output
	p.network.Enter(cmd)
	if err := p.group.Start(cmd); err != nil {
		return err
	}
	started.process = cmd.Process
	go func() {
		_ = cmd.Wait() // only the exit matters, not its status
		close(started.exited)
	}()
	if err := started.awaitHealth(ctx, asked, p.network); err != nil {
		_ = cmd.Process.Kill() // it may have exited
		<-started.exited
		return fmt.Errorf("%s %w:\n%s", filepath.Base(asked.Path), err, strings.TrimSpace(string(started.output.text)))
	}
	p.programs[asked.Dir] = started
	return nil
}

// emptySpareLog halves the control plane's disk space. etcd reserves 64 MiB for the next file of its write-ahead log, which
// few control planes live to need. If one does, the file grows as it is written.
func (p *plane) emptySpareLog() {
	for dir := range p.programs {
		_ = os.Truncate(filepath.Join(dir, "member", "wal", "0.tmp"), 0) // only etcd's folder has one
	}
}

const etcdFlag = "--etcd-servers="

// argumentsOf returns a program's arguments after our defaults, which the suite's own flags thus override.
func (p *plane) argumentsOf(program model.Program) []string {
	has := func(flag string) bool {
		return slices.ContainsFunc(program.Args, func(arg string) bool { return strings.HasPrefix(arg, flag) })
	}
	switch {
	case has("--listen-client-urls="):
		// Even an etcd with no peers waits for an election, which by default takes up to a second.
		return append([]string{"--heartbeat-interval=40", "--election-timeout=200"}, program.Args...)
	case has(etcdFlag) && p.network != (network.Host{}):
		// A namespace has no default route to derive an address from. This one is reserved for documentation, and nothing connects to it.
		return append([]string{"--advertise-address=192.0.2.1"}, program.Args...)
	}
	return program.Args
}

// putRelayBetween points an API server that has not started yet at a relay to its etcd. It modifies program.Args.
func (p *plane) putRelayBetween(program model.Program) (err error) {
	i := slices.IndexFunc(program.Args, func(arg string) bool { return strings.HasPrefix(arg, etcdFlag+"http://") })
	if i < 0 {
		return nil
	}
	if p.relay != nil {
		p.relay.close()
	}
	if p.relay, err = newRelay(strings.TrimPrefix(program.Args[i], etcdFlag), p.network); err == nil {
		program.Args[i] = etcdFlag + p.relay.url
	}
	return err
}

func (p *plane) checkFree(ctx context.Context, health string) error {
	address, err := url.Parse(health)
	if err == nil && p.isTaken(ctx, address.Host) {
		return fmt.Errorf("listen tcp %s: bind: %w", address.Host, syscall.EADDRINUSE)
	}
	return err
}

func (p *plane) isTaken(ctx context.Context, address string) bool {
	conn, err := p.network.Dial(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func (p *program) awaitHealth(ctx context.Context, asked model.Program, in network.Network) error {
	// Skip TLS verification: the server is our own child process, and only the test process needs to trust its certificate.
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DialContext: in.Dial, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	defer client.CloseIdleConnections()
	// Control planes that start in parallel can take longer than the suite's own timeout allows.
	timeout := max(asked.Timeout, 3*time.Minute)
	deadline := time.After(timeout)
	for {
		if resp, err := client.Get(asked.Health); err == nil {
			_ = resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-time.After(healthPoll):
		case <-p.exited:
			return errors.New("ended before it was ready")
		case <-deadline:
			return fmt.Errorf("was not ready after %s", timeout)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// halt stops the program whose folder is dir, if it belongs to this control plane.
func (p *plane) halt(dir string) {
	running := p.programs[dir]
	if running == nil {
		return
	}
	p.halted = true
	delete(p.programs, dir)
	_ = running.process.Signal(syscall.SIGTERM) // it may have exited
	select {
	case <-running.exited:
	case <-time.After(shutdownGrace):
		_ = running.process.Kill()
		<-running.exited
	}
}

func (p *plane) lostProgram() bool {
	for _, running := range p.programs {
		if !running.alive() {
			return true
		}
	}
	return false
}

func (p *plane) healthy() bool { return !p.halted && !p.lostProgram() }

func (p *plane) stop() {
	p.group.Kill()
	for _, running := range p.programs {
		<-running.exited
	}
	if p.relay != nil {
		p.relay.close()
	}
	if p.baseline != nil {
		p.close()
	}
	scratch.RemoveAll(p.dir)
}
