// Package compare checks whether a changed spec still behaves like the original, by comparing runs of both versions.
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

// Run lists the writes of one passing trial, by the test and by the controllers.
type Run []model.Write

// object identifies an object across runs: by its name unless that is generated, and by how many objects with the
// same resource and name the test wrote before it.
type object struct {
	resource, name string
	nth            int
}

// effect is the test's change to one field or, if path is empty, its creation or deletion of an object.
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
	// at maps each effect to its index among the run's writes.
	at map[effect]int
	// written is like at, but has every value that a write of the test left in a field, even if the field already had it.
	written map[effect]int
	// reached has every value that any actor gave to the test's objects, and last has their final fields.
	reached map[effect]bool
	last    map[object]map[string]string
	labels  map[object]string
}

type identity struct{ resource, namespace, name, cluster string }

func identityOf(w model.Write) identity {
	return identity{w.Resource, w.Namespace, w.Name, strconv.Itoa(w.Cluster)}
}

func versionOf(w model.Write) int64 {
	version, _ := strconv.ParseInt(w.Version, 10, 64) // the response to a delete may have no version
	return version
}

// historyOf extracts the test's effects from a run. isFixed reports whether an object's name is the same in every run
// of both versions; a name built from a line number may not be.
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

// follow records all states of an object. Responses can arrive out of order, so it sorts them by resource version.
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
		// A no-op write returns the resource version of the last write that changed the object.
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

// isRepeat reports whether the test has written this resource version before, and records it.
func (h history) isRepeat(o object, w model.Write) bool {
	version := effect{o, "metadata.resourceVersion", w.Version, 0}
	_, repeat := h.written[version]
	h.written[version] = 0
	return repeat && w.Version != ""
}

// first records the index of an effect's first occurrence only.
func (history) first(places map[effect]int, e effect, place int) {
	if _, known := places[e]; !known {
		places[e] = place
	}
}

// next records another occurrence of an effect.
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

// keeps reports whether the run has an effect or did not need it. Under a plan, a controller may have set the value first.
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

// Writes describes how the test's writes differ. Only effects that all runs of the original share are required, so
// generated values and timing do not matter. unheld and held are the changed spec's runs without and with a plan.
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

// inEach reports whether every run writes an object with w's resource and name.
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

// isAdded reports whether an effect is new. A new value for a field that the original also changes does not count,
// since it is reported as the loss of the old value.
func isAdded(e effect, original []history) bool {
	if e.value != anyValue && e.value != created && e.value != removed && e.value != deleted {
		return false
	}
	return !slices.ContainsFunc(original, func(h history) bool {
		_, written := h.written[e]
		_, knowsObject := h.labels[e.object]
		// What a clean-up deletes or removes depends on how far the controllers have got.
		return h.has(e) || written || !knowsObject && e.value != created || e.value == removed && h.last[e.object][e.path] == ""
	})
}

// reordered describes the writes whose order has changed. Each write is represented by one of its effects.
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

// Dropped describes the kinds of write that the test made more often in the original run than in the changed one.
func Dropped(original, changed Run) (differences []string) {
	missing := map[string]int{}
	for sign, run := range map[int]Run{1: original, -1: changed} {
		for _, w := range run {
			if w.ByTest {
				missing[w.Verb+" of "+w.Resource] += sign
			}
		}
	}
	for _, write := range slices.Sorted(maps.Keys(missing)) {
		if missing[write] > 0 {
			differences = append(differences, "it no longer makes a "+write)
		}
	}
	return differences
}
