package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/machine"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/runner/reaper"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
)

// lookAtPorts is how often a process's sockets are polled. A mock server that lives for less time rarely causes a conflict.
const lookAtPorts = 100 * time.Millisecond

// These are the teardown times that a process gets when the hunt is stopped. One that may have
// modified the checkout gets longGrace, which fits within the minute that the CI templates allow.
const shortGrace, longGrace = 5 * time.Second, 45 * time.Second

// lazyCollector applies to a test process and its control planes, unless the user sets GOGC. It saves about a quarter of
// their CPU time for a third more memory. A higher value saves little more, and leaves room for fewer workers.
const lazyCollector = "GOGC=200"

// trouble is an infrastructure failure of the test process. It says nothing about the spec.
type trouble string

func (t trouble) Error() string { return string(t) }

// process is one test process.
type process struct {
	dir    string
	cmd    *exec.Cmd
	tree   *reaper.Tree
	loan   *plane.Loan
	output *output
	exited chan struct{}
	sent   time.Time
	// grace is how long it gets for its teardown once it is asked to stop.
	grace time.Duration
	// memory is the peak memory observed, in bytes.
	memory     int64
	sockets    machine.Sockets
	portsKnown bool
}

// runProcess runs a test process to completion, and returns its record.
func (p *Pool) runProcess(ctx context.Context, suite *build.Suite, loan *plane.Loan, request model.Request, args []string, limit time.Duration) (record, error) {
	if ctx.Err() != nil {
		return record{}, ctx.Err()
	}
	proc, err := prepare(suite, p.options.Scratch, loan, request, args)
	if err != nil {
		return record{}, err
	}
	defer scratch.RemoveAll(proc.dir)
	// Skip port polling in trials with holds: each new socket costs a read of the kernel's whole TCP
	// table, and the spec's controls already reveal its ports.
	proc.portsKnown = p.historyOf(suite).sharing.known().vetted && slices.ContainsFunc(request.Parts, func(part model.Part) bool { return len(part.Plan) > 0 })
	rec, err := proc.run(ctx, limit, max(p.limits.Memory/2, 4*AssumedMemory))
	rec.disclosure = p.historyOf(suite).disclosure
	p.mu.Lock()
	defer p.mu.Unlock()
	p.processMemory = max(p.processMemory, proc.memory)
	return rec, err
}

