package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
)

const (
	// maxChance is the most that Fisher's test may give: three against three just pass.
	maxChance = 0.0501
	// longestSleep is the longest that a hold sits out. Nobody mends a spec with a longer one.
	longestSleep = 2 * time.Minute
)

// notFixed is why a change is no fix.
type notFixed string

func (n notFixed) Error() string { return string(n) }

// verification compares a base with the working tree.
type verification struct {
	*session
	base, work subject
	// recorded is the failure as the base shows it.
	recorded model.Failure
	// unfailing counts the working tree's runs under the plan.
	unfailing int
}

// Verify reports whether the working tree fixes the failure that a plan brings on in
// the revision base. An error means that it could not tell.
func Verify(ctx context.Context, o Options, base, prepare string) (fixed bool, err error) {
	s, err := open(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	v := &verification{session: s}
	if err := v.buildBoth(ctx, base, prepare); err != nil {
		return false, err
	}
	return v.run(ctx)
}

func (v *verification) run(ctx context.Context) (fixed bool, err error) {
	for _, step := range []func(context.Context) error{v.compare, v.stillAsserts, v.control, v.outlast, v.sweep} {
		var why notFixed
		if err := step(ctx); errors.As(err, &why) {
			v.say("not fixed: %s", why)
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("could not tell: %w", err)
		}
	}
	v.say("fixed: no failure in %d runs under the plan bounds its rate there below %.0f %%, with 95 %% confidence", v.unfailing, math.Ceil(100*stats.Bound(v.unfailing)))
	return true, nil
}

func (v *verification) buildBoth(ctx context.Context, rev, prepare string) (err error) {
	top := checkout.Top(v.Dir)
	clone := filepath.Join(v.tmp.Path, "base", filepath.Base(top))
	if err := checkout.Export(ctx, top, rev, clone); err != nil {
		return err
	}
	env := checkout.Rebase(os.Environ(), top, clone)
	if prepare != "" {
		cmd := exec.Command("/bin/sh", "-c", prepare)
		cmd.Dir, cmd.Env = clone, append(env, "PWD="+clone)
		cmd.Stdout, cmd.Stderr = v.Log, v.Log
		if err := procgroup.Run(ctx, cmd); err != nil {
			return fmt.Errorf("--prepare: %w", err)
		}
	}
	if v.work, err = v.build(ctx, v.workingTree()); err != nil {
		return err
	}
	if v.base, err = v.build(ctx, tree{dir: filepath.Join(clone, strings.TrimPrefix(v.home(), top)), env: env, assets: v.work.suite.Assets}); err != nil {
		return fmt.Errorf("the base: %w\n(if it needs files that git ignores, make them with --prepare)", err)
	}
	return nil
}

// compare runs the plan on both, interleaved.
func (v *verification) compare(ctx context.Context) error {
	outcomes, err := v.runAll(ctx, slices.Repeat([]run{{v.base, v.plan.Holds}, {v.work, v.plan.Holds}}, v.Count))
	if errors.Is(err, runner.ErrSuite) {
		return fmt.Errorf("%w\n(if the base needs files that git ignores, make them with --prepare)", err)
	} else if err != nil {
		return err
	}
	var sides [2][]model.Outcome
	for i, o := range outcomes {
		sides[i%2] = append(sides[i%2], o)
	}
	base, work := v.tally(sides[0]), v.tally(sides[1])
	v.say("base          %d of %d runs fail in the recorded way%s", len(base.same), v.Count, base.oddities())
	v.say("working tree  %d of %d runs fail in the recorded way%s", len(work.same), v.Count, work.oddities())
	switch {
	case len(base.same) == 0:
		return errors.New("the base does not fail in the recorded way")
	case work.skipped != "":
		return errors.New("the spec does not run in the working tree: " + work.skipped)
	}
	v.recorded = *base.same[0].Failure
	if err := v.judgeFailures(ctx, v.plan.Holds, slices.Concat(work.same, work.other)); err != nil {
		return err
	}
	for _, o := range work.unfired {
		if slices.ContainsFunc(o.Unfired(v.plan.Holds), func(h model.Hold) bool { return !hasActorOf(o.Trace, h) }) {
			return errors.New("the working tree passes, but that shows nothing; edit the plan if a site was renamed:" + v.unfired(o))
		}
	}
	if (stats.Counts{Failed: len(base.same), Runs: v.Count, ControlRuns: v.Count}).Fisher() > maxChance {
		return errors.New("the counts could be chance; raise --count")
	}
	v.unfailing = v.Count
	return nil
}

// hasActorOf tells a site that was renamed from a passage that the fix has done away with.
func hasActorOf(trace model.Trace, h model.Hold) bool {
	actor := model.Site{Actor: h.Actor}
	if h.Kind == model.KindWatch {
		actor = model.Site{Kind: h.Kind, Resource: h.Resource}
	}
	return slices.ContainsFunc(trace, func(e model.Event) bool { return e.Type == model.Passed && actor.Matches(e.Site) })
}

// judgeFailures returns why failures of the working tree make it no fix. One that may be a wait which
// our own holds used up is left to the judge.
func (v *verification) judgeFailures(ctx context.Context, plan model.Plan, failed []model.Outcome) error {
	judged := map[string]bool{}
	for _, o := range failed {
		f := *o.Failure
		if judged[f.ID] {
			continue
		}
		if o.Pressed != nil && f.ID != v.recorded.ID {
			judged[f.ID] = true
			found, err := v.followUp(ctx, v.work, plan, f.ID, func(f judge.Finding) bool { return f.Verdict.IsFinding() })
			if err != nil {
				return err
			}
			if found.Verdict == "" {
				continue
			}
		}
		if f.ID == v.recorded.ID {
			return notFixed("the failure is still there\n" + quote(f))
		}
		return notFixed("the spec now fails in another way\n" + quote(f))
	}
	return nil
}

// stillAsserts catches a spec that passes because it no longer looks.
func (v *verification) stillAsserts(context.Context) error {
	if assertionRemoved(v.recorded, v.base, v.work) {
		return notFixed("the assertion that failed was removed, and none took its place\n" + quote(v.recorded))
	}
	return nil
}

// control catches a change that needs the holds to pass.
func (v *verification) control(ctx context.Context) error {
	outcomes, err := v.runAll(ctx, []run{{v.work, nil}})
	if err == nil && outcomes[0].Failure != nil {
		return notFixed("the spec now fails with no hold\n" + quote(*outcomes[0].Failure))
	}
	return err
}

// outlast holds the plan's sites until the test waits, however long it sleeps.
func (v *verification) outlast(ctx context.Context) error {
	if len(v.plan.Holds) == 0 || v.plan.Holds.HasFault() {
		return nil
	}
	plan := slices.Clone(v.plan.Holds)
	for i, h := range plan {
		plan[i].For = model.Length(longestSleep)
		if h.Timed() && h.Kind == model.KindTest {
			plan[i].Until.State = model.StateQuiet
		} else if h.Timed() {
			plan[i].Until.State = model.StateWaiting
		}
	}
	outcomes, err := v.runAll(ctx, []run{{v.work, plan}})
	if err != nil {
		return err
	}
	o := outcomes[0]
	if o.Failure != nil {
		found, err := v.followUp(ctx, v.work, plan, o.Failure.ID, func(f judge.Finding) bool { return f.Margin > 0 })
		switch was := time.Duration(v.plan.MarginMs) * time.Millisecond; {
		case err != nil:
			return err
		case found.Margin > 0 && was > 0:
			return notFixed(fmt.Sprintf("the margin moved from %s to %s\n%s", explain.Length(was), explain.Length(found.Margin), quote(*o.Failure)))
		case found.Verdict.IsFinding():
			return notFixed("it still fails under a longer hold\n" + quote(*o.Failure))
		}
	}
	v.say("longer holds  none fails it")
	return nil
}

// sweep runs the rounds on the new code, in case the failure has a second cause.
func (v *verification) sweep(ctx context.Context) error {
	others := map[string]string{}
	isOther := func(f model.Failure) bool {
		// A statement that the change wrote may fail for the old reason.
		if f.ID == v.recorded.ID || f.Statement == v.recorded.Statement || !v.base.has(f) {
			return false
		}
		others[f.ID] = filepath.Base(f.Line()) + " " + f.Says
		return true
	}
	ours := func(j judge.Judgement) []judge.Finding {
		return slices.DeleteFunc(j.Findings, func(f judge.Finding) bool { return isOther(f.Failure) })
	}
	confirmed := func(f judge.Finding) bool { return f.Verdict.IsFinding() }
	all, err := v.search(ctx, v.work, search.Config{Ignore: isOther}, func(j judge.Judgement) bool {
		findings := ours(j)
		return slices.ContainsFunc(findings, confirmed) || len(findings) == 0 && slices.Contains(j.Stages, 2)
	})
	if err != nil {
		return err
	}
	judged := judge.Judge(all)
	findings := ours(judged)
	if i := slices.IndexFunc(findings, confirmed); i >= 0 {
		f := findings[i]
		return notFixed(fmt.Sprintf("it still fails when %s (%d of %d runs)\n%s", cmp.Or(explain.FailsWhen(f.Plan), "nothing is held"), f.Failed, f.Runs, quote(f.Failure)))
	}
	if len(findings) > 0 {
		return errors.New("the failure came back in the rounds, and could not be confirmed\n" + quote(findings[0].Failure))
	}
	if judged.Verdict == judge.Untested {
		return errors.New("the new code was not tested: " + judged.Reason)
	}
	v.say("the rounds    the failure is in none of %d trials", len(all))
	for _, other := range slices.Sorted(maps.Values(others)) {
		v.say("              another failure showed, which a hunt can follow up: %s", other)
	}
	return nil
}
