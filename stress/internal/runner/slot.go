package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/network"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/runner/worktree"
)

// attempts is how many consecutive infrastructure failures show that the problem is not transient.
const attempts = 3

// Job is a trial of a spec.
type Job struct {
	Spec Spec
	model.Trial
	// Apart requires that no other trial of the suite runs at the same time.
	Apart bool
}

// CanFollow reports whether one process can run earlier and then j. That requires earlier's spec
// to be a predecessor that j has to run anyway.
func (j Job) CanFollow(earlier Job) bool {
	n := len(earlier.After)
	alike := j.FastPolling == earlier.FastPolling && j.Unobserved == earlier.Unobserved && !j.UnusedPlane && !earlier.UnusedPlane && !j.Alone && !earlier.Alone && len(j.HeldAfter)+len(earlier.HeldAfter) == 0
	return alike && j.Spec.Ordered && len(j.After) > n && j.After[n] == earlier.Spec.Name && slices.Equal(j.After[:n], earlier.After)
}

// specsAndPlan returns every spec that the job runs, each paired with the job's plan.
func (j Job) specsAndPlan() (trials []worktree.Trial) {
	for _, spec := range slices.Concat(j.After, j.HeldAfter, []string{j.Spec.Name}) {
		trials = append(trials, worktree.Trial{Spec: spec, Plan: j.Plan.String()})
	}
	return trials
}

// Slot is a permit to run one test process.
type Slot struct {
	pool *Pool
	// loan has the control planes of the slot's latest process.
	loan *plane.Loan
	// network is that process's network namespace, or nil if it uses the host's network.
	network network.Network
}

// Release gives the slot back.
func (s *Slot) Release() { s.release(true) }

func (s *Slot) release(keepPlanes bool) {
	s.closeLoan(keepPlanes)
	p := s.pool
	p.count(func(s *Stats) { s.Running-- })
	select {
	case p.freed <- struct{}{}:
	default:
	}
	p.busy.Done()
}

func (s *Slot) closeLoan(keepPlanes bool) {
	if s.loan != nil {
		s.loan.Close(keepPlanes)
		s.loan = nil
	}
	if s.network != nil {
		s.pool.networks.Put(s.network)
		s.network = nil
	}
}

// Run runs the jobs in one process, and releases the slot. Each job must satisfy CanFollow for
// the one before it. The jobs after a failed one have no outcomes.
func (s *Slot) Run(ctx context.Context, suite *build.Suite, jobs ...Job) ([]model.Outcome, error) {
	// Release in the background, so that the caller does not wait for the control plane's reset.
	defer func() { go s.release(ctx.Err() == nil) }()
	h := s.pool.historyOf(suite)
	jobs = mapped(jobs, func(j Job) Job { return j.renamed(h.disclosure.realName) })
	var unstarted []model.Outcome
	var err error
	for range attempts {
		var outcomes []model.Outcome
		outcomes, err = s.avoidingPorts(ctx, h, jobs)
		var failedStart startFailure
		switch {
		case errors.As(err, &failedStart):
			unstarted = outcomes
		case errors.As(err, new(trouble)):
			continue
		case err != nil:
			return nil, err
		}
		// If the suite has started successfully in any trial, a failed start is an ordinary test failure.
		if unstarted != nil && h.hasStarted() {
			outcomes = unstarted
		} else if unstarted != nil {
			continue
		}
		s.pool.count(func(s *Stats) { s.Trials += len(outcomes) })
		return outcomes, nil
	}
	if errors.Is(err, ErrSuite) {
		return nil, err
	}
	return nil, fmt.Errorf("%w, %d times in a row", err, attempts)
}

// avoidingPorts runs the jobs. It reruns them with no other trial of the suite if they may have
// failed because of a port conflict, or because their network namespace cut them off from a server.
func (s *Slot) avoidingPorts(ctx context.Context, h *history, jobs []Job) ([]model.Outcome, error) {
	outcomes, err := s.attempt(ctx, h, jobs, slices.ContainsFunc(jobs, func(j Job) bool { return j.Apart }))
	switch {
	case s.network != nil && len(jobs[0].Plan) == 0 && missedAServer(outcomes, err):
		if onHost, hostErr := s.attempt(ctx, h, jobs, true); !missedAServer(onHost, hostErr) && s.needsHost(ctx, h, jobs) {
			h.sharing.noteNeedsHost("it calls a server outside its trial")
			return onHost, hostErr
		}
	case hasFailed(outcomes, err) && foundPortTaken(outcomes, err) && !h.sharing.known().alwaysTaken:
		// Discard the failure only if the port is free when no other trial of the suite is running.
		apart, apartErr := s.attempt(ctx, h, jobs, true)
		stillTaken := foundPortTaken(apart, apartErr)
		if h.sharing.notePortTaken(stillTaken); !stillTaken {
			return apart, apartErr
		}
	}
	return outcomes, err
}

