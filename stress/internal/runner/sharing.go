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

// A suite's first trial runs alone, and shows its ports. If one is fixed, each later trial gets a network of its
// own or, failing that, they take turns.

const (
	fixedPort = "it listens on a fixed port and cannot have a network namespace (%s), so its trials run one at a time; let it choose a free port to hunt faster"
	// maxPortsTaken allows for one by chance, since a free port may be taken before it is used.
	maxPortsTaken = 2
)

// sharing is what a suite's trials have shown about running side by side.
type sharing struct {
	// gate is held by the trial that is next to start, and turn is locked for writing by one that runs apart.
	gate sync.Mutex
	turn sync.RWMutex

	mu sync.Mutex
	portUse
	// doubtful is the first trial's ports that the kernel may have chosen. One that comes again is fixed.
	doubtful   []int
	portsTaken int
}

// portUse is what is known of a suite's ports.
type portUse struct {
	// vetted is set once they are known, and fixed if one is the same in each trial.
	vetted, fixed bool
	// alwaysTaken is set if a trial with none beside it finds a port taken too, which some suites log and ignore.
	alwaysTaken bool
	// needsHost says why its trials cannot have networks of their own, once that is known.
	needsHost string
}

// FixedPort says why a suite's trials run one at a time, if they do.
func (p *Pool) FixedPort(suite *build.Suite) string {
	if use := p.historyOf(suite).sharing.known(); use.fixed && use.needsHost != "" {
		return fmt.Sprintf(fixedPort, use.needsHost)
	}
	return ""
}

func (s *sharing) known() portUse {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.portUse
}

// enter waits for a trial's turn. A trial that is apart has none of its suite beside it, and one that
// is not may get a network of its own.
func (s *sharing) enter(asked, alone bool, networks *network.Pool) (apart bool, own network.Network, leave func()) {
	s.gate.Lock()
	defer s.gate.Unlock()
	// A trial that is vetting the suite has ended once this succeeds.
	s.turn.RLock()
	use := s.known()
	if use.vetted && !use.fixed && !asked {
		return false, nil, s.turn.RUnlock
	}
	// A trial that is alone tells what go test would do, so it has the host's network.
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

// notePorts takes the ports that a trial listened on. lent is those that came with its planes.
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

// notePortTaken is for a port that was in use, such as one that a later spec opens, and says whether it was with no other trial too.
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

// missedAServer is for a suite that calls what runs outside its trial, such as a database.
func missedAServer(outcomes []model.Outcome, err error) bool {
	return unreachable.MatchString(fmt.Sprint(err)) || slices.ContainsFunc(outcomes, func(o model.Outcome) bool {
		return o.Failure != nil && unreachable.MatchString(o.Failure.Message)
	})
}

// company tells whether a trial had the machine to itself.
type company struct {
	// turn is locked for writing by a trial that must run alone.
	turn sync.RWMutex

	mu             sync.Mutex
	running, begun int
}

// enter counts a process as running until leave, which reports whether another ran beside it.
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

// changedAt is when a file was last made or removed in a folder.
func changedAt(dir string) time.Time {
	info, err := os.Stat(dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
