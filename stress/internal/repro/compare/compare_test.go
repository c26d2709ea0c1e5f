package compare

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/model"
)

// runOf plays steps such as "create a", "a x=1", "a x=", "controller a y=2" and "delete a". The name or value ? is generated.
func runOf(script string) (run Run) {
	objects, versions, generated := map[string]map[string]string{}, map[string]int{}, fmt.Sprint(rand.Uint64())
	for version, step := range strings.Split(strings.ReplaceAll(script, "?", generated), ", ") {
		step, byController := strings.CutPrefix(step, "controller ")
		verb, words := "update", strings.Fields(step)
		if words[0] == "create" || words[0] == "delete" {
			verb, words = words[0], words[1:]
		}
		name, fields := words[0], map[string]string{}
		maps.Copy(fields, objects[name])
		for _, change := range words[1:] {
			path, value, _ := strings.Cut(change, "=")
			if fields[path] = value; value == "" {
				delete(fields, path)
			}
		}
		if verb == "delete" {
			fields = nil
		}
		if verb == "create" || !maps.Equal(fields, objects[name]) {
			versions[name] = version + 1
		}
		objects[name] = fields
		run = append(run, model.Write{ByTest: !byController, Verb: verb, Resource: "items", Object: model.Object{Name: name, Version: fmt.Sprint(versions[name])}, Fields: fields})
	}
	return run
}

func TestWrites(t *testing.T) {
	for _, c := range [][3]string{
		{"create a, a x=1 y=2", "create a, controller a z=1, a x=1 y=2", ""},
		{"create ? x=?, ? y=?", "create ? x=?, ? y=?", ""},
		{"create a, a x=1", "create a, controller a x=1, a x=1", ""},
		{"create a, a x=1, delete a", "create a, a x=1, a x=1, delete a, delete a", ""},
		{"create a, a x=1 y=2", "create a, a y=2", "it no longer sets x of items a as it did"},
		{"create a owner[?]=1", "create a owner[?]=1", ""},
		{"create a, a x=1 y=2, controller a y=2", "create a, a y=2, controller a y=2", "it no longer sets x of items a as it did"},
		{"create a, a x=1", "create a, a x=2", "it no longer sets x of items a as it did"},
		{"create a, a x=? y=1", "create a, a y=1", "it no longer sets x of items a as it did"},
		{"create a x=1, a x= y=1", "create a x=1, a y=1", "it no longer removes x of items a"},
		{"create a, a x=1, a x=2, a x=1", "create a, a x=1, a x=2", "it no longer sets x of items a as it did"},
		{"create a, delete a", "create a", "it no longer deletes items a"},
		{"create a", "create a, create b", "it now creates items b"},
		{"create line35, line35 x=1", "create line37, line37 x=1", ""},
		{"create a, a l0=1", "create a, a l0=1 l1=1", "it now sets l1 of items a"},
		{"create a, create b", "create b, create a", "it now creates items b before it creates items a"},
	} {
		original := []Run{runOf(c[0]), runOf(c[0])}
		for name, got := range map[string][]string{"unheld": Writes(original, []Run{runOf(c[1])}, []Run{runOf(c[1])}), "held": Writes(original, nil, []Run{runOf(c[1]), runOf(c[1])})} {
			if strings.Join(got, "; ") != c[2] {
				t.Errorf("%s to %s, %s: got %q", c[0], c[1], name, got)
			}
		}
	}
}

func TestASpecNeverDiffersFromItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.SliceOf(rapid.StringMatching(`(controller )?[a?] [xy]=[12?]?`)).Draw(t, "steps")
		script := strings.Join(append([]string{"create a", "create ?"}, steps...), ", ")
		if got := Writes([]Run{runOf(script), runOf(script)}, []Run{runOf(script)}, []Run{runOf(script)}); len(got) > 0 {
			t.Fatalf("got %q", got)
		}
	})
}

func TestRepeated(t *testing.T) {
	version := func(counts ...int) Version {
		v := Version{Edited: []model.Call{{Code: "charge ( )", Mark: "m"}}}
		for _, n := range counts {
			v.Reached = append(v.Reached, map[string]int{"m": n})
		}
		return v
	}
	for name, c := range map[string]struct {
		original, changed Version
		want              int
	}{
		"now retried":        {version(1, 1), version(1, 2), 1},
		"as often":           {version(1, 1), version(1, 1), 0},
		"polled before, too": {version(2, 3), version(5), 0},
		"a new call":         {Version{}, version(3), 0},
	} {
		if got := Repeated(c.original, c.changed); len(got) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