// needsHost reruns the jobs in a network namespace, and reports whether they fail to connect
// again. If they do not, the first failure was a flake of the spec.
func (s *Slot) needsHost(ctx context.Context, h *history, jobs []Job) bool {
	outcomes, err := s.attempt(ctx, h, jobs, false)
	return s.network == nil || missedAServer(outcomes, err)
}

// attempt runs the jobs once. It first locks the checkout if they may modify it.
func (s *Slot) attempt(ctx context.Context, h *history, jobs []Job, apart bool) ([]model.Outcome, error) {
	s.closeLoan(true)
	s.pool.count(func(s *Stats) { s.Queued++ })
	turn, err := h.files.Enter(ctx, jobs[len(jobs)-1].specsAndPlan()...)
	s.pool.count(func(s *Stats) { s.Queued-- })
	if err != nil {
		return nil, err
	}
	request, args := s.pool.options.requestFor(jobs)
	request.Unhurried = turn != nil
	// A spec that modifies files must run apart, because other specs may read them.
	apart = apart || h.files.ChangesFiles(jobs[len(jobs)-1].Spec.Name)
	outcomes, err := s.runInTurn(ctx, h, jobs, apart, request, args)
	passed := err == nil && len(outcomes) == len(jobs) && outcomes[len(jobs)-1].Passed()
	if restoring := turn.Leave(passed); restoring != nil {
		return nil, restoring
	}
	for i := range outcomes {
		outcomes[i].WroteFiles = outcomes[i].WroteFiles || h.files.ChangesFiles(jobs[i].Spec.Name)
	}
	return outcomes, err
}

// runInTurn runs the jobs once no port conflict, and no trial that must run alone, blocks them.
func (s *Slot) runInTurn(ctx context.Context, h *history, jobs []Job, apart bool, request model.Request, args []string) ([]model.Outcome, error) {
	queued := 0
	if !h.sharing.known().vetted {
		queued = 1
	}
	s.pool.count(func(s *Stats) { s.Queued += queued })
	apart, own, leave := h.sharing.enter(apart, jobs[0].Alone, &s.pool.networks)
	s.pool.count(func(s *Stats) { s.Queued -= queued })
	defer leave()
	s.network = own
	if apart {
		// Return the control plane before unblocking the next trial, so that it can be reused.
		defer s.closeLoan(true)
	}
	leaveMachine, files := s.pool.company.enter(jobs[0].Alone), changedAt(h.suite.Dir)
	s.loan = s.pool.planes.Loan(plane.Terms{
		Network: own, Unused: jobs[0].UnusedPlane, Lagging: slices.ContainsFunc(jobs, func(j Job) bool { return j.Plan.HoldsServer() }),
		Ahead: own == nil && h.mayReuse(),
	})
	before := s.pool.planes.Stats()
	rec, err := s.pool.runProcess(ctx, h.suite, s.loan, request, args, h.limit(request))
	beside := leaveMachine()
	besideAClone := !jobs[0].Alone && (before.Cloning > 0 || s.pool.planes.Stats().Clones > before.Clones)
	if err != nil {
		return nil, err
	}
	h.sharing.notePorts(rec.ports, s.loan.WebhookPorts())
	outcomes, err := rec.outcomes(jobs, request, h.suite)
	for i := range outcomes {
		outcomes[i].NewPlane = !s.loan.Used()
		// A control plane that starts shares nothing with the trial, but its load may explain a failure.
		outcomes[i].Beside = beside || besideAClone && outcomes[i].Failure != nil
		outcomes[i].WroteFiles = !changedAt(h.suite.Dir).Equal(files)
	}
	if err == nil {
		h.learn(jobs, outcomes, s.loan)
	}
	return outcomes, err
}

// requestFor returns the request and the test binary's arguments.
func (o Options) requestFor(jobs []Job) (model.Request, []string) {
	last := jobs[len(jobs)-1]
	request := model.Request{Plain: last.Spec.Plain, Unobserved: last.Unobserved, Leaks: o.Leaks, Writes: o.Writes}
	done := 0
	for _, j := range jobs {
		if unheld := j.After[done:]; len(unheld) > 0 && !request.Plain {
			request.Parts = append(request.Parts, model.Part{Specs: unheld, Untraced: true, Options: model.Options{FastPolling: j.FastPolling}})
		}
		specs := append(slices.Clone(j.HeldAfter), j.Spec.Name)
		part := model.Part{Specs: specs, Plan: j.Plan, Options: j.Options}
		request.Parts = append(request.Parts, part)
		done = len(j.After) + 1
	}
	tests := []string{last.Spec.Test}
	if request.Plain {
		tests = slices.Concat(last.After, last.HeldAfter, []string{last.Spec.Name})
		request.Parts[0].Specs = tests
	}
	return request, []string{"-test.run=" + exactly(tests)}
}
