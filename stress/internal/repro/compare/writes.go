// Package compare tells whether a changed spec still does what it did, from runs of both versions.
package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// Run is the writes of one passing trial, by anybody.
type Run []model.Write

// object names an object in a way that holds across runs: by its name unless that is generated, and by
// how many such objects the test wrote before it.
type object struct {
	resource, name string
	nth            int
}

// effect is one field that the test changed or, with no path, that it made or deleted an object.
type effect struct {
	object
	path string
	// value is a hash, or one of the constants.
	value string
	// nth counts the times that the test has had this effect before.
	nth int
}

const (
	removed = ""
	created = "created"
	deleted = "deleted"
	// anyValue stands for a value that differs from run to run, such as a generated name.
	anyValue = "*"
)

// history is what the test did in one run.
type history struct {
	// at has the place of each effect among the test's writes.
	at map[effect]int
	// written has the places at which the test's write left a field with a value, even if it had that before.
	written map[effect]int
	// reached has the values that anybody's writes gave to the test's objects, and last their final fields.
	reached map[effect]bool
	last    map[object]map[string]string
	labels  map[object]string
}

type identity struct{ resource, namespace, name, cluster string }

func identityOf(w model.Write) identity {
	return identity{w.Resource, w.Namespace, w.Name, strconv.Itoa(w.Cluster)}
}

func versionOf(w model.Write) int64 {
	version, _ := strconv.ParseInt(w.Version, 10, 64) // the answer to a delete may have none
	return version
}

// historyOf reads a run. isFixed reports whether a name is the same in every run of both versions. One may be made of a line number.
func historyOf(run Run, isFixed func(model.Write) bool) history {
	h := history{map[effect]int{}, map[effect]int{}, map[effect]bool{}, map[object]map[string]string{}, map[object]string{}}
	objects, states := map[identity]object{}, map[identity]Run{}
	for _, w := range run {
		if w.Fields != nil {
			states[identityOf(w)] = append(states[identityOf(w)], w)
		}
	}
	for place, w := range run {
		if !w.ByTest {
			continue
		}
		o, known := objects[identityOf(w)]
		if !known {
			o = h.name(w, isFixed(w))
			objects[identityOf(w)] = o
			h.follow(o, states[identityOf(w)])
		}
		h.addWrite(place, o, w, states[identityOf(w)])
	}
	return h
}

func (h history) name(w model.Write, fixed bool) object {
	o := object{resource: w.Resource}
	if fixed {
		o.name = w.Name
	}
	for h.labels[o] != "" {
		o.nth++
	}
	h.labels[o] = cmp.Or(w.ObjectKind, w.Resource) + " " + w.Name
	if w.Name == "" {
		h.labels[o] = "all " + w.Resource
	}
	return o
}

// follow takes in all the states of an object. Answers can overtake each other, so it sorts them by their versions.
func (h history) follow(o object, states Run) {
	slices.SortStableFunc(states, func(a, b model.Write) int { return cmp.Compare(versionOf(a), versionOf(b)) })
	for _, state := range states {
		h.last[o] = state.Fields
		for path, value := range state.Fields {
			h.reached[effect{o, path, value, 0}], h.reached[effect{o, path, anyValue, 0}] = true, true
		}
	}
}

func (h history) addWrite(place int, o object, w model.Write, states Run) {
	if w.Fields == nil {
		// A clean-up may delete an object again and again.
		h.first(h.at, effect{o, "", deleted, 0}, place)
		return
	}
	var before map[string]string
	for _, state := range states {
		// A write that changes nothing is answered with the version of the one that did.
		if versionOf(state) > versionOf(w) || versionOf(state) == versionOf(w) && state.ByTest {
			break
		}
		before = state.Fields
	}
	if h.isRepeat(o, w) {
		return
	}
	if w.Verb == "create" {
		before = nil
		h.next(effect{o, "", created, 0}, place)
	}
	for path, value := range w.Fields {
		for _, e := range []effect{{o, path, value, 0}, {o, path, anyValue, 0}} {
			if h.first(h.written, e, place); before[path] != value {
				h.next(e, place)
			}
		}
	}
	for path := range before {
		if w.Fields[path] == "" {
			h.next(effect{o, path, removed, 0}, place)
		}
	}
}

// isRepeat reports whether the test has written this version before, and notes that it now has.
func (h history) isRepeat(o object, w model.Write) bool {
	version := effect{o, "metadata.resourceVersion", w.Version, 0}
	_, repeat := h.written[version]
	h.written[version] = 0
	return repeat && w.Version != ""
}

func (history) first(places map[effect]int, e effect, place int) {
	if _, known := places[e]; !known {
		places[e] = place
	}
}

