package causal

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Relevance is the data from a failing run that is used to rank postconditions.
type Relevance struct {
	// Reads holds the reads and writes of the test and the controllers, from the step under study to the failure.
	Reads model.Trace
	// Source and Message are those of the assertion that failed, in lower case.
	Source, Message string
	// Late lists the actors that the plan delays.
	Late []string
}

// RelevanceOf computes the Relevance of a failing run, starting at time from.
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
	// If the test wrote in between, the assertion is about that write's outcome and says nothing of its preconditions.
	if !wrote {
		r.Source, r.Message = strings.ToLower(failure.Statement), strings.ToLower(failure.Says)
	}
	return r
}

var pathWord = regexp.MustCompile(`[^.\[\]]+`)

// commonWords occur in the paths and values of most postconditions, so finding one in an assertion means nothing.
var commonWords = []string{"status", "spec", "data", "metadata", "conditions", "true", "false", "name", "type", "there", "gone"}

// mentions ranks a postcondition by what the assertion says of it: 0 if its source has the field's own name, 1 if its
// source or message has the value or any word of the path, which may be a coincidence, and otherwise 2.
func (r Relevance) mentions(f model.Postcondition) int {
	const shortestWord = 4 // shorter words match inside other words
	isCommon := func(word string) bool { return slices.Contains(commonWords, word) }
	isIn := func(text string) func(string) bool {
		return func(word string) bool {
			return len(word) >= shortestWord && !isCommon(word) && strings.Contains(text, word)
		}
	}
	words := slices.DeleteFunc(pathWord.FindAllString(strings.ToLower(f.Path), -1), isCommon)
	switch {
	case len(words) > 0 && isIn(r.Source)(words[len(words)-1]):
		return 0
	case slices.ContainsFunc(append(words, strings.ToLower(f.Value)), isIn(r.Source+" "+r.Message)):
		return 1
	}
	return 2
}

// isRead reports whether Reads covers the changed object. It also matches by ordinal, since names may be generated.
func (r Relevance) isRead(change model.Event) bool {
	return slices.ContainsFunc(r.Reads, func(e model.Event) bool {
		return e.GroupResource() == change.GroupResource() && (e.Verb == "list" || e.Name == change.Name || e.Ordinal > 0 && e.Ordinal == change.Ordinal)
	})
}

// candidate is a postcondition together with the write that made it true.
type candidate struct {
	model.Postcondition
	write model.Event
}

// PostconditionsWhileDraining returns the postconditions that became and stayed true while the test was held at
// step: one per write, most relevant to the failure first. A name that the run other lacks is taken to be generated.
func PostconditionsWhileDraining(trace model.Trace, step model.Step, other model.Trace, r Relevance) (postconditions []model.Postcondition) {
	all := candidatesAt(trace, step, other)
	rank := func(c candidate) []int {
		ownObject := slices.ContainsFunc(trace, func(e model.Event) bool { return e.Actor == model.ActorTest && e.Wrote() && e.SameObject(c.write) })
		return []int{unless(r.isRead(c.write)), r.mentions(c.Postcondition), unless(c.Cached || slices.Contains(r.Late, c.write.Actor)), Rank(c.Change), unless(ownObject)}
	}
	// Break ties in favor of the later write, which implies more progress.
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
		// An object left by an earlier spec has no ordinal, and matters only if this spec uses it.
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

// reachesTestsCache reports whether a change reaches a cache during the hold, and the test then makes a cached read of it.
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

// unless converts a condition to a sort key that puts true first.
func unless(yes bool) int {
	if yes {
		return 0
	}
	return 1
}

// Rank orders changes by how often maintainers wait for that kind of change. Lower is more common.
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

// LastToWrite returns the last step, earlier than before, in which the test wrote the postcondition's object.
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

// ObjectIn returns the postcondition's object as it appears in a trace.
func ObjectIn(trace model.Trace, f model.Postcondition) model.Object {
	met, ok := first(trace, func(e model.Event) bool {
		return e.GroupResource() == f.GroupResource() && (f.Ordinal > 0 && e.Ordinal == f.Ordinal || f.Ordinal == 0 && e.Name == f.Name)
	})
	if ok {
		return met.Object
	}
	return model.Object{Name: f.Name}
}
