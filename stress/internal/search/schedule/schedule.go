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
	// Latest is the last outcome, including the trace, which Evidence may have dropped.
	Latest model.Outcome
	// Err is set if the spec's trials cannot run.
	Err error

	proposals []search.Proposal
	// running counts the trials in progress, by query key.
	running map[string]int
	// apart is set once the spec's trials must not run in parallel with others of its suite.
	apart bool
	// packed is set while Evidence is compressed.
	packed bool
}

// Reconsider recomputes the target's proposals. Call it after the evidence or the search has changed.
func (t *Target) Reconsider() {
	t.proposals = nil
	t.unpack()
	if t.Err == nil {
		t.proposals = t.Search.Next(t.Evidence)
	}
}

// Add records an outcome that another target's process has shown.
func (t *Target) Add(q judge.Query, o model.Outcome) {
	t.unpack()
	t.Evidence, t.Latest = t.Evidence.Add(q, o), o
	t.Reconsider()
}

// Pack frees most of the target's memory until its next trial ends. It does nothing while a trial is running.
func (t *Target) Pack() {
	if t.packed || len(t.running) > 0 {
		return
	}
	t.packed, t.Latest = true, model.Outcome{}
	t.Evidence.Pack()
	// Each of round 3's proposals has a plan of some 20 KiB, and one is enough to get the target its next trial.
	if first := slices.IndexFunc(t.proposals, func(p search.Proposal) bool { return p.Priority == search.Round3 }); first >= 0 {
		t.proposals = slices.Clone(t.proposals[:first+1])
	}
}

func (t *Target) unpack() {
	if t.packed {
		t.packed = false
		t.Evidence.Unpack()
	}
}

// TrialsWanted counts the trials that the search currently proposes, except those that only fill leftover time.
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

// trials is Evidence.Trials without its scan, since the scheduler compares all targets for each trial.
func (t *Target) trials() int { return t.Evidence.Latest().Seq }

// open returns the most urgent proposal that satisfies the predicate and is not already covered by running trials.
func (t *Target) open(is func(search.Proposal) bool) (search.Proposal, bool) {
	for _, p := range t.proposals {
		if is(p) && t.running[p.Key()] < p.Runs {
			return p, true
		}
	}
	return search.Proposal{}, false
}

// Listener receives a run's progress. Its functions are never called concurrently, and may read and modify the targets.
type Listener struct {
	// Started is called as a trial begins.
	Started func(*Target, search.Priority)
	// Changed is called once a target has a new record or an error. If it returns an error, the run ends.
	Changed func(*Target) error
	// Collided is called when a target's trials are found to interfere with parallel ones.
	Collided func(t *Target, cause string)
}

// task is a proposal chosen to run.
type task struct {
	target *Target
	search.Proposal
	// apart is the value of target.apart when the trial began.
	apart bool
	// hasTurn is set if the trial holds the exclusive right to modify the checkout.
	hasTurn bool
	// vets is set if the trial is to show its suite's ports.
	vets bool
}

func taskOf(t *Target, p search.Proposal) task { return task{target: t, Proposal: p, apart: t.apart} }

func (t task) job() runner.Job {
	return runner.Job{Spec: t.target.Spec, Trial: t.Trial, Apart: t.apart}
}

type scheduler struct {
	Listener
	pool *runner.Pool
	// planesOf returns how many control planes, in use or idle, could serve a suite.
	planesOf func(*build.Suite) int
	// needsTurn reports whether a job may modify the checkout, and so must wait for other such jobs.
	needsTurn func(*build.Suite, runner.Job) bool
	targets   []*Target
	abort     context.CancelCauseFunc
	// changed is signalled when a process has ended.
	changed chan struct{}

	mu sync.Mutex
	// processesOf counts the running processes of each suite. followingUp counts those that follow up a failure.
	processesOf map[*build.Suite]int
	followingUp int
	// apartIn counts each suite's processes that must not run beside its others.
	apartIn map[*build.Suite]int
	// vettingIn counts those that keep all others of their suite waiting.
	vettingIn map[*build.Suite]int
	// turnTaken is set while a trial that may modify the checkout is running.
	turnTaken bool
}

func (s *scheduler) processes() (n int) {
	for _, ofSuite := range s.processesOf {
		n += ofSuite
	}
	return n
}

// countProcess notes that the process of a task has begun or ended.
func (s *scheduler) countProcess(t task, change int) {
	s.processesOf[t.target.Suite] += change
	if t.Priority.FollowsUp() {
		s.followingUp += change
	}
	if t.apart {
		s.apartIn[t.target.Suite] += change
	}
	if t.vets {
		s.vettingIn[t.target.Suite] += change
	}
}

// Run runs trials until no search wants any, or ctx ends. It returns the listener's error.
func Run(ctx context.Context, pool *runner.Pool, targets []*Target, l Listener) error {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &scheduler{
		Listener: l, pool: pool, planesOf: pool.PlanesOf, needsTurn: pool.NeedsTurn, targets: targets, abort: abort,
		changed: make(chan struct{}, 1), processesOf: map[*build.Suite]int{}, apartIn: map[*build.Suite]int{}, vettingIn: map[*build.Suite]int{},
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
		tasks := s.take()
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

// awaitWork reports whether there is a trial to start. It blocks while running trials may still lead to one.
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

// take returns the tasks for one process, and marks them as running.
func (s *scheduler) take() []task {
	s.mu.Lock()
	defer s.mu.Unlock()
	chosen, found := s.choose()
	if !found {
		return nil
	}
	tasks := s.withOtherSteps(chosen)
	for _, t := range tasks {
		t.target.running[t.Key()]++
	}
	tasks[0].hasTurn = !s.turnTaken && s.needsTurn(chosen.target.Suite, tasks[len(tasks)-1].job())
	s.turnTaken = s.turnTaken || tasks[0].hasTurn
	tasks[0].vets = !s.pool.KnowsPorts(chosen.target.Suite)
	s.countProcess(tasks[0], 1)
	if s.Started != nil {
		s.Started(chosen.target, chosen.Priority)
	}
	return tasks
}

// withOtherSteps adds tasks for the other specs of an Ordered container, so that one process serves them
// all instead of rerunning the container for each. Trials that follow up a failure get their own process.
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
	s.countProcess(tasks[0], -1)
	s.turnTaken = s.turnTaken && !tasks[0].hasTurn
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

// separateIfCollided makes trials run one at a time once the latest trial shows a collision.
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
	// An isolated trial may overlap other suites' trials. They share only the machine, so they matter only for timeouts.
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
