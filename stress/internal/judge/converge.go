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

// unrest is one way in which a trial did not converge. Its key names no spec, so one bug has one ID.
type unrest struct {
	kind      model.Unrest
	key, says string
	at        model.Event
}

func (u unrest) id() string {
	sum := sha256.Sum256([]byte(string(u.kind) + "\x00" + u.key))
	return fmt.Sprintf("x%x", sum[:5])
}

// judgeRest fails a held trial that passed, if it did not converge as the controls do. A trial that is about
// one failure is asked about that one alone.
func (s Spec) judgeRest(r *Record) {
	if !r.Passed() || !r.rest.Checked || len(r.Plan) == 0 {
		return
	}
	for _, u := range s.In(r.Setting).unrestOf(*r) {
		if r.Purpose == Look || u.id() == r.About {
			rested, _ := r.Trace.Last(model.Rested)
			r.Failure = &model.Failure{ID: u.id(), Says: u.says, Message: u.says, Outside: true, AtRest: u.kind, At: rested.At}
			if u.at.Line != "" {
				r.Failure.Lines = []string{u.at.Line}
			}
			r.unrest = &u
			return
		}
	}
}

// unrestOf returns what sets a trial apart from the controls so far. s is the evidence of one setting.
func (s Spec) unrestOf(r Record) (all []unrest) {
	if last := r.rest.Last; r.rest.Restless && last.Type != "" {
		all = append(all, unrest{model.Restless, last.Actor, fmt.Sprintf("the controller %q never comes to rest", last.Actor), last})
	}
	for _, key := range slices.Sorted(maps.Keys(r.rest.Mended)) {
		e := r.rest.Mended[key]
		what := "changes " + e.Changes[0].Path + " of"
		if e.Changes[0].Path == "" {
			what = "creates or deletes"
		}
		all = append(all, unrest{model.MissedWakeUp, key, fmt.Sprintf("a second reconcile by %q %s %s", e.Actor, what, e.GroupResource()), e})
	}
	// The first change is the cause of the others.
	slices.SortStableFunc(all, func(a, b unrest) int { return int(a.at.At - b.at.At) })
	all = append(all, s.differencesOf(r)...)
	return slices.DeleteFunc(all, func(u unrest) bool { return s.isUsual(u, *r.rest) })
}

// differencesOf has those for which a writer of that resource acted on a stale read, since two end states may both be valid.
// One that has asked to run again may yet correct itself.
func (s Spec) differencesOf(r Record) (all []unrest) {
	control := s.For(Control).Where(func(c Record) bool { return c.rest.Checked }).First()
	if control.Seq == 0 || r.rest.Restless || len(r.rest.Mended) > 0 {
		return nil
	}
	both := maps.Clone(control.rest.State)
	maps.Copy(both, r.rest.State)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if r.rest.State[key] == control.rest.State[key] {
			continue
		}
		resource, _, _ := strings.Cut(key, " ")
		stale := causal.StaleReadBy(r.Trace, r.rest.At, slices.Concat(r.rest.Writers[resource], control.rest.Writers[resource]))
		if stale.Acted && !causal.RunsAgain(r.Trace, stale.Reconcile, r.rest.At) {
			says := fmt.Sprintf("at rest there are %d %s, and %d in the controls", r.rest.State[key], key, control.rest.State[key])
			all = append(all, unrest{model.LastingDifference, key, says, stale.Read})
		}
	}
	return all
}

// isUsual reports whether any control is so too, or the controls differ in it among themselves.
func (s Spec) isUsual(u unrest, rest causal.Rest) bool {
	controls := s.For(Control).Where(func(c Record) bool { return c.rest.Checked })
	return slices.ContainsFunc(controls, func(c Record) bool {
		switch u.kind {
		case model.Restless:
			return c.rest.Restless
		case model.MissedWakeUp:
			return c.rest.Restless || c.rest.Mended[u.key].Type != ""
		}
		return c.rest.State[u.key] == rest.State[u.key] || c.rest.State[u.key] != controls[0].rest.State[u.key]
	})
}
