package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

// Trials of one suite run side by side, so they collide over whatever it keeps outside its process and plane.

const (
	// maxPortsTaken allows for one by chance, since a free port may be taken before it is used.
	maxPortsTaken = 2
	// maxAlone runs tell a spec that fails half of the time beside others from one that does so anywhere.
	maxAlone        = 20
	collisionChance = 0.01
	// maxCleared is how many specs that fail alone too may keep the other trials waiting.
	maxCleared = 3

	fixedPort   = "it listens on a fixed port, so its trials run one at a time; let it choose a free port to hunt faster"
	sharedState = "a spec fails beside other trials and passes alone, so its trials run one at a time; if they share a database or a file, give each process its own to hunt faster"
)

// collisions is what a suite's trials have shown about running side by side.
type collisions struct {
	// turn is locked for writing by a trial that runs alone.
	turn sync.RWMutex

	mu sync.Mutex
	// cause is set once its trials must run one at a time.
	cause          string
	running, begun int
	portsTaken     int
	// takenWhenAlone is set if a port is in use with no other trial running.
	takenWhenAlone bool
	// beside counts each spec's controls that ran beside another trial.
	beside map[string]stats.Counts
	// suspects is the specs that have been tried alone, and probing is set while one is.
	suspects []string
	probing  bool
}

// Collision says why a suite's trials run one at a time, if they do. Those before that prove nothing.
func (p *Pool) Collision(suite *build.Suite) string {
	c := &p.historyOf(suite).collisions
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause
}

// avoidingCollisions runs the jobs, and again alone if others may have been in their way.
func (s *Slot) avoidingCollisions(ctx context.Context, h *history, jobs []Job) ([]model.Outcome, error) {
	c := &h.collisions
	alone := s.pool.Collision(h.suite) != ""
	outcomes, err := s.attempt(ctx, h, jobs, alone)
	switch {
	case alone:
		return outcomes, err
	case foundPortTaken(outcomes, err) && !allPassed(outcomes, err) && c.portMayBeFree():
		again, againErr := s.attempt(ctx, h, jobs, true)
		if c.notePort(foundPortTaken(again, againErr)) {
			s.collide(h, fixedPort)
		}
		return again, againErr
	case s.overlapped && len(outcomes) > 0 && len(jobs[0].Plan) == 0 && c.noteControl(jobs[0], outcomes[0]):
		s.tryAlone(ctx, h, jobs[0])
	}
	if s.pool.Collision(h.suite) != "" {
		return s.attempt(ctx, h, jobs, true)
	}
	return outcomes, err
}

// tryAlone runs a control alone until it fails, or has passed too often for its failures to be its own.
func (s *Slot) tryAlone(ctx context.Context, h *history, job Job) {
	defer h.collisions.endProbe()
	job.UnusedPlane = false
	for passed := 1; passed <= maxAlone && allPassed(s.attempt(ctx, h, []Job{job}, true)); passed++ {
		if h.collisions.isSignificant(job, passed) {
			s.collide(h, sharedState)
			return
		}
	}
}

func (s *Slot) collide(h *history, cause string) {
	c := &h.collisions
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == "" {
		c.cause = cause
		s.pool.say("%s: %s", h.suite.ImportPath, cause)
	}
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

func allPassed(outcomes []model.Outcome, err error) bool {
	return err == nil && !slices.ContainsFunc(outcomes, func(o model.Outcome) bool { return !o.Passed() })
}

// enter counts a process as running until leave, which sets overlapped.
func (c *collisions) enter(overlapped *bool) (leave func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running++
	c.begun++
	others, begun := c.running > 1, c.begun
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running--
		*overlapped = others || c.begun > begun
	}
}

func (c *collisions) portMayBeFree() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.takenWhenAlone
}

// notePort reports whether the suite's port has been taken by its own trials often enough.
func (c *collisions) notePort(takenWhenAlone bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.takenWhenAlone = c.takenWhenAlone || takenWhenAlone
	c.portsTaken++
	return !c.takenWhenAlone && c.portsTaken >= maxPortsTaken
}

// controlOf tells a spec's controls in one setting from those in another.
func controlOf(job Job) string { return fmt.Sprint(job.Spec.Name, job.Setting) }

// noteControl counts a control that ran beside others, and reports whether the caller should try it alone.
func (c *collisions) noteControl(job Job, o model.Outcome) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beside == nil {
		c.beside = map[string]stats.Counts{}
	}
	key := controlOf(job)
	counts := c.beside[key]
	counts.Runs++
	if o.Failure != nil {
		counts.Failed++
	}
	c.beside[key] = counts
	counts.ControlRuns = maxAlone
	if c.cause != "" || c.probing || len(c.suspects) == maxCleared || slices.Contains(c.suspects, key) || counts.Fisher() >= collisionChance {
		return false
	}
	c.suspects = append(c.suspects, key)
	c.probing = true
	return true
}

func (c *collisions) isSignificant(job Job, passedAlone int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.beside[controlOf(job)]
	counts.ControlRuns = passedAlone
	return counts.Fisher() < collisionChance
}

func (c *collisions) endProbe() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.probing = false
}
