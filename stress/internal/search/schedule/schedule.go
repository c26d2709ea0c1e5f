// Package schedule runs the trials that searches propose, the most urgent first.
package schedule

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
)

// Target is a spec that is being searched.
type Target struct {
	Suite    *build.Suite
	Spec     runner.Spec
	Search   *search.Search
	Evidence judge.Evidence
	// Latest is its last outcome, with the trace that the evidence may not keep.
	Latest model.Outcome
	// Err is why its trials cannot run.
	Err error

	proposals []search.Proposal
	// running counts its trials that have yet to end, by their questions.
	running map[string]int
	// apart is set once its trials must not run beside others of its suite.
	apart bool
	// packed is set while its evidence is packed.
	packed bool
}

// Reconsider asks the search anew, after what it knows has changed.
func (t *Target) Reconsider() {
	t.proposals = nil
	t.unpack()
	if t.Err == nil {
		t.proposals = t.Search.Next(t.Evidence)
	}
}

// Pack gives up most of its memory until its next trial has ended, unless one is under way.
func (t *Target) Pack() {
	if t.packed || len(t.running) > 0 {
		return
	}
	t.packed, t.Latest = true, model.Outcome{}
	t.Evidence.Pack()
}

func (t *Target) unpack() {
	if t.packed {
		t.packed = false
		t.Evidence.Unpack()
	}
}

// TrialsWanted counts the trials that its search asks for now, less those that only use up a budget.
func (t *Target) TrialsWanted() (n int) {
	most := map[string]int{}
	for _, p := range t.proposals {
		if p.Priority <= search.Round2 && p.Runs > most[p.Key()] {
			n += p.Runs - most[p.Key()]
			most[p.Key()] = p.Runs
		}
	}
	return n
}

// open returns its most urgent proposal that is so and that no trial under way will answer.
func (t *Target) open(is func(search.Proposal) bool) (search.Proposal, bool) {
	for _, p := range t.proposals {
		if is(p) && t.running[p.Key()] < p.Runs {
			return p, true
		}
	}
	return search.Proposal{}, false
}

// Listener follows a run. Its functions are called one at a time, and may read and change the targets.
type Listener struct {
	// Started is called as a trial begins.
	Started func(*Target, search.Priority)
	// Changed is called once a target has a new record or an error. If it returns an error, the run ends.
	Changed func(*Target) error
	// Collided is called once a target's trials turn out to be in each other's way.
	Collided func(t *Target, cause string)
}

// maxSpareControls is about how many planes a small machine gets to.
const maxSpareControls = 8

// task is a proposal that is under way.
type task struct {
	target *Target
	search.Proposal
	// apart is its target's, as it was when the trial began.
	apart bool
	// hasTurn is set if it may change the checkout.
	hasTurn bool
}

func taskOf(t *Target, p search.Proposal) task { return task{target: t, Proposal: p, apart: t.apart} }

func (t task) job() runner.Job {
	return runner.Job{Spec: t.target.Spec, Trial: t.Trial, Apart: t.apart}
}

type scheduler struct {
	Listener
	pool *runner.Pool
	// planesOf is how many planes could serve a suite, lent or idle.
	planesOf func(*build.Suite) int
	// needsTurn reports whether a job waits for any other that may change the checkout.
	needsTurn func(*build.Suite, runner.Job) bool
	targets   []*Target
	abort     context.CancelCauseFunc
	// changed is signalled when a process has ended.
	changed chan struct{}

	mu sync.Mutex
	// processesOf counts those under way for each suite, and followingUp those that are about a failure.
	processesOf   map[*build.Suite]int
	followingUp   int
	spareControls int
	// turnTaken is set while a trial that needs the turn is under way.
	turnTaken bool
}

func (s *scheduler) processes() (n int) {
	for _, ofSuite := range s.processesOf {
		n += ofSuite
	}
	return n
}

// Run runs trials until no search wants any, or ctx ends. It returns the listener's error.
func Run(ctx context.Context, pool *runner.Pool, targets []*Target, l Listener) error {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scheduler{
		Listener: l, pool: pool, planesOf: pool.PlanesOf, needsTurn: pool.NeedsTurn, targets: targets, abort: abort,
		changed: make(chan struct{}, 1), processesOf: map[*build.Suite]int{},
	}
	for _, t := range targets {
		t.running = map[string]int{}
		t.Reconsider()
	}
	var processes sync.WaitGroup
	for s.awaitWork(running) {
		slot, err := pool.Acquire(running)
		if err != nil {
			break
		}
		// What is most urgent may have changed while we waited.
		tasks := s.take(slot.AddsPlane)
		if len(tasks) == 0 {
			slot.Release()
			continue
		}
		processes.Add(1)
		go func() {
			defer processes.Done()
			s.run(running, slot, tasks)
		}()
	}
	processes.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// awaitWork reports whether there is a trial to start. It waits while those under way may lead to one.
func (s *scheduler) awaitWork(ctx context.Context) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		_, found := s.choose()
		idle := s.processes() == 0
		s.mu.Unlock()
		if found || idle {
			return found
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
		}
	}
	return false
}

