package repro

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

// maxPatches bounds the time of a fix: each costs a build and a verification.
const maxPatches = 4

// Fix prints a patch for the spec that verification has accepted, and reports whether there is one.
// All else that it says goes to the log.
func Fix(ctx context.Context, o Options, write bool) (fixed bool, err error) {
	out := o.Out
	o.Out = o.Log
	s, err := open(o)
	if err != nil {
		return false, err
	}
	defer s.close()
	base, err := s.build(ctx, s.workingTree())
	if err != nil {
		return false, err
	}
	found, err := s.findCause(ctx, base)
	if err != nil {
		return false, err
	}
	x := explain.Finding(found)
	if why := whyNoPatch(found, x); why != "" {
		s.say("no patch: %s", report.OneLine(why))
		return false, nil
	}
	s.say("cause: %s", report.OneLine(x.Changed))

	patches := patch.Propose(patch.Problem{Diagnosis: x.Diagnosis, FailureLines: found.Failure.Lines, Trace: found.Passing.Trace})
	for _, p := range patches[:min(len(patches), maxPatches)] {
		diff, err := p.Diff(checkout.Top(s.Dir))
		if err != nil {
			s.say("no patch: %v", err)
			break
		}
		accepted, err := s.verifyPatch(ctx, base, p)
		if err == nil && accepted && write {
			err = p.Write()
		}
		if err != nil {
			return false, err
		}
		if accepted {
			s.showInReport(diff)
			_, err = out.Write(diff)
			return true, err
		}
	}
	s.say("no patch: none that unflake can write was accepted; %s", report.OneLine(x.Try))
	return false, nil
}

// showInReport only says what went wrong, since the patch is good all the same.
func (s *session) showInReport(diff []byte) {
	if page, err := report.AddPatch(s.Plan, diff); err != nil {
		s.say("the patch could not be added to its report: %v", err)
	} else if page != "" {
		s.say("%s shows the patch", page)
	}
}

// findCause runs the plan, and proves its cause anew: the lines may have moved since it was saved.
func (s *session) findCause(ctx context.Context, base subject) (judge.Finding, error) {
	id := s.plan.Failure.ID
	if id == "" {
		outcomes, err := s.runAll(ctx, []run{{base, s.plan.Holds}})
		if err != nil || outcomes[0].Failure == nil {
			return judge.Finding{}, err
		}
		id = outcomes[0].Failure.ID
	}
	s.say("finding the cause")
	return s.followUp(ctx, base, s.plan.Holds, id, func(f judge.Finding) bool { return f.Proved })
}

func whyNoPatch(found judge.Finding, x explain.Explanation) string {
	switch {
	case found.Verdict == "":
		return "the plan does not bring its failure on here"
	case found.Verdict != judge.Race:
		return fmt.Sprintf("the failure is %s, and no order was found that decides it", found.Verdict)
	case x.Blame == causal.BlameController:
		return fmt.Sprintf("the controller is to blame: %s; %s", x.Why, x.Try)
	case !found.Proved && x.Changed != "":
		return fmt.Sprintf("the cause is not proved; a guess: %s; if so, %s", x.Changed, x.Try)
	case !found.Proved:
		return "the cause is not proved; it fails when " + explain.FailsWhen(found.Plan)
	case x.Blame != causal.BlameSpec:
		return fmt.Sprintf("%s; %s", x.Changed, x.Try)
	}
	return ""
}

// verifyPatch builds the suite with a scratch copy in place of the file, and verifies that against the tree.
func (s *session) verifyPatch(ctx context.Context, base subject, p patch.Patch) (accepted bool, err error) {
	dir, err := os.MkdirTemp(s.tmp.Path, "patched")
	if err != nil {
		return false, err
	}
	// The directive makes failures name the copy, whose source is then the one that is read.
	copied, compiled := filepath.Join(dir, filepath.Base(p.Path)), filepath.Join(dir, "compiled.go")
	if err := errors.Join(
		os.WriteFile(copied, p.New, 0o600),
		os.WriteFile(compiled, slices.Concat([]byte("//line "+copied+":1\n"), p.New), 0o600),
	); err != nil {
		return false, err
	}
	patched := s.workingTree()
	patched.assets, patched.patched = base.suite.Assets, map[string]string{p.Path: compiled}
	v := &verification{session: s, base: base}
	if v.work, err = s.build(ctx, patched); errors.As(err, new(build.Problem)) {
		s.say("a patch does not compile")
		return false, nil
	} else if err != nil {
		return false, err
	}
	accepted, err = v.run(ctx)
	if err != nil && ctx.Err() == nil {
		s.say("%v", err)
		return false, nil
	}
	return accepted, err
}
