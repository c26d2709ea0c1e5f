package judge

import (
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// atRest describes a trial in which controller "c" reconciles an item, and reconciles it again in the final resync.
type atRest struct {
	// first and second are what the two reconciles change.
	first, second            []model.Change
	stale, requeues, endless bool
	// delayed is the delay of a reconcile that a handler has queued.
	delayed time.Duration
	// bystander attributes the reads to another controller, which writes nothing.
	bystander bool
	// leaves, if set, lists the owners of an object created after the first reconcile. The owner "Thing/old" is gone.
	leaves string
}

func (a atRest) outcome() model.Outcome {
	item, things := model.Object{Name: "item"}, model.Point{Actor: "c", Resource: "things"}
	var trace model.Trace
	add := func(wanted bool, e model.Event) {
		if e.At, e.Object = time.Duration(len(trace)+1), item; wanted {
			trace = append(trace, e)
		}
	}
	reader := map[bool]string{false: "c", true: "other"}[a.bystander]
	reconcile := func(n int, changes []model.Change) {
		add(true, model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindReconcile, Actor: "c"}, Reconcile: n})
		add(true, model.Event{Type: model.Read, Point: model.Point{Kind: model.KindRead, Actor: reader, Verb: "get", Resource: "things"}, Reconcile: n})
		add(changes != nil, model.Event{Type: model.Changed, Point: things, Changes: changes, Reconcile: n})
		add(changes != nil, model.Event{Type: model.Passed, Point: model.Point{Kind: model.KindRequest, Actor: "c", Verb: "update", Resource: "things"}, Code: 200, Reconcile: n})
	}
	add(true, model.Event{Type: model.Changed, Point: things, Changes: []model.Change{{Value: model.There}}})
	add(a.stale, model.Event{Type: model.Held, Point: model.Point{Kind: model.KindWatch, Resource: "things"}, Took: 5})
	reconcile(1, a.first)
	trace = append(trace, model.Event{Type: model.Changed, Point: things, Object: model.Object{ObjectKind: "Thing", Name: "old"}, Changes: []model.Change{{Value: model.Gone}}})
	if a.leaves != "" {
		trace = append(trace, model.Event{Type: model.Changed, Point: things, Object: model.Object{ObjectKind: "Thing", Name: "left"}, Changes: []model.Change{{Value: model.There}}, Text: a.leaves})
	}
	add(a.requeues, model.Event{Type: model.Requeued, Reconcile: 1, Took: time.Second})
	add(a.delayed > 0, model.Event{Type: model.Requeued, Point: model.Point{Kind: model.KindReconcile, Actor: "c"}, Took: a.delayed})
	add(a.endless, model.Event{Type: model.Quiesced, Ended: model.HitLimit})
	add(true, model.Event{Type: model.Quiesced, Ended: model.Reached})
	reconcile(2, a.second)
	add(true, model.Event{Type: model.Quiesced, Ended: model.Reached})
	return model.Outcome{Trace: trace}
}

func TestWhatIsAFailureAtRest(t *testing.T) {
	ready := func(status string) []model.Change {
		return []model.Change{{Path: "status.conditions[Ready].status", Value: status}}
	}
	entry := func(name string) []model.Change {
		return []model.Change{{Path: "status.runs[" + name + "].name", Value: name}}
	}
	usual, mended, counts := atRest{first: ready("True")}, atRest{first: ready("False"), second: ready("True")}, atRest{second: []model.Change{{Path: "status.passes", Value: "2"}}}
	for name, c := range map[string]struct {
		controls []atRest
		held     atRest
		want     model.NonConvergence
	}{
		"as the controls":                       {[]atRest{usual}, usual, ""},
		"the second reconcile mends it":         {[]atRest{usual}, mended, model.MissedWakeUp},
		"it had asked to run again":             {[]atRest{usual}, atRest{second: ready("True"), requeues: true}, ""},
		"an entry with a generated name":        {[]atRest{{second: entry("a")}}, atRest{second: entry("b")}, ""},
		"a counter":                             {[]atRest{counts}, counts, ""},
		"another end, after a stale read":       {[]atRest{usual}, atRest{first: ready("False"), stale: true}, model.LastingDifference},
		"another end, and another's stale read": {[]atRest{usual}, atRest{first: ready("False"), stale: true, bystander: true}, ""},
		"another end, and it will run again":    {[]atRest{usual}, atRest{first: ready("False"), stale: true, requeues: true}, ""},
		"another end, and a handler's delay":    {[]atRest{usual}, atRest{first: ready("False"), stale: true, delayed: time.Minute}, ""},
		"another end, after a handler's delay":  {[]atRest{usual}, atRest{first: ready("False"), stale: true, delayed: 1}, model.LastingDifference},
		"a false condition in place of none":    {[]atRest{{}}, atRest{first: ready("False"), stale: true}, ""},
		"an object too many":                    {[]atRest{usual}, atRest{first: ready("True"), stale: true, leaves: "Thing/old Thing/new"}, model.LastingDifference},
		"an object for the garbage collector":   {[]atRest{usual}, atRest{first: ready("True"), stale: true, leaves: "Thing/old"}, ""},
		"another end, with no stale read":       {[]atRest{usual}, atRest{first: ready("False")}, ""},
		"an end in which the controls differ":   {[]atRest{usual, {first: ready("Unknown")}}, atRest{first: ready("True"), stale: true}, ""},
		"no end":                                {[]atRest{usual}, atRest{first: ready("True"), endless: true}, model.NeverIdle},
		"no end in the controls either":         {[]atRest{{endless: true}}, atRest{first: ready("True"), endless: true}, ""},
	} {
		var s Evidence
		for _, control := range c.controls {
			s = s.Add(Query{Purpose: Control}, control.outcome())
		}
		s = s.Add(Query{Purpose: Explore, Trial: model.Trial{Plan: model.Plan{{}}}}, c.held.outcome())
		if f := s.Latest().Failure; (f == nil) != (c.want == "") || f != nil && f.NonConvergence != c.want {
			t.Errorf("%s: got %+v", name, f)
		}
		if len(Judge(s).Findings) > 0 {
			t.Errorf("%s: one trial has made a finding, or a remark", name)
		}
	}
}