// take returns the tasks for one process, and marks them as under way.
func (s *scheduler) take(addsPlane bool) []task {
	s.mu.Lock()
	defer s.mu.Unlock()
	chosen, found := s.choose()
	if !found {
		return nil
	}
	tasks := s.withOtherSteps(chosen)
	// A search would wait seconds for this trial. Nothing waits for one more control, and a later confirmation needs it.
	if addsPlane && len(tasks) == 1 && chosen.Purpose != judge.Control && !chosen.UnusedPlane && !chosen.apart && s.spareControls < maxSpareControls {
		s.spareControls++
		tasks[0].Query = chosen.target.Search.QueryIn(judge.Query{Purpose: judge.Control}, chosen.Scenario, chosen.Role)
	}
	for _, t := range tasks {
		t.target.running[t.Key()]++
	}
	tasks[0].hasTurn = !s.turnTaken && s.needsTurn(chosen.target.Suite, tasks[len(tasks)-1].job())
	s.turnTaken = s.turnTaken || tasks[0].hasTurn
	s.processesOf[chosen.target.Suite]++
	if chosen.Priority.FollowsUp() {
		s.followingUp++
	}
	if s.Started != nil {
		s.Started(chosen.target, chosen.Priority)
	}
	return tasks
}

// withOtherSteps lets one process serve all the specs of an Ordered container, which it would
// otherwise run again for each. Runs that confirm have a process to themselves.
func (s *scheduler) withOtherSteps(chosen task) []task {
	tasks := []task{chosen}
	if !chosen.target.Spec.Ordered || chosen.Priority.FollowsUp() {
		return tasks
	}
	for _, t := range s.targets {
		if t == chosen.target || t.Suite != chosen.target.Suite {
			continue
		}
		p, open := t.open(func(p search.Proposal) bool {
			job := taskOf(t, p).job()
			return p.Priority == chosen.Priority && (job.CanFollow(chosen.job()) || chosen.job().CanFollow(job))
		})
		if open {
			tasks = append(tasks, taskOf(t, p))
		}
	}
	slices.SortFunc(tasks, func(a, b task) int { return len(a.After) - len(b.After) })
	return tasks
}

func (s *scheduler) run(ctx context.Context, slot *runner.Slot, tasks []task) {
	jobs := make([]runner.Job, len(tasks))
	for i, t := range tasks {
		jobs[i] = t.job()
	}
	outcomes, err := slot.Run(ctx, tasks[0].target.Suite, jobs...)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.processesOf[tasks[0].target.Suite]--
	s.turnTaken = s.turnTaken && !tasks[0].hasTurn
	if tasks[0].Priority.FollowsUp() {
		s.followingUp--
	}
	for i, t := range tasks {
		t.target.unpack()
		t.target.running[t.Key()]--
		maps.DeleteFunc(t.target.running, func(_ string, n int) bool { return n == 0 })
		if i < len(outcomes) {
			s.record(t, outcomes[i])
		}
	}
	if err != nil && ctx.Err() == nil {
		tasks[0].target.Err = err
		tasks[0].target.unpack()
		s.notify(tasks[0].target)
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// separateIfCollided makes trials run one at a time, once the latest one shows that they must.
func (s *scheduler) separateIfCollided(latest *Target) {
	if latest.apart {
		return
	}
	collision := latest.Evidence.Collision()
	if cause := s.pool.FixedPort(latest.Suite); cause != "" {
		collision = judge.Collision{Cause: cause, OfSuite: true}
	}
	for _, t := range s.targets {
		if collision.Cause == "" || t.apart || t != latest && (!collision.OfSuite || t.Suite != latest.Suite) {
			continue
		}
		t.apart = true
		t.unpack()
		t.Evidence = t.Evidence.SetAside()
		t.Reconsider()
		if s.Collided != nil {
			s.Collided(t, collision.Cause)
		}
	}
}

func (s *scheduler) record(t task, o model.Outcome) {
	// A trial that ran apart may have had those of other suites beside it, which share nothing with it but the machine.
	o.Beside = o.Beside && (!t.apart || o.Failure != nil && o.Failure.Late)
	t.target.Evidence = t.target.Evidence.Add(t.Query, o)
	if t.target.apart && !t.apart {
		t.target.Evidence = t.target.Evidence.SetAside()
	}
	t.target.Latest = o
	s.separateIfCollided(t.target)
	s.notify(t.target)
}

func (s *scheduler) notify(t *Target) {
	if err := s.Changed(t); err != nil {
		s.abort(err)
	}
	t.Reconsider()
}
