package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/machine"
	"github.com/unflake/unflake/stress/internal/scratch"
)

// process is a worker: a test process with its control plane.
type process struct {
	dir      string
	cmd      *exec.Cmd
	group    *procgroup.Group
	requests *os.File
	output   *output
	exited   chan struct{}
	sent     time.Time

	trials int
	// suspect is set after a rollback, until a control has shown that the process is sound too.
	suspect bool
	// settled is what the process used after its first trial; last, after its latest.
	settled, last machine.Usage
}

// prepare makes a worker's folder, and returns its command.
func prepare(suite *build.Suite, root string, request engine.Request, args []string) (dir string, cmd *exec.Cmd, err error) {
	if dir, err = os.MkdirTemp(root, "w"); err != nil {
		return "", nil, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	data, err := json.Marshal(request)
	err = errors.Join(err,
		os.Mkdir(in("tmp"), 0o700), os.Mkdir(in("artifacts"), 0o700),
		os.WriteFile(in("kubeconfig"), nil, 0o600),
		os.WriteFile(in(engine.TraceFile), nil, 0o600),
		os.WriteFile(in(engine.RequestFile), data, 0o600))

	cmd = exec.Command(suite.Binary, slices.Concat([]string{"-test.v", "-test.fullpath", "-test.timeout=0"}, args, suite.Flags.Test)...)
	cmd.Dir = suite.Dir
	// The first value is a default: control planes that start side by side are slow.
	cmd.Env = slices.Concat([]string{"KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=3m"}, suite.Env, []string{
		engine.EnvDir + "=" + dir, "PWD=" + suite.Dir, "TMPDIR=" + in("tmp"), "ARTIFACTS=" + in("artifacts"),
		"KUBECONFIG=" + in("kubeconfig"), "KUBERNETES_SERVICE_HOST=", "KUBERNETES_SERVICE_PORT=", "KUBERNETES_MASTER=",
		controlplane.EnvAssets + "=" + suite.Assets.Dir,
	})
	if suite.Assets.Origin != controlplane.EnvAssets {
		cmd.Env = append(cmd.Env, engine.EnvFallback+"=1")
	}
	return dir, cmd, err
}

// start starts a process on its first request. It calls booted as each control plane is up.
func start(suite *build.Suite, root string, request engine.Request, args []string, booted func()) (_ *process, err error) {
	request.Piped, request.Sent = true, time.Now()
	p := &process{exited: make(chan struct{}), sent: request.Sent}
	defer func() {
		if err != nil {
			p.stop()
		}
	}()
	if p.dir, p.cmd, err = prepare(suite, root, request, args); err != nil {
		return nil, err
	}
	if p.group, err = procgroup.New(); err != nil {
		return nil, err
	}
	requests, toProcess, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.requests = toProcess
	defer func() { _ = requests.Close() }()
	fromProcess, printed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = printed.Close() }()
	p.output = readOutput(fromProcess, p.sent, booted)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = printed, printed, []*os.File{requests, printed}
	if err := p.group.Start(p.cmd); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the exit status is read from ProcessState
		p.group.Kill()
		close(p.exited)
	}()
	return p, nil
}

// send gives a warm worker its next request.
func (p *process) send(request engine.Request) error {
	request.Sent = time.Now()
	p.sent = request.Sent
	p.output.take(p.sent)
	if err := os.Truncate(filepath.Join(p.dir, engine.TraceFile), 0); err != nil {
		return err
	}
	if err := json.NewEncoder(p.requests).Encode(request); err != nil {
		return trouble("the worker died between trials")
	}
	return nil
}

// trouble is a worker's own failure, which says nothing about the spec.
type trouble string

func (t trouble) Error() string { return string(t) }

// await waits for the trial to end, and returns all that it left.
func (p *process) await(ctx context.Context, limit time.Duration, maxMemory int64) (record, error) {
	deadline, measure := time.NewTimer(limit), time.NewTicker(2*time.Second)
	defer deadline.Stop()
	defer measure.Stop()
	hung := time.Duration(0)
	for {
		select {
		case <-p.output.done:
			return p.collect(hung)
		case <-p.exited:
			select {
			case <-p.output.closed:
			case <-time.After(time.Second): // a process that left the group holds the pipe
			}
			return p.collect(hung)
		case <-p.output.flooded:
			return record{}, trouble("the worker printed more than 1 GiB in one trial")
		case <-measure.C:
			if used := machine.Group(p.group.ID()).Memory; used > maxMemory {
				return record{}, trouble(fmt.Sprintf("the worker grew to %d MiB", used>>20))
			}
		case <-deadline.C:
			if hung > 0 {
				return record{}, trouble("the worker froze")
			}
			// Go prints its goroutines on this signal.
			hung = limit
			_ = p.cmd.Process.Signal(syscall.SIGQUIT)
			deadline.Reset(5 * time.Second)
		case <-ctx.Done():
			return record{}, ctx.Err()
		}
	}
}

func (p *process) collect(hung time.Duration) (record, error) {
	r := record{origin: p.sent, took: time.Since(p.sent), hung: hung}
	r.lines, r.tests = p.output.take(time.Now())
	if !p.alive() {
		r.exit = p.cmd.ProcessState
	}
	// Suites cannot be relied on to say so plainly.
	if err := os.WriteFile(filepath.Join(p.dir, "room"), []byte(strings.Repeat(".", 1<<16)), 0o600); err != nil {
		return r, err
	}
	return r, r.read(filepath.Join(p.dir, engine.TraceFile))
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) stop() {
	if p.group != nil {
		p.group.Kill()
	}
	if p.cmd != nil && p.cmd.Process != nil {
		<-p.exited
	}
	if p.requests != nil {
		_ = p.requests.Close()
	}
	scratch.RemoveAll(p.dir)
}
