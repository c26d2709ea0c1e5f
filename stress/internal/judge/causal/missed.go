package causal

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// MissedChange is what a controller overlooked. A field is zero where the trace does not show it.
type MissedChange struct {
	// Reconcile is the one that went wrong, and Read its read of something that was or became out of date.
	Reconcile, Read model.Event
	// Change is the change that it did not see.
	Change model.Event
	// Corrected is what the second reconcile changed.
	Corrected model.Event
	// Late is another controller's handler of Truth, which came only after the controller had acted.
	Late model.Event
	// Acted is set if the reconcile wrote after a Read that was stale.
	Acted bool
}

// StaleRead returns the last cached read before a time that missed a change whose event was being held. One
// that its reconcile acted on goes before any other.
func StaleRead(trace model.Trace, before time.Duration) MissedChange {
	return staleRead(trace, func(read model.Event) bool { return read.At <= before })
}

// StaleReads returns the last stale read of each line of the controllers before a time, the latest first.
func StaleReads(trace model.Trace, before time.Duration) (all []MissedChange) {
	for _, read := range slices.Backward(trace) {
		known := func(l MissedChange) bool { return l.Read.Uncounted() == read.Uncounted() && l.Read.Line == read.Line }
		if read.Type != model.Read || read.At > before || slices.ContainsFunc(all, known) {
			continue
		}
		if truth, stale := missedBy(trace, read); stale {
			all = append(all, MissedChange{Reconcile: reconcileOf(trace, read), Read: read, Change: latestChange(trace, truth, read.At)})
		}
	}
	return all
}

// StaleReadBy is StaleRead among the reads of those actors.
func StaleReadBy(trace model.Trace, before time.Duration, actors []string) MissedChange {
	return staleRead(trace, func(read model.Event) bool { return read.At <= before && slices.Contains(actors, read.Actor) })
}

// StaleReadFrom is for a step at which settling rescues the spec, so that what decides comes afterwards. It returns
// the first stale read from there on, and the latest change that this missed.
func StaleReadFrom(trace model.Trace, step model.Step, before time.Duration) MissedChange {
	from := arrivalAt(trace, step)
	for _, read := range trace {
		if read.Type != model.Read || read.At < from || read.At > before {
			continue
		}
		if truth, stale := missedBy(trace, read); stale {
			return MissedChange{Reconcile: reconcileOf(trace, read), Read: read, Change: latestChange(trace, truth, read.At)}
		}
	}
	return MissedChange{}
}

func arrivalAt(trace model.Trace, step model.Step) time.Duration {
	arrival, _ := first(trace, func(e model.Event) bool { return e.IsHit() && step.Point().At("").Matches(e.Point) })
	return arrival.Sent()
}

// latestChange returns the last change to the same object before a time.
func latestChange(trace model.Trace, change model.Event, before time.Duration) model.Event {
	for _, e := range trace {
		if e.Type == model.Changed && e.SameObject(change) && change.At < e.At && e.At < before {
			change = e
		}
	}
	return change
}

func staleRead(trace model.Trace, counts func(read model.Event) bool) (missedChange MissedChange) {
	for _, read := range trace {
		if read.Type != model.Read || !counts(read) {
			continue
		}
		truth, stale := missedBy(trace, read)
		_, wrote := writeAfter(trace, read)
		if stale && (wrote || !missedChange.Acted) {
			missedChange = MissedChange{Reconcile: reconcileOf(trace, read), Read: read, Change: truth, Acted: wrote}
		}
	}
	return missedChange
}

// missedBy returns a change that a read lacked, since its event was being held or came behind one that was.
func missedBy(trace model.Trace, read model.Event) (change model.Event, missed bool) {
	for _, held := range trace {
		if held.Type != model.Held || held.Kind != model.KindWatch || read.At < held.At || held.End() <= read.At {
			continue
		}
		if touches(held, read) {
			return changeBehind(trace, held), true
		}
		if change, missed = first(trace, func(e model.Event) bool {
			return e.Type == model.Changed && held.At < e.At && e.At < read.At && e.GroupResource() == held.GroupResource() && touches(e, read)
		}); missed {
			return change, true
		}
	}
	return change, false
}

// LateHandler is for a step at which the test goes on while a controller has not yet been handed its last change.
// It returns the first read of that object by another controller, which then acted on what the first did not know.
func LateHandler(trace model.Trace, step model.Step) (missedChange MissedChange) {
	at := arrivalAt(trace, step)
	for _, change := range slices.Backward(trace) {
		if change.Type != model.Changed || change.At > at {
			continue
		}
		late, isLate := first(trace, func(e model.Event) bool {
			return e.Type == model.Passed && e.Kind == model.KindHandler && e.SameObject(change) && e.Version == change.Version && wasHeldAt(trace, e.Actor, at)
		})
		read, wasRead := first(trace, func(e model.Event) bool {
			return e.Type == model.Read && e.SameObject(change) && e.Actor != late.Actor && at < e.At && e.At < late.At
		})
		if isLate && wasRead {
			return MissedChange{Reconcile: reconcileOf(trace, read), Read: read, Change: change, Late: late}
		}
	}
	return missedChange
}

func wasHeldAt(trace model.Trace, actor string, at time.Duration) bool {
	return slices.ContainsFunc(trace, func(e model.Event) bool { return e.Type == model.Held && e.Actor == actor && e.End() > at })
}

