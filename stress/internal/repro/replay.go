package repro

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
)

// Replay runs a plan, and reports whether its failure came back. An error means that
// the runs show neither that nor a pass.
func Replay(ctx context.Context, o Options) (failed bool, err error) {
	s, err := open(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	subject, err := s.build(ctx, s.workingTree())
	if err != nil {
		return false, err
	}
	outcomes, err := s.runAll(ctx, slices.Repeat([]run{{subject, s.plan.Holds}}, o.Count))
	if err != nil {
		return false, err
	}
	for _, d := range [][3]string{{"commit", s.plan.Commit, checkout.Commit(ctx, o.Dir)}, {"API server", s.plan.APIServer, s.pool.Server(subject.suite)}} {
		if d[1] != "" && d[2] != "" && d[1] != d[2] {
			s.say("the plan was made with %s %s; this is %s", d[0], d[1], d[2])
		}
	}
	return s.conclude(outcomes)
}

func (s *session) conclude(outcomes []model.Outcome) (failed bool, err error) {
	t := s.tally(outcomes)
	s.say("%d of %d runs failed, %d passed%s", len(t.same), len(outcomes), len(t.passed), t.oddities())
	switch {
	case len(t.same) > 0:
		s.say("\n%s", quote(*t.same[0].Failure))
		return true, nil
	case len(t.other) > 0:
		return false, fmt.Errorf("it failed, but not as recorded (%s %s):\n%s", s.plan.Failure.At, s.plan.Failure.Says, quote(*t.other[0].Failure))
	case t.skipped != "":
		return false, errors.New("the spec did not run: " + t.skipped)
	case len(t.unfired) > 0:
		return false, errors.New("it passed, but that shows nothing:" + s.unfired(t.unfired[0]))
	case len(t.slow) > 0:
		return false, errors.New("the holds used up a timeout, which is slow and no race; shorten them")
	}
	return false, nil
}

func (t tally) oddities() (text string) {
	for _, odd := range []struct {
		what     string
		outcomes []model.Outcome
	}{{"failed in another way", t.other}, {"were slow", t.slow}, {"passed with a hold unfired", t.unfired}} {
		if len(odd.outcomes) > 0 {
			text += fmt.Sprintf(", %d %s", len(odd.outcomes), odd.what)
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

// Debug is Replay of one run under Delve, which listens on a port of loopback.
func Debug(ctx context.Context, o Options, port int) (failed bool, err error) {
	o.Flags = append([]string{"-gcflags=all=-N -l"}, o.Flags...)
	s, err := open(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	subject, err := s.build(ctx, s.workingTree())
	if err != nil {
		return false, err
	}
	address := fmt.Sprintf("127.0.0.1:%d", port)
	s.say("attach your editor to %s, or run: dlv connect %s", address, address)
	outcome, err := s.pool.Debug(ctx, subject.suite, s.job(run{subject, s.plan.Holds}), address)
	if err != nil {
		return false, err
	}
	return s.conclude([]model.Outcome{outcome})
}
