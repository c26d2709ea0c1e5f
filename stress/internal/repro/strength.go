package repro

import (
	"context"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
)

// A changed spec must detect a broken controller wherever the original did. To check that, this file withholds, one
// at a time, the controllers' writes that the edited statements observe.

// maxWithheld bounds the trials for one change, since each runs until a wait times out.
const maxWithheld = 4

// withholding is a controller's write that is withheld from both versions of a changed spec.
type withholding struct {
	*change
	write model.Event
}

// isAsStrong objects to a change that passes without a write that the original needs.
func (s *session) isAsStrong(ctx context.Context, changes []*change) error {
	var suspects []withholding
	for _, c := range changes {
		if c.meant || c.otherScenario {
			continue
		}
		for _, write := range c.writesBehindEdits() {
			suspects = append(suspects, withholding{c, write})
		}
	}
	// The original must fail both at normal speed and when the controllers drain first. Otherwise it may just have hit its race.
	for _, step := range []struct {
		run        func(withholding) run
		mustBeLike func(model.Outcome) bool
	}{
		{func(w withholding) run { return w.run(w.work, false) }, model.Outcome.Passed},
		{func(w withholding) run { return w.run(w.base, false) }, failsWithoutAWrite},
		{func(w withholding) run { return w.run(w.base, true) }, failsWithoutAWrite},
	} {
		var runs []run
		for _, w := range suspects {
			runs = append(runs, step.run(w))
		}
		if err := s.runAll(ctx, runs); err != nil {
			return err
		}
		var left []withholding
		for i, w := range suspects {
			if step.mustBeLike(runs[i].Latest) {
				left = append(left, w)
			}
		}
		suspects = left
	}
	for _, w := range suspects {
		why := "the spec is weaker: the original fails and the new one passes if this never happens: " + explain.Event(w.write)
		if !w.weaker {
			w.weaker, w.difference = true, &judge.Objection{Certain: true, Why: why}
			w.objection = w.difference
		}
	}
	return nil
}

func failsWithoutAWrite(o model.Outcome) bool {
	return o.Failure != nil && !o.Failure.Late && o.Trace.Fired(0)
}

// run returns a trial that withholds the write. It uses a copy of the subject, so that the forced failure is not evidence.
func (w withholding) run(s *subject, draining bool) run {
	control := w.base.Evidence.For(judge.Control).Passing().First()
	timing := search.TimingOf(control)
	plan := model.Plan{timing.Until(causal.HoldPoint(w.write), model.Until{State: model.StateWithheld})}
	if draining {
		plan = append(plan, timing.Until(model.Point{Kind: model.KindTest, When: model.Before}, model.Until{State: model.StateDrained}))
	}
	r := (&subject{schedule.Target{Suite: s.Suite, Spec: s.Spec}, s.plan}).under(plan)
	r.IdlePeriod, r.IdleTimeout = 0, search.IdleTimeoutOf(control)
	return r
}

// writesBehindEdits returns the controllers' writes that the original observes in statements that the change removed
// or rewrote. A generated patch that only adds a wait has none.
func (c *change) writesBehindEdits() []model.Event {
	removed := map[string]gosrc.Lines{}
	for _, before := range c.base.Suite.TestFiles() {
		removed[before.Path], _ = gosrc.EditedLines(before.Text, counterpart(before.Path, c.base.Suite, c.work.Suite).Text)
	}
	isEdited := func(step model.Step) bool {
		s := c.base.Suite.Sources.StatementAt(step.Line)
		// A user's change may be in a helper, or be an insertion that lets the assertion pass, so the failing step counts too.
		hasFailure := !c.FixesLaterRaces && slices.ContainsFunc(c.Recorded.Lines, func(line string) bool { return s.Encloses(c.base.Suite.Sources.StatementAt(line)) })
		return hasFailure || removed[s.File].HasAny(s.First, s.Last)
	}
	control := c.base.Evidence.For(judge.Control).Passing().First()
	writes := causal.WritesSeenIn(control.Trace, isEdited)
	return writes[:min(len(writes), maxWithheld)]
}
