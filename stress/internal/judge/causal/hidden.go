package causal

import (
	"slices"
	"strconv"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// A wait can make a spec pass by hiding a controller bug. This file detects two such bugs in a trace.

// Overwrite returns a controller's change that overwrote a field set by the test, based on a read older than the test's write.
func Overwrite(trace model.Trace, before time.Duration) model.Event {
	for _, ours := range trace {
		if ours.Type != model.Changed || ours.Actor != model.ActorTest {
			continue
		}
		for _, theirs := range trace {
			if !isControllersChange(theirs) || !theirs.SameObject(ours) || theirs.At > before || !isOlder(ours, theirs) {
				continue
			}
			both := slices.DeleteFunc(slices.Clone(theirs.Changes), func(c model.Change) bool { return c.Path == "" || !sets(ours, c.Path) })
			if read := lastRead(trace, theirs); len(both) > 0 && read.Version != "" && isOlder(read, ours) {
				theirs.Changes = both
				return theirs
			}
		}
	}
	return model.Event{}
}

func sets(change model.Event, path string) bool {
	return slices.ContainsFunc(change.Changes, func(c model.Change) bool { return c.Path == path })
}

// isOlder compares two resource versions of one object.
func isOlder(a, b model.Event) bool {
	first, _ := strconv.ParseInt(a.Version, 10, 64) // a missing version parses as 0, the oldest
	second, _ := strconv.ParseInt(b.Version, 10, 64)
	return first < second
}

// lastRead returns the last read of the changed object in the same reconcile.
func lastRead(trace model.Trace, change model.Event) (read model.Event) {
	for _, e := range trace {
		if e.IsHit() && e.Verb == "get" && e.Reconcile == change.Reconcile && e.SameObject(change) && e.At < change.At {
			read = e
		}
	}
	return read
}

// OnlyUndone examines a run in which a remedy holds the test at a step. If the objects that the test
// then reads change during the hold only by controllers undoing their own unprompted addition, it
// returns that addition. The spec may be meant to assert that the addition never happens.
func OnlyUndone(trace model.Trace, held, failing model.Step) (added model.Event) {
	hold, _ := first(trace, func(e model.Event) bool { return e.Type == model.Held && held.Point().Matches(e.Point) })
	reads, lastWrite := readsUpTo(trace, hold, failing)
	for _, e := range trace {
		wasRead := slices.ContainsFunc(reads, func(read model.Event) bool { return touches(read, e) })
		if e.Type != model.Changed || e.At < hold.At || e.At > hold.End() || !wasRead {
			continue
		}
		for _, c := range e.Changes {
			addition, wasAdded := first(trace, func(o model.Event) bool {
				return isControllersChange(o) && o.SameObject(e) && lastWrite < o.At && o.At < hold.At && sets(o, c.Path)
			})
			if !wasAdded || c.Value != "" && c.Value != model.Gone {
				return model.Event{}
			}
			added = addition
			added.Changes = slices.DeleteFunc(slices.Clone(addition.Changes), func(other model.Change) bool { return other.Path != c.Path })
		}
	}
	return added
}

// readsUpTo returns the test's reads from the end of the hold through step last, and when it sent its last write up to there.
func readsUpTo(trace model.Trace, hold model.Event, last model.Step) (reads []model.Event, lastWrite time.Duration) {
	inLast := false
	for _, e := range trace {
		switch {
		case e.IsStep() && inLast:
			return reads, lastWrite
		case e.IsStep():
			inLast = last.Point().Matches(e.Point)
		case e.Type != model.Passed || e.Kind != model.KindTest:
		case e.IsWrite():
			lastWrite = e.Sent()
		case e.At > hold.End():
			reads = append(reads, e)
		}
	}
	return reads, lastWrite
}
