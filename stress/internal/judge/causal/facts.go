package causal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// FactsWhileSettling returns the facts that became true, and stayed so, while the test first stood at a step.
// Those that a maintainer would rather wait for come first. A name that another run lacks is generated.
func FactsWhileSettling(trace model.Trace, step model.Step, other model.Trace) (facts []model.Fact) {
	var hold model.Event
	for _, e := range trace {
		if e.Type == model.Held && step.Site().Matches(e.Site) {
			hold = e
		}
	}
	made := map[model.Fact]bool{}
	for _, e := range trace {
		// What an earlier spec has left has no ordinal, and matters only if this one uses it.
		used := func(o model.Event) bool { return o.Kind == model.KindTest && o.SameObject(e) }
		if e.Type != model.Changed || e.At > hold.End() || e.Ordinal == 0 && !slices.ContainsFunc(trace, used) {
			continue
		}
		for _, change := range e.Changes {
			f := factOf(e, change, trace, other)
			made[objectOf(f)] = made[objectOf(f)] || e.Actor == model.ActorTest
			facts = slices.DeleteFunc(facts, func(earlier model.Fact) bool {
				return objectOf(earlier) == objectOf(f) && (earlier.Path == f.Path || f.Value == model.Gone)
			})
			if e.At > hold.At && e.Actor != model.ActorTest {
				facts = append(facts, f)
			}
		}
	}
	// Of two that are as good, the later stands for more.
	slices.Reverse(facts)
	slices.SortStableFunc(facts, func(a, b model.Fact) int {
		return cmp.Or(Rank(a.Change)-Rank(b.Change), unless(made[objectOf(a)])-unless(made[objectOf(b)]))
	})
	return facts
}

func factOf(e model.Event, change model.Change, trace, other model.Trace) model.Fact {
	f := model.Fact{Group: e.Group, Resource: e.Resource, Kind: e.ObjectKind, Name: e.Name, Change: change}
	named := func(o model.Event) bool { return o.Name == e.Name && o.GroupResource() == e.GroupResource() }
	inAnotherCluster := func(o model.Event) bool { return o.Type == model.Changed && named(o) && o.Cluster != e.Cluster }
	if !slices.ContainsFunc(other, named) || slices.ContainsFunc(trace, inAnotherCluster) {
		f.Ordinal = e.Ordinal
	}
	return f
}

func objectOf(f model.Fact) model.Fact {
	return model.Fact{Group: f.Group, Resource: f.Resource, Name: f.Name, Ordinal: f.Ordinal}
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
		c.Value != "" && !strings.HasSuffix(c.Path, ".message") && !strings.HasSuffix(c.Path, "].type"),
		true,
	}, true)
}

// LastToWrite returns the last step before another in which the test wrote the object of a fact.
func LastToWrite(trace model.Trace, f model.Fact, before model.Step) (writer model.Step) {
	var current model.Step
	for _, e := range trace {
		switch {
		case e.IsStep() && model.StepOf(e) == before:
			return writer
		case e.IsStep():
			current = model.StepOf(e)
		case e.Kind == model.KindTest && e.Wrote() && e.Name == f.Name && e.GroupResource() == f.GroupResource():
			writer = current
		}
	}
	return writer
}

// NameIn returns the name that the object of a fact has in a trace.
func NameIn(trace model.Trace, f model.Fact) string {
	met, ok := first(trace, func(e model.Event) bool {
		return f.Ordinal > 0 && e.Ordinal == f.Ordinal && e.GroupResource() == f.GroupResource()
	})
	if ok {
		return met.Name
	}
	return f.Name
}
