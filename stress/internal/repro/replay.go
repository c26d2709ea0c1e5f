package repro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/nearest"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Replay runs a plan and reports whether its failure came back. An error means that the runs were inconclusive.
func Replay(ctx context.Context, o Options) (failed bool, err error) {
	s, plan, err := openPlan(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	subject, err := s.subject(ctx, plan, build.Variant{})
	if err != nil {
		return false, err
	}
	runs := slices.Repeat([]run{subject.under(plan.Holds)}, o.Count)
	if plan.Converge {
		// Non-convergence shows only by comparison with the idle state of a control.
		runs = slices.Insert(runs, 0, subject.control(false))
	}
	if err := s.runAll(ctx, runs); err != nil {
		return false, err
	}
	for _, d := range [][3]string{{"commit", plan.Commit, checkout.Commit(ctx, o.Dir)}, {"API server", plan.APIServer, s.pool.Server(subject.Suite)}} {
		if d[1] != "" && d[2] != "" && d[1] != d[2] {
			s.say("the plan was made with %s %s; this is %s", d[0], d[1], d[2])
		}
	}
	return s.conclude(subject)
}

func (s *subject) tally() judge.Tally { return s.Evidence.Tally(s.plan.Holds, s.plan.Failure.ID) }

func (s *session) conclude(subject *subject) (failed bool, err error) {
	t, recorded := subject.tally(), subject.plan.Failure
	s.say("%d of %d runs failed, %d passed%s", len(t.Same), t.Runs(), len(t.Passed), oddities(t))
	switch {
	case len(t.Same) > 0:
		s.say("\n%s", quote(*t.Same[0].Failure))
		return true, nil
	case len(t.Other) > 0:
		return false, fmt.Errorf("it failed, but not as recorded (%s %s):\n%s", recorded.At, recorded.Says, quote(*t.Other[0].Failure))
	case len(t.Skipped) > 0:
		return false, errors.New("the spec did not run: " + t.Skipped[0].Skipped)
	case len(t.Unfired) > 0:
		return false, errors.New("it passed, but without the delays of its plan:" + unfired(t.Unfired[0]))
	case len(t.Slow) > 0:
		return false, errors.New("the holds used up a timeout, which shows no race; shorten them")
	}
	return false, nil
}

func oddities(t judge.Tally) (text string) {
	for _, odd := range []struct {
		what string
		runs judge.Evidence
	}{{"failed in another way", t.Other}, {"were slow", t.Slow}, {"passed with a hold that never fired", t.Unfired}} {
		if len(odd.runs) > 0 {
			text += fmt.Sprintf(", %d %s", len(odd.runs), odd.what)
		}
	}
	return text
}

// quote returns the start of a failure's message.
func quote(f model.Failure) string {
	const maxLines = 30
	lines := strings.Split(strings.TrimSpace(f.Line()+"\n"+f.Message), "\n")
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], "…")
	}
	return "  " + strings.Join(lines, "\n  ")
}

// unfired names the holds that did not fire, each with the most similar injection point that was hit.
func unfired(o judge.Record) (text string) {
	for _, h := range o.Unfired(o.Plan) {
		var seen []string
		for _, e := range o.Trace {
			if point := e.Point; e.Type == model.Passed {
				seen = append(seen, asPrecise(point, h.Point).String())
			}
		}
		text += fmt.Sprintf("\n  the hold at %q never fired", h.Point)
		for _, name := range nearest.Names(h.Point.String(), slices.Compact(slices.Sorted(slices.Values(seen))), 1) {
			text += fmt.Sprintf("; the nearest injection point is %q", name)
		}
	}
	return text
}

// asPrecise clears the fields of a hit that the hold's point leaves unset, so that the two can be compared.
func asPrecise(hit, point model.Point) model.Point {
	hit.When = point.When
	if point.Nth == 0 {
		hit.Nth = 0
	}
	if point.Ordinal == 0 {
		hit.Ordinal, hit.Time = 0, 0
	}
	if point.Group == "" {
		hit.Group = ""
	}
	return hit
}

// Debug is like Replay, but runs the plan once under Delve, which listens on a loopback port.
func Debug(ctx context.Context, o Options, port int) (failed bool, err error) {
	o.Flags = append([]string{"-gcflags=all=-N -l"}, o.Flags...)
	s, plan, err := openPlan(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	subject, err := s.subject(ctx, plan, build.Variant{})
	if err != nil {
		return false, err
	}
	address, r := fmt.Sprintf("127.0.0.1:%d", port), subject.under(plan.Holds)
	s.say("attach your editor to %s, or run: dlv connect %s", address, address)
	outcome, err := s.pool.Debug(ctx, subject.Suite, r.job(), address)
	if err != nil {
		return false, err
	}
	subject.Evidence = subject.Evidence.Add(r.Query, outcome)
	return s.conclude(subject)
}
