package causal

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Relevance is what a failing run shows of the facts that could matter to it.
type Relevance struct {
	// Reads is what the test and the controllers read or wrote from the step in question on.
	Reads model.Trace
	// Assertion is the source and the message of the assertion that failed.
	Assertion string
	// Late is the actors that the plan delays.
	Late []string
}

// RelevanceOf reads a failing run from a step on.
func RelevanceOf(trace model.Trace, from time.Duration, failure model.Failure) (r Relevance) {
	wrote := false
	for _, e := range trace {
		if e.Type == model.Held {
			r.Late = append(r.Late, e.Actor)
		}
		if (e.Type == model.Read || e.Type == model.Passed && e.IsCall()) && from <= e.At && e.Sent() <= failure.At {
			r.Reads = append(r.Reads, e)
			wrote = wrote || e.Kind == model.KindTest && e.IsWrite()
		}
	}
	// After a write, the assertion is about its outcome and not about what had to be true before it.
	if !wrote {
		r.Assertion = strings.ToLower(failure.Statement + " " + failure.Says)
	}
	return r
}

var pathWord = regexp.MustCompile(`[^.\[\]]+`)

// commonWords are in the paths and values of most facts, so an assertion that has them says nothing of any.
var commonWords = []string{"status", "spec", "data", "metadata", "conditions", "true", "false", "name", "type", "there", "gone"}

// isAsserted reports whether the assertion names the fact's field or value.
func (r Relevance) isAsserted(f model.Postcondition) bool {
	const shortestWord = 4 // a shorter one is found inside other words
	return slices.ContainsFunc(append(pathWord.FindAllString(f.Path, -1), f.Value), func(word string) bool {
		word = strings.ToLower(word)
		return len(word) >= shortestWord && !slices.Contains(commonWords, word) && strings.Contains(r.Assertion, word)
	})
}

// isRead goes by the order of the objects as well as by their names, which may be generated.
func (r Relevance) isRead(change model.Event) bool {
	return slices.ContainsFunc(r.Reads, func(e model.Event) bool {
		return e.GroupResource() == change.GroupResource() && (e.Verb == "list" || e.Name == change.Name || e.Ordinal > 0 && e.Ordinal == change.Ordinal)
	})
}

// candidate is a fact with the write that made it true.
type candidate struct {
	model.Postcondition
	write model.Event
}

// PostconditionsWhileDraining returns the facts that became true, and stayed so, while the test first stood at a step. It has one
// for each write, and those that bear on the failure come first. A name that another run lacks is generated.
func PostconditionsWhileDraining(trace model.Trace, step model.Step, other model.Trace, r Relevance) (postconditions []model.Postcondition) {
	all := candidatesAt(trace, step, other)
	rank := func(c candidate) []int {
		ownObject := slices.ContainsFunc(trace, func(e model.Event) bool { return e.Actor == model.ActorTest && e.Wrote() && e.SameObject(c.write) })
		return []int{unless(r.isRead(c.write)), unless(r.isAsserted(c.Postcondition)), unless(c.Cached || slices.Contains(r.Late, c.write.Actor)), Rank(c.Change), unless(ownObject)}
	}
	// Of two that are as good, the later stands for more.
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b candidate) int { return slices.Compare(rank(a), rank(b)) })
	seen := map[time.Duration]bool{}
	for _, c := range all {
		if !seen[c.write.At] {
			postconditions = append(postconditions, c.Postcondition)
		}
		seen[c.write.At] = true
	}
	return postconditions
}

