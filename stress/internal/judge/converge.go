package judge

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// nonConvergence is one way in which a trial did not converge. Its key omits the spec, so a bug has the same ID in all specs.
type nonConvergence struct {
	kind      model.NonConvergence
	key, says string
	at        model.Event
}

func (u nonConvergence) id() string {
	sum := sha256.Sum256([]byte(string(u.kind) + "\x00" + u.key))
	return fmt.Sprintf("x%x", sum[:5])
}

// judgeConvergence fails a passing trial with holds if it did not converge as the controls do.
// A trial that follows up one failure is checked only for that failure.
func (s Evidence) judgeConvergence(r *Record) {
	if !r.Passed() || !r.final.Checked || len(r.Plan) == 0 {
		return
	}
	for _, u := range s.In(r.Scenario).nonConvergenceOf(*r) {
		if r.Purpose == Explore || u.id() == r.About {
			rested, _ := r.Trace.Last(model.Quiesced)
			r.Failure = &model.Failure{ID: u.id(), Says: u.says, Message: u.says, Outside: true, NonConvergence: u.kind, At: rested.At}
			if u.at.Line != "" {
				r.Failure.Lines = []string{u.at.Line}
			}
			r.nonConvergence = &u
			return
		}
	}
}

// nonConvergenceOf returns the ways in which r converged differently from the controls so far. s must cover one scenario.
func (s Evidence) nonConvergenceOf(r Record) (all []nonConvergence) {
	if last := r.final.Last; r.final.NeverIdle && last.Type != "" {
		all = append(all, nonConvergence{model.NeverIdle, last.Actor, fmt.Sprintf("the controller %q never becomes idle", last.Actor), last})
	}
	for _, key := range slices.Sorted(maps.Keys(r.final.Corrected)) {
		e := r.final.Corrected[key]
		what := "changes " + e.Changes[0].Path + " of"
		if e.Changes[0].Path == "" {
			what = "creates or deletes"
		}
		all = append(all, nonConvergence{model.MissedWakeUp, key, fmt.Sprintf("a second reconcile by %q %s %s", e.Actor, what, e.GroupResource()), e})
	}
	// The earliest change goes first, since it causes the others.
	slices.SortStableFunc(all, func(a, b nonConvergence) int { return int(a.at.At - b.at.At) })
	all = append(all, s.differencesOf(r)...)
	return slices.DeleteFunc(all, func(u nonConvergence) bool { return s.isUsual(u, *r.final) })
}

// differencesOf returns the differences from a control's final state. Both states may be valid, so a difference
// counts only if a writer of that resource acted on a stale read and has no requeue pending that could correct it.
func (s Evidence) differencesOf(r Record) (all []nonConvergence) {
	control := s.For(Control).Where(func(c Record) bool { return c.final.Checked }).First()
	if control.Seq == 0 || r.final.NeverIdle || len(r.final.Corrected) > 0 {
		return nil
	}
	both := maps.Clone(control.final.State)
	maps.Copy(both, r.final.State)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if r.final.State[key] == control.final.State[key] {
			continue
		}
		resource, _, _ := strings.Cut(key, " ")
		stale := causal.StaleReadBy(r.Trace, r.final.At, slices.Concat(r.final.Writers[resource], control.final.Writers[resource]))
		if stale.Acted && !causal.RunsAgain(r.Trace, stale.Reconcile, r.final.At) {
			says := fmt.Sprintf("in the end there are %d %s, and %d without the delay", r.final.State[key], key, control.final.State[key])
			all = append(all, nonConvergence{model.LastingDifference, key, says, stale.Read})
		}
	}
	return all
}

// isUsual reports whether a control shows the same behavior, or the controls disagree about it among themselves.
func (s Evidence) isUsual(u nonConvergence, final causal.FinalState) bool {
	controls := s.For(Control).Where(func(c Record) bool { return c.final.Checked })
	return slices.ContainsFunc(controls, func(c Record) bool {
		switch u.kind {
		case model.NeverIdle:
			return c.final.NeverIdle
		case model.MissedWakeUp:
			return c.final.NeverIdle || c.final.Corrected[u.key].Type != ""
		}
		return c.final.State[u.key] == final.State[u.key] || c.final.State[u.key] != controls[0].final.State[u.key]
	})
}
