package runner

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/machine"
	"github.com/unflake/unflake/stress/internal/runner/network"
)

// A suite's first trial runs alone, to reveal which ports it listens on. If a port is fixed, each
// later trial gets its own network namespace. Where that is impossible, the trials run one at a time.

const (
	fixedPort = "it listens on a fixed port and cannot have a network namespace (%s), so its trials run one at a time; let it choose a free port to hunt faster"
	// maxPortsTaken is how many port conflicts imply a fixed port. One can be chance: a free port may be taken before use.
	maxPortsTaken = 2
)

// sharing tracks whether a suite's trials can run in parallel.
type sharing struct {
	// gate is held by the next trial to start. turn is write-locked by a trial that excludes the rest of its suite.
	gate sync.Mutex
	turn sync.RWMutex

	mu sync.Mutex
	portUse
	// doubtful has the first trial's ports in the ephemeral range. If the next trial uses one of them too, it is fixed.
	doubtful   []int
	portsTaken int
}

// portUse is what is known of a suite's ports.
type portUse struct {
	// vetted is set once the ports are known. fixed is set if some port is the same in every trial.
	vetted, fixed bool
	// alwaysTaken is set if a port conflict also occurs with no other trial running. Some suites log and ignore such errors.
	alwaysTaken bool
	// needsHost is why the suite's trials cannot use network namespaces, or "" if no reason is known.
	needsHost string
}

// FixedPort says why a suite's trials run one at a time, if they do.
func (p *Pool) FixedPort(suite *build.Suite) string {
	if use := p.historyOf(suite).sharing.known(); use.fixed && use.needsHost != "" {
		return fmt.Sprintf(fixedPort, use.needsHost)
	}
	return ""
}

// KnowsPorts reports whether the suite's first trials have shown its ports. Until then, its trials run one at a time.
func (p *Pool) KnowsPorts(suite *build.Suite) bool { return p.historyOf(suite).sharing.known().vetted }

func (s *sharing) known() portUse {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.portUse
}

// enter waits until a trial may start. If apart is true, no other trial of the suite runs until
// leave is called. Otherwise the trial may get its own network.
func (s *sharing) enter(asked, alone bool, networks *network.Pool) (apart bool, own network.Network, leave func()) {
	s.gate.Lock()
	defer s.gate.Unlock()
	// This blocks until any trial that is discovering the suite's ports has finished.
	s.turn.RLock()
	use := s.known()
	if use.vetted && !use.fixed && !asked {
		return false, nil, s.turn.RUnlock
	}
	// A trial that runs alone must behave as under go test, so it uses the host's network.
	if use.fixed && use.needsHost == "" && !asked && !alone {
		own, err := networks.Take()
		if err == nil {
			return false, own, s.turn.RUnlock
		}
		s.noteNeedsHost(err.Error())
	}
	s.turn.RUnlock()
	s.turn.Lock()
	return true, nil, s.turn.Unlock
}

func (s *sharing) noteNeedsHost(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.needsHost = why
}

// notePorts records the ports that a trial listened on. lent has its control planes' webhook ports, which recur on reuse.
func (s *sharing) notePorts(ports, lent []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fixed = s.fixed || slices.ContainsFunc(ports, func(port int) bool { return !machine.IsEphemeral(port) })
	if s.vetted {
		return
	}
	own := slices.DeleteFunc(ports, func(port int) bool { return slices.Contains(lent, port) })
	s.fixed = s.fixed || slices.ContainsFunc(own, func(port int) bool { return slices.Contains(s.doubtful, port) })
	s.vetted = s.fixed || len(own) == 0 || s.doubtful != nil
	s.doubtful = own
}

// notePortTaken records a port conflict that vetting missed, such as on a port that only a later
// spec opens. alsoApart says whether the conflict recurred with no other trial of the suite running.
func (s *sharing) notePortTaken(alsoApart bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alwaysTaken = alsoApart; !alsoApart {
		s.portsTaken++
	}
	s.fixed = s.fixed || s.portsTaken >= maxPortsTaken
}

func hasFailed(outcomes []model.Outcome, err error) bool {
	return err != nil || slices.ContainsFunc(outcomes, func(o model.Outcome) bool { return o.Failure != nil })
}

func foundPortTaken(outcomes []model.Outcome, err error) bool {
	said := fmt.Sprint(err)
	for _, o := range outcomes {
		said += o.Log
		if o.Failure != nil {
			said += o.Failure.Message
		}
	}
	return strings.Contains(said, "bind: address already in use")
}

var unreachable = regexp.MustCompile(`connection refused|network is unreachable`)

// missedAServer reports whether a trial failed to connect, perhaps to a server outside its namespace such as a database.
func missedAServer(outcomes []model.Outcome, err error) bool {
	return unreachable.MatchString(fmt.Sprint(err)) || slices.ContainsFunc(outcomes, func(o model.Outcome) bool {
		return o.Failure != nil && unreachable.MatchString(o.Failure.Message)
	})
}

// company tracks whether a trial had the machine to itself.
type company struct {
	// turn is locked for writing by a trial that must run alone.
	turn sync.RWMutex

	mu             sync.Mutex
	running, begun int
}

// enter counts a process as running until leave is called. leave reports whether another process overlapped with it.
func (c *company) enter(alone bool) (leave func() (beside bool)) {
	lock := c.turn.RLocker()
	if alone {
		lock = &c.turn
	}
	lock.Lock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running++
	c.begun++
	others, begun := c.running > 1, c.begun
	return func() bool {
		defer lock.Unlock()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running--
		return others || c.begun > begun
	}
}

// changedAt returns when a file was last created or removed in dir.
func changedAt(dir string) time.Time {
	info, err := os.Stat(dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