func candidatesAt(trace model.Trace, step model.Step, other model.Trace) (all []candidate) {
	var hold model.Event
	for _, e := range trace {
		if e.Type == model.Held && step.Point().Matches(e.Point) {
			hold = e
		}
	}
	for _, e := range trace {
		// What an earlier spec has left has no ordinal, and matters only if this one uses it.
		used := func(o model.Event) bool { return o.Kind == model.KindTest && o.SameObject(e) }
		if e.Type != model.Changed || e.At > hold.End() || e.Ordinal == 0 && !slices.ContainsFunc(trace, used) {
			continue
		}
		cached := reachesTestsCache(trace, e, hold)
		for _, change := range e.Changes {
			f := postconditionOf(e, change, trace, other)
			f.Cached = cached
			all = slices.DeleteFunc(all, func(earlier candidate) bool {
				return objectOf(earlier.Postcondition) == objectOf(f) && (earlier.Path == f.Path || f.Value == model.Gone)
			})
			if cached || e.At > hold.At && e.Actor != model.ActorTest {
				all = append(all, candidate{f, e})
			}
		}
	}
	return all
}

// reachesTestsCache reports whether a change arrives in a cache during a hold, and the test then reads the object from one.
func reachesTestsCache(trace model.Trace, change, hold model.Event) bool {
	arrives := func(e model.Event) bool {
		sameWrite := e.Version == change.Version || e.Verb == "delete" && change.Changes[0].Value == model.Gone
		return e.Type == model.Passed && e.Kind == model.KindWatch && e.SameObject(change) && sameWrite && hold.At < e.At && e.At <= hold.End()
	}
	reads := func(e model.Event) bool {
		return e.Type == model.Passed && e.Kind == model.KindTest && isCachedRead(e) && e.At >= hold.End() && touches(e, change)
	}
	return slices.ContainsFunc(trace, arrives) && slices.ContainsFunc(trace, reads)
}

func postconditionOf(e model.Event, change model.Change, trace, other model.Trace) model.Postcondition {
	f := model.Postcondition{Group: e.Group, Resource: e.Resource, Kind: e.ObjectKind, Name: e.Name, Change: change}
	named := func(o model.Event) bool { return o.Name == e.Name && o.GroupResource() == e.GroupResource() }
	inAnotherCluster := func(o model.Event) bool { return o.Type == model.Changed && named(o) && o.Cluster != e.Cluster }
	if !slices.ContainsFunc(other, named) || slices.ContainsFunc(trace, inAnotherCluster) {
		f.Ordinal = e.Ordinal
	}
	return f
}

func objectOf(f model.Postcondition) model.Postcondition {
	return model.Postcondition{Group: f.Group, Resource: f.Resource, Name: f.Name, Ordinal: f.Ordinal}
}

func unless(yes bool) int {
	if yes {
		return 0
	}
	return 1
}

// Rank is lower for what maintainers wait for more often.
func Rank(c model.Change) int {
	return slices.Index([]bool{
		c.Condition() != "" && c.Value == "True",
		c.Path == "" || c.Finalizer() != "" && c.Value != "",
		c.Condition() != "",
		strings.HasPrefix(c.Path, "status.") && !strings.HasPrefix(c.Path, "status.conditions[") && c.Value != "",
		strings.HasSuffix(c.Path, ".observedGeneration"),
		c.Value != "" && !strings.HasSuffix(c.Path, ".message") && !strings.HasSuffix(c.Path, "Time") && !strings.HasSuffix(c.Path, "].type"),
		true,
	}, true)
}

// LastToWrite returns the last step before another in which the test wrote the object of a fact.
func LastToWrite(trace model.Trace, f model.Postcondition, before model.Step) (writer model.Step) {
	var current model.Step
	for _, e := range trace {
		switch {
		case e.IsHit() && before.Point().At("").Matches(e.Point):
			return writer
		case e.IsStep():
			current = model.StepOf(e)
		case e.Kind == model.KindTest && e.Wrote() && e.Name == f.Name && e.GroupResource() == f.GroupResource():
			writer = current
		}
	}
	return writer
}

// ObjectIn returns the object of a fact as a trace has it.
func ObjectIn(trace model.Trace, f model.Postcondition) model.Object {
	met, ok := first(trace, func(e model.Event) bool {
		return e.GroupResource() == f.GroupResource() && (f.Ordinal > 0 && e.Ordinal == f.Ordinal || f.Ordinal == 0 && e.Name == f.Name)
	})
	if ok {
		return met.Object
	}
	return model.Object{Name: f.Name}
}