// prepare makes a process's folder and its command.
func prepare(suite *build.Suite, root string, loan *plane.Loan, request model.Request, args []string) (*process, error) {
	dir, err := os.MkdirTemp(root, "w")
	if err != nil {
		return nil, err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	request.Sent = time.Now()
	data, err := json.Marshal(request)
	err = errors.Join(err,
		os.Mkdir(in("tmp"), 0o700), os.Mkdir(in("artifacts"), 0o700),
		syscall.Mkfifo(in(model.AskPipe), 0o600), syscall.Mkfifo(in(model.AnswerPipe), 0o600),
		os.WriteFile(in("kubeconfig"), nil, 0o600),
		os.WriteFile(in(model.TraceFile), nil, 0o600),
		os.WriteFile(in(model.RequestFile), data, 0o600))

	cmd := exec.Command(suite.Binary, slices.Concat([]string{"-test.v", "-test.fullpath", "-test.timeout=0"}, args, suite.Flags.Test)...)
	loan.Network.Enter(cmd)
	cmd.Dir = suite.Dir
	cmd.Env = slices.Concat([]string{lazyCollector}, suite.Env, []string{
		model.EnvDir + "=" + dir, "PWD=" + suite.Dir, "TMPDIR=" + in("tmp"), "ARTIFACTS=" + in("artifacts"),
		"KUBECONFIG=" + in("kubeconfig"), "KUBERNETES_SERVICE_HOST=", "KUBERNETES_SERVICE_PORT=", "KUBERNETES_MASTER=",
	})
	if suite.Assets.Dir != "" {
		cmd.Env = append(cmd.Env, controlplane.EnvAssets+"="+suite.Assets.Dir)
	}
	if suite.Assets.Origin != controlplane.EnvAssets {
		cmd.Env = append(cmd.Env, model.EnvFallback+"=1")
	}
	grace := shortGrace
	if request.Unhurried {
		grace = longGrace
	}
	return &process{dir: dir, cmd: cmd, loan: loan, exited: make(chan struct{}), sent: request.Sent, grace: grace}, err
}

func (p *process) run(ctx context.Context, limit time.Duration, maxMemory int64) (record, error) {
	stopAnswering, err := p.answer(ctx)
	if err != nil {
		return record{}, err
	}
	hung, err := p.startAndAwait(ctx, limit, maxMemory)
	stopAnswering()
	if err != nil {
		return record{}, err
	}
	if p.loan.Lost() {
		return record{}, trouble("the trial lost its control plane")
	}
	return p.collect(hung)
}

// answer serves the process's control plane requests until stop is called.
func (p *process) answer(ctx context.Context) (stop func(), err error) {
	asks, err := os.OpenFile(filepath.Join(p.dir, model.AskPipe), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	answers, err := os.OpenFile(filepath.Join(p.dir, model.AnswerPipe), os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, asks.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for in, out := json.NewDecoder(asks), json.NewEncoder(answers); ; {
			var ask model.Ask
			if in.Decode(&ask) != nil || out.Encode(p.loan.Answer(ctx, ask)) != nil {
				return
			}
		}
	}()
	return func() {
		cancel()
		// Write invalid JSON to stop the reader. On macOS, closing a named pipe does not interrupt a read.
		_, _ = asks.WriteString("end\n")
		<-done
		_ = asks.Close()
		_ = answers.Close()
	}, nil
}

// startAndAwait returns once the process and all its descendants have exited. hung is the time limit if it was exceeded.
func (p *process) startAndAwait(ctx context.Context, limit time.Duration, maxMemory int64) (hung time.Duration, err error) {
	fromProcess, printed, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	p.output = readOutput(fromProcess, p.sent)
	p.cmd.Stdout, p.cmd.Stderr = printed, printed
	p.tree, err = reaper.Start(p.cmd)
	_ = printed.Close()
	if err != nil {
		return 0, err
	}
	go func() {
		_ = p.cmd.Wait() // the exit status is read from ProcessState
		close(p.exited)
	}()
	hung, err = p.await(ctx, limit, maxMemory)
	if err != nil {
		p.stop()
	}
	p.tree.Kill()
	<-p.exited
	select {
	case <-p.output.closed:
	case <-time.After(time.Second): // on macOS, an orphan may keep the pipe open
	}
	return hung, err
}

// stop asks the process to stop, and gives it time for its teardown.
func (p *process) stop() {
	if os.WriteFile(filepath.Join(p.dir, model.StopFile), nil, 0o600) != nil {
		return
	}
	select {
	case <-p.exited:
	case <-p.output.flooded:
	case <-time.After(p.grace):
	}
}

func (p *process) await(ctx context.Context, limit time.Duration, maxMemory int64) (hung time.Duration, err error) {
	deadline, measure := time.NewTimer(limit), time.NewTicker(time.Second)
	defer deadline.Stop()
	defer measure.Stop()
	look := time.NewTicker(lookAtPorts)
	defer look.Stop()
	if p.portsKnown {
		look.Stop()
	}
	for {
		select {
		case <-p.exited:
			return hung, nil
		case <-p.output.flooded:
			return 0, trouble("the test process printed more than 1 GiB")
		case <-look.C:
			p.sockets.Look(p.tree.Pid)
		case <-measure.C:
			p.memory = max(p.memory, machine.MemoryOf(p.tree.Group))
			if p.memory > maxMemory {
				return 0, trouble(fmt.Sprintf("the test process grew to %d MiB", p.memory>>20))
			}
			// A suite may go on waiting for a control plane that did not start.
			if p.loan.FailedToStart() && limit > shortGrace && hung == 0 {
				limit = shortGrace
				deadline.Reset(limit)
			} else if p.loan.Starting() && !p.loan.FailedToStart() && time.Since(p.sent) < firstLimit && hung == 0 {
				deadline.Reset(limit)
			}
		case <-deadline.C:
			if hung > 0 {
				return 0, trouble("the test process froze")
			}
			// SIGQUIT makes the Go runtime dump its goroutines.
			hung = limit
			_ = syscall.Kill(p.tree.Pid, syscall.SIGQUIT) // it may have just exited
			deadline.Reset(5 * time.Second)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (p *process) collect(hung time.Duration) (record, error) {
	r := record{origin: p.sent, took: time.Since(p.sent), hung: hung, exit: p.cmd.ProcessState, ports: p.sockets.Listening}
	r.lines, r.tests = p.output.all()
	r.secrets.Add(p.loan.Secrets())
	// This write detects a full disk, which must not be blamed on the spec.
	if err := os.WriteFile(filepath.Join(p.dir, "room"), make([]byte, 64<<10), 0o600); err != nil {
		return r, err
	}
	return r, r.read(filepath.Join(p.dir, model.TraceFile))
}
