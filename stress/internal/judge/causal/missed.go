package causal

import (
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// MissedChange describes a change that a controller missed. A field is zero if the trace does not show it.
type MissedChange struct {
	// Reconcile is the reconcile that went wrong, and Read is its read of an object that was or became stale.
	Reconcile, Read model.Event
	// Change is the change that the controller did not see.
	Change model.Event
	// Corrected is the change made by the resync.
	Corrected model.Event
	// Late is another controller's handler call for Change, which ran only after this controller had acted.
	Late model.Event
	// Acted is set if the reconcile wrote after its stale read.
	Acted bool
}

// StaleRead returns the last cached read, up to before, that missed a change because a watch event was held.
// It prefers a read that its reconcile followed with a write.
func StaleRead(trace model.Trace, before time.Duration) MissedChange {
	return staleRead(trace, func(read model.Event) bool { return read.At <= before })
}

// StaleReads returns the last stale read at each controller source line, up to before, latest first.
func StaleReads(trace model.Trace, before time.Duration) (all []MissedChange) {
	for _, m := range slices.Backward(staleReads(trace, func(read model.Event) bool { return read.At <= before })) {
		known := func(l MissedChange) bool {
			return l.Read.Uncounted() == m.Read.Uncounted() && l.Read.Line == m.Read.Line
		}
		if !slices.ContainsFunc(all, known) {
			all = append(all, m.withLatestChange(trace))
		}
	}
	return all
}

// StaleReadBy is StaleRead restricted to the given actors.
func StaleReadBy(trace model.Trace, before time.Duration, actors []string) MissedChange {
	return staleRead(trace, func(read model.Event) bool { return read.At <= before && slices.Contains(actors, read.Actor) })
}

// StaleReadFrom returns the first stale read from step on, and the latest change that it missed.
// It is for a step at which draining rescues the spec, which means that the deciding read comes later.
func StaleReadFrom(trace model.Trace, step model.Step, before time.Duration) MissedChange {
	from := arrivalAt(trace, step)
	if all := staleReads(trace, func(read model.Event) bool { return from <= read.At && read.At <= before }); len(all) > 0 {
		return all[0].withLatestChange(trace)
	}
	return MissedChange{}
}

func arrivalAt(trace model.Trace, step model.Step) time.Duration {
	arrival, _ := first(trace, func(e model.Event) bool { return e.IsHit() && step.Point().At("").Matches(e.Point) })
	return arrival.Sent()
}

// withLatestChange adds the read's reconcile, and replaces the change with the last one to its object before the read.
func (m MissedChange) withLatestChange(trace model.Trace) MissedChange {
	for _, e := range trace {
		if e.Type == model.Changed && e.SameObject(m.Change) && m.Change.At < e.At && e.At < m.Read.At {
			m.Change = e
		}
	}
	m.Reconcile = reconcileOf(trace, m.Read)
	return m
}

func staleRead(trace model.Trace, counts func(read model.Event) bool) MissedChange {
	all := staleReads(trace, counts)
	if len(all) == 0 {
		return MissedChange{}
	}
	chosen := all[len(all)-1]
	for _, m := range slices.Backward(all) {
		if _, m.Acted = writeAfter(trace, m.Read); m.Acted {
			chosen = m
			break
		}
	}
	chosen.Reconcile = reconcileOf(trace, chosen.Read)
	return chosen
}

// staleReads returns the cached reads that count and have missed a change, in order, each with that change.
func staleReads(trace model.Trace, counts func(read model.Event) bool) (all []MissedChange) {
	// A controller that polls makes thousands of reads, so each is compared only with the few events that can matter.
	relevant := slices.DeleteFunc(slices.Clone(trace), func(e model.Event) bool {
		return e.Type != model.Changed && (e.Type != model.Held || e.Kind != model.KindWatch)
	})
	for _, read := range trace {
		if read.Type != model.Read || !counts(read) {
			continue
		}
		if change, missed := missedBy(relevant, read); missed {
			all = append(all, MissedChange{Read: read, Change: change})
		}
	}
	return all
}

// missedBy returns a change that a read missed because its watch event was held, or was queued behind a held one.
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

// LateHandler finds a change whose handler in one controller was still held when the test reached step.
// It returns another controller's first read of that object in the gap, when the first controller did not yet know of the change.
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

// MissedWakeUp examines a trace with a resync. It returns the controller that had work left, and the read whose result had
// changed. Other controllers may just have been about to run, so it prefers corrections to objects that the test reads.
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
			missedChange = MissedChange{} // the state is in memory, and the trace does not show which controller owns it
		}
	}
	if missedChange.Corrected.Type == "" && missedChange.Read.Type == "" {
		return MissedChange{}
	}
	return missedChange
}

// MissedChangeOf returns the missed change that the given reconcile of the resync made up for.
func MissedChangeOf(trace model.Trace, reconcile int) (missedChange MissedChange) {
	again, _ := first(trace, func(e model.Event) bool { return e.Type == model.Resynced })
	missedChange.Reconcile = reconcileOf(trace, model.Event{Reconcile: reconcile})
	if write, wrote := first(trace, func(e model.Event) bool { return e.Reconcile == reconcile && e.Wrote() && !Incidental(e) }); wrote {
		missedChange.Corrected = ChangeBy(trace, write)
	}
	previous := previousOf(trace, missedChange.Reconcile, again.At)
	missedChange.Read, missedChange.Change = outdatedRead(trace, previous, again.At)
	// Prefer a held handler: a change by an actor that was not delayed may be unrelated.
	if late, read := lateSince(trace, previous, reconcile); late.Type != "" && (missedChange.Read.Type == "" || !wasHeldAt(trace, missedChange.Change.Actor, previous.At)) {
		missedChange.Read, missedChange.Change, missedChange.Late = read, changeBehind(trace, late), late
	}
	return missedChange
}

// lateSince returns another controller's handler call that was held until after reconcile earlier, and reconcile
// later's read of that object. Controllers that share in-memory state depend on each other in this way.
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

// outdatedRead returns one of a reconcile's reads, and a change to that object that reached the cache
// between the read and before. The controller's own changes are ignored.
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

// previousOf returns the last reconcile of the same controller and object before the given time.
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

// changeBehind returns the change that a watch event reports, or the event itself if the trace lacks that change.
func changeBehind(trace model.Trace, event model.Event) model.Event {
	if change, ok := first(trace, func(e model.Event) bool {
		return e.Type == model.Changed && e.SameObject(event) && e.Version == event.Version
	}); ok {
		return change
	}
	return event
}

// ChangeBy returns the change made by a write.
// It matches by time, because the response to a write that removes the last finalizer carries an older resource version.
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
