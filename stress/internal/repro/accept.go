package repro

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/search"
)

const (
	// longestSleep caps a hold that lasts until the test waits. Nobody fixes a spec by adding a longer sleep.
	longestSleep = 2 * time.Minute
	// Two controls of the original show which of its values are generated. A difference from just two could be
	// chance, so it is checked against more.
	baseControls, moreBaseControls = 2, 3
	// maxBaseControls is enough for a spec that fails three runs in four to pass twice.
	maxBaseControls = 20
)

// change is a spec before and after an edit that should fix a failure. The fix and verify commands run the same checks on it.
type change struct {
	base, work *subject
	judge.FixEvidence
	// runs is how often the changed spec runs under the plan.
	runs int
	// search says how the changed spec is hunted again.
	search search.Config
	// meant is set if the user allows the spec to assert or write something different (--new-assertion).
	meant bool

	// objection is the reason to reject the change, or nil if there is none so far.
	objection *judge.Objection
	// difference describes how the spec's behaviour has changed, or is nil.
	difference *judge.Objection
	// otherScenario is set if the spec's writes or calls differ.
	otherScenario bool
	// weaker is set if the spec passes without a write that it needed.
	weaker bool
}

func newChange(base, work *subject, runs int) *change {
	c := &change{base: base, work: work, runs: runs}
	c.Plan, c.IsOld = base.plan.Holds, func(f model.Failure) bool { return isUntouched(base.Suite, work.Suite, f) }
	c.Reaches = func(r judge.Record) bool { return c.checks().Reaches(r) }
	return c
}

// singleRuns returns the trials of the changed spec that must run before accept, besides those under the plan and the
// controls of the original. The hunt that follows needs the second control.
func (c *change) singleRuns(alone bool) []run {
	return []run{c.work.control(alone), c.work.under(longer(c.Plan)), c.work.control(false)}
}

// firstControls returns the controls that an original must have before accept.
func (s *subject) firstControls() []run { return slices.Repeat([]run{s.control(false)}, baseControls) }

// accept runs the remaining checks on changes whose first trials have run. A change that fails a check gets an objection.
func (s *session) accept(ctx context.Context, changes []*change) error {
	for _, check := range []func(context.Context, []*change) error{s.passesThePlan, s.doesTheSame, s.isAsStrong, s.survivesAHunt} {
		open := slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.objection != nil })
		if len(open) == 0 {
			break
		}
		if err := check(ctx, open); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if !c.meant {
			c.objection = cmp.Or(c.objection, c.difference)
		}
	}
	return nil
}

func (s *session) passesThePlan(_ context.Context, changes []*change) error {
	for _, c := range changes {
		c.After = c.work.Evidence
		c.objection = c.UnderPlan()
		renamed := c.work.tally().Unfired.Where(judge.Record.LacksAnActor)
		if c.objection != nil && !c.objection.Certain && len(renamed) > 0 {
			c.objection.Why += unfired(renamed.First())
		}
	}
	return nil
}

// doesTheSame compares what the two versions assert, write and call.
func (s *session) doesTheSame(ctx context.Context, changes []*change) error {
	if err := s.runMoreControls(ctx, changes); err != nil {
		return err
	}
	for _, c := range changes {
		if unmarked := slices.Concat(c.base.Suite.Unmarked, c.work.Suite.Unmarked); len(unmarked) > 0 {
			c.objection = &judge.Objection{Why: unmarked[0] + " cannot be instrumented, so nothing shows which statements run"}
			continue
		}
		calls, err := c.repeatedCalls(ctx)
		if err != nil {
			return err
		}
		effects := slices.Concat(c.otherWrites(), calls)
		c.difference, c.otherScenario = joined(c.checks().Kept(), effects), len(effects) > 0
		// The user may intend the difference, so verify continues and reports whether the failure is gone.
		if c.difference != nil && (c.difference.Certain || c.FixesLaterRaces) {
			c.objection = cmp.Or(c.objection, c.difference)
		}
	}
	return nil
}

