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

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/stress/internal/checkout"
	"github.com/unflake/unflake/stress/internal/explain"
	"github.com/unflake/unflake/stress/internal/failure"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/stats"
	"github.com/unflake/unflake/stress/internal/trial"
	"github.com/unflake/unflake/stress/internal/worker"
)

// chance is the most that Fisher's test may give: three against three just pass.
const chance = 0.0501

// notFixed is why a change is no fix.
type notFixed string

func (n notFixed) Error() string { return string(n) }

// verification compares a base with the working tree.
type verification struct {
	*session
	base, work subject
	// recorded is the failure as the base shows it.
	recorded trial.Failure
	passed   []trial.Outcome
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
	for _, step := range []func(context.Context) error{v.compare, v.control, v.lengthen, v.sweep} {
		var why notFixed
		if err := step(ctx); errors.As(err, &why) {
			s.say("not fixed: %s", why)
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("could not tell: %w", err)
		}
	}
	s.say("fixed: no failure in %d runs under the plan bounds its rate there below %.0f %%, with 95 %% confidence", len(v.passed), math.Ceil(100*stats.Bound(len(v.passed))))
	return true, nil
}

func (v *verification) buildBoth(ctx context.Context, rev, prepare string) (err error) {
	top := checkout.Top(v.Dir)
	tree := filepath.Join(v.tmp.Path, "base", filepath.Base(top))
	if err := checkout.Export(ctx, top, rev, tree); err != nil {
		return err
	}
	env := checkout.Rebase(os.Environ(), top, tree)
	if prepare != "" {
		cmd := exec.Command("/bin/sh", "-c", prepare)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = tree, append(env, "PWD="+tree), v.Log, v.Log
		if err := procgroup.Run(ctx, cmd); err != nil {
			return fmt.Errorf("--prepare: %w", err)
		}
	}
	if v.work, err = v.build(ctx, v.home(), os.Environ(), controlplane.Assets{}); err != nil {
		return err
	}
	if v.base, err = v.build(ctx, filepath.Join(tree, strings.TrimPrefix(v.home(), top)), env, v.work.suite.Assets); err != nil {
		return fmt.Errorf("the base: %w\n(if it needs files that git ignores, make them with --prepare)", err)
	}
	return nil
}