func (h history) next(e effect, place int) {
	for h.has(e) {
		e.nth++
	}
	h.at[e] = place
}

func (h history) has(e effect) bool {
	_, has := h.at[e]
	return has
}

// keeps reports whether the run has an effect, or had no need of it. Under a plan, a controller may have been first.
func (h history) keeps(e effect, held bool) bool {
	_, written := h.written[e]
	switch {
	case h.has(e), written:
		return true
	case e.path == "":
		return false
	case e.value == removed:
		return h.last[e.object][e.path] == ""
	}
	return held && h.reached[e]
}

// Writes returns the ways in which the test's writes differ, in words. Only what each run of the original does is
// required, so that generated values and timing make no difference. held is the changed spec's runs under a plan.
func Writes(original, unheld, held []Run) (differences []string) {
	histories := func(runs []Run) (all []history) {
		for _, run := range runs {
			all = append(all, historyOf(run, func(w model.Write) bool { return inEach(slices.Concat(original, unheld, held), w) }))
		}
		return all
	}
	before, after, afterHeld := histories(original), histories(unheld), histories(held)
	required := common(before)
	for _, e := range required {
		lost := func(held bool) func(history) bool { return func(h history) bool { return !h.keeps(e, held) } }
		if slices.ContainsFunc(after, lost(false)) || slices.ContainsFunc(afterHeld, lost(true)) {
			differences = append(differences, "it no longer "+before[0].describe(e)+asItDid(e))
		}
	}
	// A path can have a generated name in it, so it takes two runs to show an addition.
	changed := afterHeld
	if len(changed) < 2 {
		changed = slices.Concat(after, afterHeld)
	}
	for _, e := range common(changed) {
		if isAdded(e, before) {
			differences = append(differences, "it now "+changed[0].describe(e))
		}
	}
	differences = append(differences, reordered(required, before, slices.Concat(after, afterHeld))...)
	return distinct(differences)
}

func inEach(runs []Run, w model.Write) bool {
	return !slices.ContainsFunc(runs, func(run Run) bool {
		return !slices.ContainsFunc(run, func(other model.Write) bool { return other.Resource == w.Resource && other.Name == w.Name })
	})
}

// common returns the effects that each of the runs has, in the order of the first.
func common(runs []history) []effect {
	if len(runs) == 0 {
		return nil
	}
	all := slices.DeleteFunc(slices.Collect(maps.Keys(runs[0].at)), func(e effect) bool {
		return slices.ContainsFunc(runs, func(h history) bool { return !h.has(e) })
	})
	slices.SortFunc(all, func(a, b effect) int {
		return cmp.Or(runs[0].at[a]-runs[0].at[b], strings.Compare(a.path, b.path), strings.Compare(a.value, b.value))
	})
	return all
}

// isAdded leaves out a new value for a field that the original changes too, since that shows as a loss of the old one.
func isAdded(e effect, original []history) bool {
	if e.value != anyValue && e.value != created && e.value != removed && e.value != deleted {
		return false
	}
	return !slices.ContainsFunc(original, func(h history) bool {
		_, written := h.written[e]
		_, knowsObject := h.labels[e.object]
		// What a clean-up finds to delete, and to remove, depends on how far the controllers have got.
		return h.has(e) || written || !knowsObject && e.value != created || e.value == removed && h.last[e.object][e.path] == ""
	})
}

// reordered compares the writes by one effect of each.
func reordered(required []effect, before, after []history) (differences []string) {
	writes := slices.CompactFunc(slices.Clone(required), func(a, b effect) bool { return before[0].at[a] == before[0].at[b] })
	always := func(runs []history, first, then effect) bool {
		return !slices.ContainsFunc(runs, func(h history) bool { return !h.has(first) || !h.has(then) || h.at[first] >= h.at[then] })
	}
	for i, later := range writes {
		for _, earlier := range writes[:i] {
			if len(after) > 0 && always(after, later, earlier) && always(before, earlier, later) {
				differences = append(differences, fmt.Sprintf("it now %s before it %s", before[0].describe(later), before[0].describe(earlier)))
			}
		}
	}
	return differences
}

func (h history) describe(e effect) string {
	switch label := h.labels[e.object]; e.value {
	case created:
		return "creates " + label
	case deleted:
		return "deletes " + label
	case removed:
		return fmt.Sprintf("removes %s of %s", e.path, label)
	default:
		return fmt.Sprintf("sets %s of %s", e.path, label)
	}
}

func asItDid(e effect) string {
	if e.path == "" || e.value == removed {
		return ""
	}
	return " as it did"
}

func distinct(all []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(text string) bool {
		again := seen[text]
		seen[text] = true
		return again
	})
}