// runMoreControls reruns each original whose writes seem to differ, until it has enough passing controls to rule out chance.
func (s *session) runMoreControls(ctx context.Context, changes []*change) error {
	var runs []run
	for _, c := range changes {
		controls := c.base.Evidence.For(judge.Control)
		if len(controls.Passing()) < baseControls+moreBaseControls && len(controls) < maxBaseControls && len(c.otherWrites()) > 0 {
			runs = append(runs, slices.Repeat([]run{c.base.control(false)}, moreBaseControls)...)
		}
	}
	if err := s.runAll(ctx, runs); err != nil || len(runs) == 0 {
		return err
	}
	return s.runMoreControls(ctx, changes)
}

// maxDifferences keeps the list to one screen. An object that is no longer created yields a difference for each field.
const maxDifferences = 12

// joined merges an objection about the assertions with the differences in writes and calls.
func joined(checks *judge.Objection, effects []string) *judge.Objection {
	if len(effects) == 0 || checks != nil && checks.Certain {
		return checks
	}
	why := "the spec no longer has the same effects:\n    " + strings.Join(effects[:min(len(effects), maxDifferences)], "\n    ")
	if len(effects) > maxDifferences {
		why += fmt.Sprintf("\n    and %d more", len(effects)-maxDifferences)
	}
	if checks != nil {
		why = checks.Why + "\n" + why
	}
	return &judge.Objection{Why: why}
}

// longer returns a plan whose holds last until the test waits, however long it sleeps.
func longer(holds model.Plan) model.Plan {
	plan := causal.Timing{}.Untimed(holds)
	for i, h := range plan {
		if h.Fault == "" {
			plan[i].For = model.Length(longestSleep)
		}
	}
	return plan
}

// failsLongerHolds reports whether longer holds have brought the failure back. That is no objection until the hunt confirms it.
func (c *change) failsLongerHolds() bool {
	failure := c.work.Evidence.For(judge.Confirm).Under(longer(c.Plan)).First().Failure
	return failure != nil && !c.IsAnother(*failure)
}

// survivesAHunt runs the rounds on the new code, in case the failure has a second cause.
func (s *session) survivesAHunt(ctx context.Context, changes []*change) error {
	var subjects []*subject
	for _, c := range changes {
		c.work.prepareSearch(c.search)
		subjects = append(subjects, c.work)
	}
	err := s.search(ctx, subjects, func() bool { return !slices.ContainsFunc(changes, (*change).isUndecided) })
	for _, c := range changes {
		c.After = c.work.Evidence
		c.objection = c.AfterSearch(c.stillFails)
	}
	return err
}

// isUndecided reports whether more hunting could change the verdict. For fix, the hunt must also find other races' remedies.
func (c *change) isUndecided() bool {
	c.After = c.work.Evidence
	remaining := c.Remaining()
	drained := func(f judge.Finding) bool {
		return f.Verdict.IsFinding() && (f.Margin > 0 || !c.failsLongerHolds() || f.Verdict != judge.Race)
	}
	nothingLeft := !c.FixesLaterRaces && len(remaining) == 0 && slices.Contains(judge.Judge(c.After).Stages, 2)
	return !slices.ContainsFunc(remaining, drained) && !nothingLeft
}

func (c *change) stillFails(f judge.Finding) string {
	if was := time.Duration(c.work.plan.MarginMs) * time.Millisecond; c.failsLongerHolds() && f.Margin > 0 && was > 0 {
		return fmt.Sprintf("the margin moved from %s to %s", explain.Length(was), explain.Length(f.Margin))
	}
	return fmt.Sprintf("it still fails when %s (%d of %d runs)", cmp.Or(explain.FailsWhen(f.Plan), "nothing is delayed"), f.Failed, f.Runs)
}

// spoken formats an objection for the user, with its failure message if it has one.
func spoken(o *judge.Objection) string {
	if o.Failure == nil {
		return o.Why
	}
	return o.Why + "\n" + quote(*o.Failure)
}