// compare runs the plan on both, interleaved.
func (v *verification) compare(ctx context.Context) error {
	outcomes, err := v.runAll(ctx, slices.Repeat([]run{{v.base, v.plan.Holds}, {v.work, v.plan.Holds}}, v.Count))
	if errors.Is(err, worker.ErrSuite) {
		return fmt.Errorf("%w\n(if the base needs files that git ignores, make them with --prepare)", err)
	} else if err != nil {
		return err
	}
	var sides [2][]trial.Outcome
	for i, o := range outcomes {
		sides[i%2] = append(sides[i%2], o)
	}
	base, work := v.tally(sides[0]), v.tally(sides[1])
	v.say("base          %d of %d runs fail in the recorded way%s", len(base.same), v.Count, base.oddities())
	v.say("working tree  %d of %d runs fail in the recorded way%s", len(work.same), v.Count, work.oddities())
	counts := stats.Counts{Failed: len(base.same), Runs: v.Count, ControlRuns: len(work.passed) + len(work.slow)}
	switch {
	case len(base.same) == 0:
		return errors.New("the base does not fail in the recorded way")
	case len(work.same) > 0:
		return notFixed("the failure is still there\n" + quote(*work.same[0].Failure))
	case len(work.other) > 0:
		return notFixed("the spec now fails in another way\n" + quote(*work.other[0].Failure))
	case work.skipped != "":
		return errors.New("the spec does not run in the working tree: " + work.skipped)
	case len(work.unfired) > 0:
		return errors.New("the working tree passes, but that shows nothing; edit the plan if a site was renamed:" + v.unfired(work.unfired[0]))
	case len(work.passed) == 0:
		return errors.New("the plan's holds use up a timeout of the new code; shorten them")
	case counts.Fisher() > chance:
		return errors.New("the counts could be chance; raise --count")
	}
	v.recorded, v.passed = *base.same[0].Failure, work.passed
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

// lengthen doubles the holds until they outlast all that the new code waits for.
func (v *verification) lengthen(ctx context.Context) error {
	var runs []run
	length := search.Longest(v.plan.Holds)
	for limit := patience(v.passed[0]); length > 0 && (length < limit || len(runs) == 0); {
		length *= 2
		runs = append(runs, run{v.work, search.Scale(v.plan.Holds, length)})
	}
	outcomes, err := v.runAll(ctx, runs)
	if err != nil || len(runs) == 0 {
		return err
	}
	for i, o := range outcomes {
		if o.Failure == nil {
			continue
		}
		margin, err := search.New(v.config(nil)).Margin(ctx, runs[i].holds, *o.Failure)
		if err != nil {
			return err
		}
		was := time.Duration(v.plan.MarginMs) * time.Millisecond
		if was == 0 {
			cfg := v.config(nil)
			cfg.Run = v.base.Run
			if was, err = search.New(cfg).Margin(ctx, v.plan.Holds, v.recorded); err != nil {
				return err
			}
		}
		return notFixed(fmt.Sprintf("the margin moved from %s to %s\n%s", explain.Length(was), explain.Length(margin), quote(*o.Failure)))
	}
	v.say("longer holds  0 of %d runs fail, up to %s%s", len(runs), explain.Length(length), v.tally(outcomes).oddities())
	return nil
}

// patience is longer than any sleep or timeout that a run shows.
func patience(o trial.Outcome) time.Duration {
	var first, timeout time.Duration
	for _, e := range o.Trace {
		first = cmp.Or(first, e.At)
		if e.Type == engine.Waiting {
			timeout = max(timeout, e.Took)
		}
	}
	return min(max(o.Took-first, timeout/2), time.Minute)
}

func (v *verification) config(found func(search.Finding)) search.Config {
	run := func(ctx context.Context, t trial.Trial) (trial.Outcome, error) {
		if v.recorded.Node != "" {
			t.Fresh, t.Last = true, true // a suite's failure shows only then
		}
		return v.work.Run(ctx, t)
	}
	return search.Config{
		Run: run, Width: v.pool.Width, Found: found, After: v.plan.After,
		Faults: slices.ContainsFunc(v.plan.Holds, func(h engine.Hold) bool { return h.Fault != "" }),
	}
}

// sweep holds every site of the new code, in case the failure has a second cause.
func (v *verification) sweep(ctx context.Context) error {
	sweeping, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	doubts := map[string]bool{}
	cfg := v.config(func(f search.Finding) {
		if doubts[f.Failure.ID] = f.Verdict == search.Unconfirmed; f.Verdict.IsFinding() {
			stop(notFixed(fmt.Sprintf("it still fails when %s (%d of %d runs)\n%s",
				cmp.Or(explain.FailsWhen(f.Plan, false), "nothing is held"), f.Failed, f.Runs, quote(f.Failure))))
		}
	})
	// If the fix rewrote the failing statement, any failure may be the old one.
	rewritten, others := !v.stillHas(v.recorded), map[string]string{}
	cfg.Ignore = func(f trial.Failure) bool {
		if rewritten || f.ID == v.recorded.ID || f.Statement == v.recorded.Statement {
			return false
		}
		others[f.ID] = filepath.Base(f.Line()) + " " + f.Says
		return true
	}
	s := search.New(cfg)
	err := s.Run(sweeping, func() bool { return !s.Covered() && sweeping.Err() == nil })
	if err = cmp.Or(context.Cause(sweeping), err); err != nil {
		return err
	}
	sum, held := s.Summary(), 0
	for _, n := range sum.Held {
		held += min(n, 1)
	}
	if slices.Contains(slices.Collect(maps.Values(doubts)), true) {
		return errors.New("the failure came back once in the pass over every site, and not again")
	} else if held == 0 {
		return errors.New("no site of the new code was held: " + sum.Reason)
	}
	v.say("every site    the failure is in none of %d trials, with %d of %d sites held", sum.Trials, held, len(sum.Held))
	for _, other := range slices.Sorted(maps.Values(others)) {
		v.say("              another failure showed, which a hunt can follow up: %s", other)
	}
	return nil
}

// stillHas reports whether the working tree has the statement that failed in the base. Other
// specs may have the same, so it counts.
func (v *verification) stillHas(f trial.Failure) bool {
	file, _, _ := strings.Cut(filepath.Base(f.Line()), ":")
	count := func(s subject) int {
		source, _ := os.ReadFile(filepath.Join(s.suite.Dir, file)) // a file that is gone has none
		return strings.Count(failure.Tokens(source), f.Statement)
	}
	return f.Statement != "" && count(v.work) >= max(1, count(v.base))
}
