package plane

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/network"
)

// maxReturned is how many control planes a process may give back before the oldest is stopped; Stats.PerTrial
// applies if it is larger. The process never gets one of them again, because its managers may still write to it.
const maxReturned = 2

// Loan is the set of control planes that one test process uses.
type Loan struct {
	pool *Pool
	Terms

	mu     sync.Mutex
	planes []*plane
	// own runs the programs of environments that cannot be reused. They are stopped when the process exits.
	own      *plane
	returned []*plane
	starting int
	version  string
	// borrowed has the settings of each control plane that the process has asked for.
	borrowed []string
	used     bool
	failed   atomic.Bool
}

// Terms says which control planes a loan accepts.
type Terms struct {
	// Unused requires control planes that no trial has used.
	Unused bool
	// Lagging requires control planes whose API server can be made to lag behind etcd. Only these pay for a relay.
	Lagging bool
	// Ahead says that more trials like this one are likely, so that clones of its control planes are worth starting early.
	Ahead bool
	// Network is where the process and its control planes run. The default is the host's network.
	Network network.Network
}

// Loan opens a loan.
func (p *Pool) Loan(terms Terms) *Loan {
	if terms.Network == nil {
		terms.Network = network.Host{}
	}
	return &Loan{pool: p, Terms: terms}
}

// Answer handles one request from the test process. It must be called from a single goroutine.
func (l *Loan) Answer(ctx context.Context, ask model.Ask) (answer model.Answer) {
	var err error
	switch {
	case ask.Borrow != "":
		answer, err = l.borrow(ctx, ask.Borrow)
	case ask.Keep != nil:
		err = l.keep(ctx, *ask.Keep)
	case ask.Launch != nil:
		err = l.launch(ctx, *ask.Launch)
	case ask.Halt != "":
		l.halt(ask.Halt)
	case ask.Return != "":
		l.giveBack(ask.Return)
	case ask.Lag != "":
		l.lag(ask.Lag, 1)
	case ask.CatchUp != "":
		l.lag(ask.CatchUp, -1)
	}
	if err != nil {
		answer.Err = err.Error()
		l.failed.Store(true)
	}
	return answer
}

func (l *Loan) borrow(ctx context.Context, settings string) (answer model.Answer, err error) {
	l.borrowed = append(l.borrowed, settings)
	if l.Ahead {
		l.pool.expect(l.borrowed)
	}
	k := kind{settings, l.Network, l.Lagging}
	l.countStarting(1)
	lent := l.pool.take(ctx, k, l.Unused)
	if lent != nil {
		l.countStarting(-1)
		l.version, l.used = lent.version, l.used || lent.used
	} else if lent, err = l.pool.create(k); err != nil {
		return answer, err
	}
	lent.used = true
	l.planes = append(l.planes, lent)
	l.pool.count(func(s *Stats) { s.PerTrial = max(s.PerTrial, len(l.planes)-len(l.returned)) })
	return model.Answer{Dir: lent.dir, Running: lent.baseline != nil}, nil
}

func (l *Loan) keep(ctx context.Context, started model.Started) error {
	lent := l.find(started.Dir)
	if lent == nil {
		return errors.New("this process does not own that control plane")
	}
	defer l.countStarting(-1)
	values, err := lent.takeBaseline(ctx, started, nil)
	if err != nil {
		return err
	}
	l.version = lent.version
	l.pool.count(func(s *Stats) { s.Started++ })
	// Without a template, the suite starts each control plane itself.
	if t, err := newTemplate(lent, started, values, l.pool.root); err == nil {
		l.pool.addTemplate(t)
	}
	return nil
}

func (l *Loan) launch(ctx context.Context, program model.Program) (err error) {
	owner := l.find(filepath.Dir(program.Dir))
	if owner == nil && l.own == nil {
		if l.own, err = l.pool.create(kind{"", l.Network, l.Lagging}); err != nil {
			return err
		}
	}
	if owner == nil {
		owner = l.own
		l.countStarting(1)
		defer l.countStarting(-1)
	}
	return owner.launch(ctx, program)
}

func (l *Loan) lag(resource string, change int) {
	for _, lent := range l.all() {
		if lent.relay != nil {
			lent.relay.lag(resource, change)
		}
	}
}

func (l *Loan) halt(dir string) {
	for _, lent := range l.all() {
		lent.halt(dir)
	}
}

func (l *Loan) giveBack(dir string) {
	if lent := l.find(dir); lent != nil && !slices.Contains(l.returned, lent) {
		l.returned = append(l.returned, lent)
	}
	if len(l.returned) > max(maxReturned, l.pool.Stats().PerTrial) {
		first := l.returned[0]
		l.returned = l.returned[1:]
		l.planes = slices.DeleteFunc(l.planes, func(p *plane) bool { return p == first })
		l.pool.discard(first)
	}
}

func (l *Loan) find(dir string) *plane {
	if i := slices.IndexFunc(l.planes, func(p *plane) bool { return p.dir == dir }); i >= 0 {
		return l.planes[i]
	}
	return nil
}

func (l *Loan) all() []*plane {
	if l.own == nil {
		return l.planes
	}
	return append(slices.Clone(l.planes), l.own)
}

func (l *Loan) countStarting(change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.starting += change
	l.pool.count(func(s *Stats) { s.Starting += change })
}

// Starting reports whether a control plane is starting. It is safe for concurrent use.
func (l *Loan) Starting() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.starting > 0
}

// FailedToStart reports whether a control plane could not be started. It is safe for concurrent use.
func (l *Loan) FailedToStart() bool { return l.failed.Load() }

// Lost reports whether an etcd or API server has exited without the test process stopping it.
func (l *Loan) Lost() bool {
	return slices.ContainsFunc(l.all(), func(p *plane) bool { return p.lostProgram() })
}

// Version returns the API server version of the loan's latest control plane.
func (l *Loan) Version() string { return l.version }

// Settings returns the settings of the control plane that was requested last, or "".
func (l *Loan) Settings() string {
	if len(l.borrowed) == 0 {
		return ""
	}
	return l.borrowed[len(l.borrowed)-1]
}

// WebhookPorts returns the ports on which the suite serves webhooks for the loan's control planes.
func (l *Loan) WebhookPorts() (ports []int) {
	for _, lent := range l.planes {
		if lent.baseline != nil {
			_, port, _ := net.SplitHostPort(lent.webhookAddress)
			number, _ := strconv.Atoi(port) // a missing port becomes 0
			ports = append(ports, number)
		}
	}
	return ports
}

// Used reports whether any of the loan's control planes was reused from an earlier process.
func (l *Loan) Used() bool { return l.used }

// Close returns the control planes to the pool if keep is set, and otherwise stops them. The process must have exited.
func (l *Loan) Close(keep bool) {
	l.countStarting(-l.starting)
	for _, lent := range l.all() {
		if lent.relay != nil {
			lent.relay.catchUp()
		}
		if keep {
			l.pool.takeBack(lent)
		} else {
			l.pool.discard(lent)
		}
	}
}
