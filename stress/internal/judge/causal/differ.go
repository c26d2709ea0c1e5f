package causal

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// Differences returns, for each write of the test and each of the actors, the actor's first passage that
// is on one side of the write in a failing run and on the other in a passing one. The two need not touch
// one object: a controller's memory can join any. The orders are as in the failing run, the latest write first.
func Differences(failing, passing model.Trace, actors []model.Site) (orders []Order) {
	inPassing := map[model.Site]int{}
	for i, e := range slices.Backward(passing) {
		if e.IsPassage() {
			inPassing[Name(e)] = i
		}
	}
	for w, write := range slices.Backward(failing) {
		passingWrite, wroteToo := inPassing[Name(write)]
		if write.Kind != model.KindTest || !write.Wrote() || !wroteToo {
			continue
		}
		left := slices.Clone(actors)
		for i, e := range failing {
			passingPlace, cameToo := inPassing[Name(e)]
			actor := slices.Index(left, ActorOf(e))
			// A write's own events come at about the time of its answer.
			echo := e.SameObject(write) && !e.IsCall()
			if e.Type != model.Passed || !cameToo || actor < 0 || echo || (i > w) == (passingPlace > passingWrite) {
				continue
			}
			left = slices.Delete(left, actor, actor+1)
			// A manager's runnables start at one moment, so one chance decides for them all.
			if e.Kind == model.KindStart {
				e = model.Event{Site: model.Site{Kind: e.Kind, Manager: e.Manager, Start: e.Start}}
			}
			o := Order{write, e}
			if i < w {
				o = o.Reversed()
			}
			if !slices.ContainsFunc(orders, o.isSame) {
				orders = append(orders, o)
			}
		}
	}
	// All that an actor does follows from its start, so the other differences may only be effects.
	ofStart := func(o Order) int { return unless(o.First.Kind == model.KindStart || o.Then.Kind == model.KindStart) }
	slices.SortStableFunc(orders, func(a, b Order) int { return ofStart(a) - ofStart(b) })
	return orders
}

func (o Order) isSame(other Order) bool {
	return Name(o.First) == Name(other.First) && Name(o.Then) == Name(other.Then)
}
