package repro

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/internal/procgroup"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
)

// longestSleep is the longest that a hold sits out. Nobody mends a spec with a longer one.
const longestSleep = 2 * time.Minute

// Comparison says what verify compares the working tree with.
type Comparison struct {
	Base, Prepare string
	// NewAssertion accepts a spec that asserts something else than it did.
	NewAssertion bool
}

// Verify reports whether the working tree fixes the failure that a plan brings on in
// the base. An error means that it could not tell.
func Verify(ctx context.Context, o Options, c Comparison) (fixed bool, err error) {
	s, plan, err := openPlan(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	base, work, err := s.buildBoth(ctx, plan, c)
	if err != nil {
		return false, err
	}
	objection, err := s.verify(ctx, base, work, c.NewAssertion)
	switch {
	case err != nil:
		return false, fmt.Errorf("could not tell: %w", err)
	case objection == nil:
		s.say("fixed: no failure in %d runs under the plan bounds its rate there below %.0f %%, with 95 %% confidence", s.Count, math.Ceil(100*stats.Bound(s.Count)))
		return true, nil
	case objection.Certain:
		s.say("not fixed: %s", spoken(objection))
		return false, nil
	}
	return false, errors.New("could not tell: " + spoken(objection))
}

func spoken(o *judge.Objection) string {
	if o.Failure == nil {
		return o.Why
	}
	return o.Why + "\n" + quote(*o.Failure)
}

func (s *session) buildBoth(ctx context.Context, plan planfile.File, c Comparison) (base, work *subject, err error) {
	top := checkout.Top(s.Dir)
	clone := filepath.Join(s.tmp.Path, "base", filepath.Base(top))
	if err := checkout.Export(ctx, top, c.Base, clone); err != nil {
		return nil, nil, err
	}
	env := checkout.Rebase(os.Environ(), top, clone)
	if c.Prepare != "" {
		cmd := exec.Command("/bin/sh", "-c", c.Prepare)
		cmd.Dir, cmd.Env = clone, append(env, "PWD="+clone)
		cmd.Stdout, cmd.Stderr = s.Log, s.Log
		if err := procgroup.Run(ctx, cmd); err != nil {
			return nil, nil, fmt.Errorf("--prepare: %w", err)
		}
	}
	from := build.Options{Variant: build.Variant{Marks: (*gosrc.File).ReachMarks}}
	if work, err = s.subject(ctx, plan, from); err != nil {
		return nil, nil, err
	}
	from.Dir, from.Env, from.Assets = filepath.Join(clone, strings.TrimPrefix(s.home(plan), top)), env, work.Suite.Assets
	if base, err = s.subject(ctx, plan, from); err != nil {
		return nil, nil, fmt.Errorf("the base: %w\n(if it needs files that git ignores, make them with --prepare)", err)
	}
	return base, work, nil
}

func (s *session) verify(ctx context.Context, base, work *subject, newAssertion bool) (*judge.Objection, error) {
	m, err := s.compare(ctx, base, work)
	if err != nil {
		return nil, err
	}
	if objection := m.UnderPlan(); objection != nil {
		for _, r := range work.tally().Unfired {
			if r.LacksAnActor() && !objection.Certain {
				objection.Why += unfired(r)
				break
			}
		}
		return objection, nil
	}
	if unmarked := slices.Concat(base.Suite.Unmarked, work.Suite.Unmarked); len(unmarked) > 0 {
		return nil, fmt.Errorf("%s cannot be marked, so nothing shows which assertions run", unmarked[0])
	}
	checks := work.Suite.Checks()
	changed := judge.Checks{
		Before: base.Evidence.Checked(base.Suite.Checks()), Failed: m.Recorded.Lines,
		After: work.Evidence.Checked(checks), Always: work.Evidence.AlwaysChecked(checks),
	}.Kept()
	if changed != nil && changed.Certain {
		return changed, nil
	}
	objection, err := s.tryHarder(ctx, work, m)
	if objection == nil && !newAssertion {
		objection = changed
	}
	return objection, err
}

// compare runs each with no hold, and then the plan on both, interleaved.
func (s *session) compare(ctx context.Context, base, work *subject) (m judge.Mending, err error) {
	holds := base.plan.Holds
	runs := append([]run{base.control(false), work.control(true)}, slices.Repeat([]run{base.under(holds), work.under(holds)}, s.Count)...)
	if err := s.runAll(ctx, runs); errors.Is(err, runner.ErrSuite) {
		return m, fmt.Errorf("%w\n(if the base needs files that git ignores, make them with --prepare)", err)
	} else if err != nil {
		return m, err
	}
	before, after := base.tally(), work.tally()
	s.say("base          %d of %d runs fail in the recorded way%s", len(before.Same), s.Count, oddities(before))
	s.say("working tree  %d of %d runs fail in the recorded way%s", len(after.Same), s.Count, oddities(after))
	if len(before.Same) == 0 {
		return m, errors.New("the base does not fail in the recorded way")
	}
	return judge.Mending{
		Plan: holds, Recorded: *before.Same[0].Failure, Before: stats.Counts{Failed: len(before.Same), Runs: s.Count},
		After: work.Evidence, IsOld: isIn(base.Suite),
	}, nil
}

// isIn reports of a failure whether a build has its statement.
func isIn(suite *build.Suite) func(model.Failure) bool {
	var all strings.Builder
	for _, f := range suite.TestFiles() {
		all.WriteString(gosrc.Tokens(f.Text))
	}
	return func(f model.Failure) bool { return f.Statement != "" && strings.Contains(all.String(), f.Statement) }
}

// longer returns a plan whose holds last until the test waits, however long it sleeps.
func longer(holds model.Plan) model.Plan {
	plan := slices.Clone(holds)
	for i, h := range plan {
		if h.Fault != "" {
			continue
		}
		plan[i].For = model.Length(longestSleep)
		if h.Timed() && (h.Kind == model.KindTest || h.Kind == model.KindStep) {
			plan[i].Until.State = model.StateQuiet
		} else if h.Timed() {
			plan[i].Until.State = model.StateWaiting
		}
	}
	return plan
}

// tryHarder runs longer holds and then the rounds on the new code, in case the failure has a second cause.
func (s *session) tryHarder(ctx context.Context, work *subject, m judge.Mending) (*judge.Objection, error) {
	if err := s.runAll(ctx, []run{work.under(longer(m.Plan))}); err != nil {
		return nil, err
	}
	outlasted := work.Latest.Failure != nil && !m.IsAnother(*work.Latest.Failure)
	work.prepareSearch(search.Config{Ignore: m.IsAnother, NoRemedy: true})
	err := s.search(ctx, []*subject{work}, func() bool {
		m.After = work.Evidence
		remaining := m.Remaining()
		settled := func(f judge.Finding) bool {
			return f.Verdict.IsFinding() && (f.Margin > 0 || !outlasted || f.Verdict != judge.Race)
		}
		return slices.ContainsFunc(remaining, settled) || len(remaining) == 0 && slices.Contains(judge.Judge(m.After).Stages, 2)
	})
	m.After = work.Evidence
	objection := m.AfterSearch(func(f judge.Finding) string {
		if was := time.Duration(work.plan.MarginMs) * time.Millisecond; outlasted && f.Margin > 0 && was > 0 {
			return fmt.Sprintf("the margin moved from %s to %s", explain.Length(was), explain.Length(f.Margin))
		}
		return stillFails(f)
	})
	if err != nil || objection != nil {
		return objection, err
	}
	s.say("longer holds and the rounds: the failure is in none of %d trials", len(m.After))
	for _, other := range judge.Judge(m.After).Findings {
		s.say("              another failure showed, which a hunt can follow up: %s %s", filepath.Base(other.Failure.Line()), other.Failure.Says)
	}
	return nil, nil
}

func stillFails(f judge.Finding) string {
	return fmt.Sprintf("it still fails when %s (%d of %d runs)", cmp.Or(explain.FailsWhen(f.Plan), "nothing is held"), f.Failed, f.Runs)
}
