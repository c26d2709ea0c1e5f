package judge

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// atRest is a trial in which the controller "c" has reconciled an item, and does so once more at the end.
type atRest struct {
	// first and second are what the two reconciles change.
	first, second            []model.Change
	stale, requeues, endless bool
}

func (a atRest) outcome() model.Outcome {
	item, things := model.Object{Name: "item"}, model.Site{Actor: "c", Resource: "things"}
	var trace model.Trace
	add := func(wanted bool, e model.Event) {
		if e.At, e.Object = time.Duration(len(trace)+1), item; wanted {
			trace = append(trace, e)
		}
	}
	reconcile := func(n int, changes []model.Change) {
		add(true, model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindReconcile, Actor: "c"}, Reconcile: n})
		add(true, model.Event{Type: model.Read, Site: model.Site{Kind: model.KindRead, Actor: "c", Verb: "get", Resource: "things"}, Reconcile: n})
		add(changes != nil, model.Event{Type: model.Changed, Site: things, Changes: changes, Reconcile: n})
		add(changes != nil, model.Event{Type: model.Passed, Site: model.Site{Kind: model.KindRequest, Actor: "c", Verb: "update", Resource: "things"}, Code: 200, Reconcile: n})
	}
	add(true, model.Event{Type: model.Changed, Site: things, Changes: []model.Change{{Value: model.There}}})
	add(a.stale, model.Event{Type: model.Held, Site: model.Site{Kind: model.KindWatch, Resource: "things"}, Took: 5})
	reconcile(1, a.first)
	add(a.requeues, model.Event{Type: model.Requeued, Reconcile: 1, Took: time.Second})
	add(a.endless, model.Event{Type: model.Rested, Ended: model.HitLimit})
	add(true, model.Event{Type: model.Rested, Ended: model.Reached})
	reconcile(2, a.second)
	add(true, model.Event{Type: model.Rested, Ended: model.Reached})
	return model.Outcome{Trace: trace}
}

func TestWhatIsAFailureAtRest(t *testing.T) {
	ready := func(status string) []model.Change {
		return []model.Change{{Path: "status.conditions[Ready].status", Value: status}}
	}
	usual, mended, counts := atRest{first: ready("True")}, atRest{first: ready("False"), second: ready("True")}, atRest{second: []model.Change{{Path: "status.passes", Value: "2"}}}
	for name, c := range map[string]struct {
		controls []atRest
		held     atRest
		want     model.Unrest
	}{
		"as the controls":                     {[]atRest{usual}, usual, ""},
		"the second reconcile mends it":       {[]atRest{usual}, mended, model.MissedWakeUp},
		"it had asked to run again":           {[]atRest{usual}, atRest{second: ready("True"), requeues: true}, ""},
		"a counter":                           {[]atRest{counts}, counts, ""},
		"another end, after a stale read":     {[]atRest{usual}, atRest{first: ready("False"), stale: true}, model.LastingDifference},
		"another end, with no stale read":     {[]atRest{usual}, atRest{first: ready("False")}, ""},
		"an end in which the controls differ": {[]atRest{usual, {first: ready("Unknown")}}, atRest{first: ready("True"), stale: true}, ""},
		"no end":                              {[]atRest{usual}, atRest{first: ready("True"), endless: true}, model.Restless},
		"no end in the controls either":       {[]atRest{{endless: true}}, atRest{first: ready("True"), endless: true}, ""},
	} {
		var s Spec
		for _, control := range c.controls {
			s = s.Add(Question{Purpose: Control}, control.outcome())
		}
		s = s.Add(Question{Purpose: Look, Trial: model.Trial{Plan: model.Plan{{}}}}, c.held.outcome())
		if f := s.Latest().Failure; (f == nil) != (c.want == "") || f != nil && f.AtRest != c.want {
			t.Errorf("%s: got %+v", name, f)
		}
		if len(Judge(s).Findings) > 0 {
			t.Errorf("%s: one trial has made a finding, or a remark", name)
		}
	}
}