// MissedWakeUp reads a trace with a second reconcile. It returns the controller that had work left, and what that one
// read differently than the time before. Others may only have been about to run, so it goes by what the test reads.
func MissedWakeUp(trace model.Trace) (missedChange MissedChange) {
	again, made := first(trace, func(e model.Event) bool { return e.Type == model.Resynced })
	var best []int
	for _, second := range trace {
		if !made || second.At < again.At || second.Type != model.Passed || second.Kind != model.KindReconcile {
			continue
		}
		found := MissedChangeOf(trace, second.Reconcile)
		_, matters := first(trace, func(e model.Event) bool {
			return e.Kind == model.KindTest && e.At > again.At && touches(e, found.Corrected)
		})
		rank := []int{unless(matters), unless(found.Corrected.Type != ""), unless(found.Read.Type != "")}
		if best == nil || slices.Compare(rank, best) < 0 {
			missedChange, best = found, rank
		} else if slices.Equal(rank, best) && found.Corrected.Type == "" && second.Actor != missedChange.Reconcile.Actor {
			missedChange = MissedChange{} // the state is in memory, and nothing shows whose it is
		}
	}
	if missedChange.Corrected.Type == "" && missedChange.Read.Type == "" {
		return MissedChange{}
	}
	return missedChange
}

// MissedChangeOf returns what one of the second reconciles made up for.
func MissedChangeOf(trace model.Trace, reconcile int) (missedChange MissedChange) {
	again, _ := first(trace, func(e model.Event) bool { return e.Type == model.Resynced })
	missedChange.Reconcile = reconcileOf(trace, model.Event{Reconcile: reconcile})
	if write, wrote := first(trace, func(e model.Event) bool { return e.Reconcile == reconcile && e.Wrote() && !Incidental(e) }); wrote {
		missedChange.Corrected = ChangeBy(trace, write)
	}
	previous := previousOf(trace, missedChange.Reconcile, again.At)
	missedChange.Read, missedChange.Change = outdatedRead(trace, previous, again.At)
	// A change by an actor that was on time may have had no part in it.
	if late, read := lateSince(trace, previous, reconcile); late.Type != "" && (missedChange.Read.Type == "" || !wasHeldAt(trace, missedChange.Change.Actor, previous.At)) {
		missedChange.Read, missedChange.Change, missedChange.Late = read, changeBehind(trace, late), late
	}
	return missedChange
}

// lateSince returns another controller's handler that was held until after one reconcile, and a later one's read of that object.
// Controllers that share state in memory depend on each other so.
func lateSince(trace model.Trace, earlier model.Event, later int) (handler, read model.Event) {
	for _, e := range trace {
		if e.Type != model.Passed || e.Kind != model.KindHandler || e.At < earlier.At || e.Actor == earlier.Actor || !wasHeldAt(trace, e.Actor, earlier.At) {
			continue
		}
		if read, ok := first(trace, func(r model.Event) bool { return r.Type == model.Read && r.Reconcile == later && r.SameObject(e) }); ok && earlier.Type != "" {
			return e, read
		}
	}
	return handler, read
}

// outdatedRead returns a read of a reconcile, and a change that has reached its cache between then and a time.
// The controller's own changes do not count.
func outdatedRead(trace model.Trace, reconcile model.Event, before time.Duration) (read, truth model.Event) {
	for _, read := range trace {
		if read.Type != model.Read || read.Reconcile != reconcile.Reconcile || reconcile.Type == "" {
			continue
		}
		event, changed := first(trace, func(e model.Event) bool {
			later := e.Type == model.Passed && e.Kind == model.KindWatch && read.At < e.At && e.At < before
			return later && touches(e, read) && changeBehind(trace, e).Actor != read.Actor
		})
		if changed {
			return read, changeBehind(trace, event)
		}
	}
	return model.Event{}, model.Event{}
}

// previousOf returns the last reconcile of the same controller and object before a time.
func previousOf(trace model.Trace, reconcile model.Event, before time.Duration) (previous model.Event) {
	for _, e := range trace {
		if e.Type == model.Passed && e.At < before && isLike(e, reconcile) {
			previous = e
		}
	}
	return previous
}

// isLike reports whether an event is about a reconcile of the same controller and object.
func isLike(e, reconcile model.Event) bool {
	return e.Uncounted() == reconcile.Uncounted() && e.Name == reconcile.Name && e.Namespace == reconcile.Namespace
}

// changeBehind returns the change that a watch event tells of or, if that is not in the trace, the event.
func changeBehind(trace model.Trace, event model.Event) model.Event {
	if change, ok := first(trace, func(e model.Event) bool {
		return e.Type == model.Changed && e.SameObject(event) && e.Version == event.Version
	}); ok {
		return change
	}
	return event
}

// ChangeBy does not go by the version, since the write that removes a last finalizer is answered with an earlier one.
func ChangeBy(trace model.Trace, write model.Event) model.Event {
	if change, ok := first(trace, func(e model.Event) bool {
		byOthers := e.Actor != "" && e.Reconcile != write.Reconcile
		return e.Type == model.Changed && e.SameObject(write) && write.Sent() <= e.At && e.At <= write.At && !byOthers
	}); ok {
		return change
	}
	return write
}

func reconcileOf(trace model.Trace, hit model.Event) model.Event {
	begin, _ := first(trace, func(e model.Event) bool { return e.Reconcile > 0 && e.Reconcile == hit.Reconcile })
	return begin
}
