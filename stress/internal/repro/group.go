package repro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
	"github.com/unflake/unflake/stress/internal/judge/causal"
	"github.com/unflake/unflake/stress/internal/report"
)

// patchGroup is the races that share a remedy. Their patches are accepted or rejected together.
type patchGroup struct {
	races []*race
	// options lists the remaining ways to write the remedy, the best first.
	options [][]patch.Patch
	// diff is the diff of the option that was tried last, and alike lists the other places with the same steps.
	diff  []byte
	alike []string
}

func (u *patchGroup) patches() []patch.Patch { return u.options[0] }

func (u *patchGroup) has(spec string) bool {
	return slices.ContainsFunc(u.races, func(r *race) bool { return r.plan.Spec == spec })
}

// groupsOf groups the races by remedy and generates each group's options. It declines the races that have no candidate patch.
func (f *fixing) groupsOf(program *gosrc.Program, races []*race) (groups []*patchGroup) {
	for _, r := range races {
		if _, err := r.candidates(program, false); err != nil {
			f.decline(r, err.Error())
			continue
		}
		i := slices.IndexFunc(groups, func(u *patchGroup) bool { return u.races[0].Group == r.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, &patchGroup{})
		}
		groups[i].races = append(groups[i].races, r)
	}
	for _, u := range groups {
		u.writeOptions(program)
		u.findAlike(program, races, checkout.Top(f.Dir))
	}
	return groups
}

// maxOptions bounds the builds that one patch group may cost.
const maxOptions = 4

func (u *patchGroup) writeOptions(program *gosrc.Program) {
	if slices.ContainsFunc(u.races, func(r *race) bool { return r.Remedy.At.Name != u.races[0].Remedy.At.Name }) {
		u.addOptions(program, true)
	}
	u.addOptions(program, false)
	u.options = u.options[:min(len(u.options), maxOptions)]
}

// addOptions builds option n from candidate n of each edit of each race, or from the last candidate if an edit has fewer.
func (u *patchGroup) addOptions(program *gosrc.Program, hoist bool) {
	var edits [][][]patch.Patch
	for _, r := range u.races {
		candidates, err := r.candidates(program, hoist)
		if err != nil {
			return // only hoisting can fail here, and the options without it follow
		}
		edits = append(edits, candidates...)
	}
	for n := range maxOptions {
		var option []patch.Patch
		for _, candidates := range edits {
			option = append(option, candidates[min(n, len(candidates)-1)]...)
		}
		if !slices.ContainsFunc(u.options, func(other []patch.Patch) bool { return patch.Equal(option, other) }) {
			u.options = append(u.options, option)
		}
	}
}

// candidates returns the ways to write each edit of a race's remedy.
func (r *race) candidates(program *gosrc.Program, hoist bool) (all [][][]patch.Patch, err error) {
	for _, edit := range r.Remedy.Edits() {
		p := patch.Problem{Edit: edit, Hoist: hoist}
		if r.Remedy.Workaround {
			p.Comment = "Workaround: " + r.Remedy.Reason + "."
		}
		p.Holdings = slices.DeleteFunc(slices.Clone(r.holdings), func(h model.Holding) bool { return h.Step != edit.At.Name })
		for _, postcondition := range edit.Postconditions {
			p.Objects = append(p.Objects, causal.ObjectIn(r.trace, postcondition))
		}
		candidates, err := patch.Propose(program, p)
		if err != nil {
			return nil, err
		}
		all = append(all, candidates)
	}
	return all, nil
}

func (u *patchGroup) findAlike(program *gosrc.Program, races []*race, top string) {
	for _, place := range patch.Alike(program, u.races[0].Remedy.Edit) {
		if !slices.ContainsFunc(races, func(r *race) bool { return strings.HasSuffix(place, "/"+r.Remedy.Line) }) {
			u.alike = append(u.alike, strings.TrimPrefix(place, top+"/"))
		}
	}
}

// decline says why a race gets no patch, and what its remedy is. A reason that several races share is given once.
func (f *fixing) decline(r *race, why string) {
	if first, given := f.reasons[why]; given {
		f.say("no patch for %s, for the same reason as for %s", r.title(), first)
		return
	}
	f.reasons[why] = r.title()
	f.say("no patch for %s: %s", r.title(), why)
	if r.Try != "" && !strings.Contains(why, r.Try) {
		f.say("  to fix it: %s", report.OneLine(r.Try))
	}
}

// maxAlike keeps the description to a few lines.
const maxAlike = 8

// description explains the group's patch, in a form to paste into a pull request.
func (u *patchGroup) description() string {
	var b strings.Builder
	for _, r := range u.races {
		fmt.Fprintf(&b, "Fixes a flake in: %s\n", report.OneLine(r.plan.Spec))
	}
	r := u.races[0]
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "  %-10s %s\n", label, report.OneLine(text))
		}
	}
	row("Cause", r.Changed)
	row("Polluter", r.Polluter)
	row("Evidence", fmt.Sprintf("%d of %d runs fail without the change, %d of %d with it", r.Failed, r.Runs, r.ReversedFailed, cmp.Or(r.ReversedRuns, r.verifiedRuns)))
	row("Checked", "the spec keeps its assertions and its writes, passes with longer delays, and this failure is gone from a new hunt")
	row("Also", r.Also)
	if r.planPath != "" {
		row("Reproduce", "unflake replay "+report.ShellWord(r.planPath))
	}
	if n := len(u.alike); n > 0 {
		row("Unproved", fmt.Sprintf("the same steps, with no wait, are in %s: %s", report.Count(n, "other place"), strings.Join(u.alike[:min(n, maxAlike)], ", ")))
	}
	return strings.TrimSuffix(b.String(), "\n")
}
