package repro

import (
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

// unit is the races that share a remedy. Their patches are accepted or rejected together.
type unit struct {
	races []*race
	// options is the ways to write it that are left, the best first.
	options [][]patch.Patch
	// diff is that of the option that was tried last, and alike the other places with the same steps.
	diff  []byte
	alike []string
}

func (u *unit) patches() []patch.Patch { return u.options[0] }

func (u *unit) has(spec string) bool {
	return slices.ContainsFunc(u.races, func(r *race) bool { return r.plan.Spec == spec })
}

// unitsOf groups the races, and writes each group's options. It says why where there is none.
func (f *fixing) unitsOf(program *gosrc.Program, races []*race) (units []*unit) {
	for _, r := range races {
		if _, err := r.patches(program, patch.Problem{Inline: true}); err != nil {
			f.decline(r, err.Error())
			continue
		}
		i := slices.IndexFunc(units, func(u *unit) bool { return u.races[0].Group == r.Group })
		if i < 0 {
			i, units = len(units), append(units, &unit{})
		}
		units[i].races = append(units[i].races, r)
	}
	for _, u := range units {
		u.writeOptions(program)
		u.findAlike(program, races, checkout.Top(f.Dir))
	}
	return units
}

func (u *unit) writeOptions(program *gosrc.Program) {
	ways := []patch.Problem{{}, {Inline: true}}
	if slices.ContainsFunc(u.races, func(r *race) bool { return r.Remedy.At.Name != u.races[0].Remedy.At.Name }) {
		ways = append([]patch.Problem{{Hoist: true}, {Hoist: true, Inline: true}}, ways...)
	}
	for _, way := range ways {
		option, err := u.option(program, way)
		same := func(other []patch.Patch) bool {
			return slices.EqualFunc(option, other, func(a, b patch.Patch) bool { return a.Edit == b.Edit })
		}
		if err == nil && !slices.ContainsFunc(u.options, same) {
			u.options = append(u.options, option)
		}
	}
}

func (u *unit) option(program *gosrc.Program, way patch.Problem) (all []patch.Patch, err error) {
	for _, r := range u.races {
		patches, err := r.patches(program, way)
		if err != nil {
			return nil, err
		}
		all = append(all, patches...)
	}
	return all, nil
}

// patches writes a race's remedy in one way.
func (r *race) patches(program *gosrc.Program, way patch.Problem) (all []patch.Patch, err error) {
	if r.Remedy.Workaround {
		way.Comment = "Workaround: " + r.Remedy.Reason + "."
	}
	for _, way.Aid = range r.Remedy.Aids() {
		way.Holdings = slices.DeleteFunc(slices.Clone(r.holdings), func(h model.Holding) bool { return h.Step != way.At.Name })
		way.Names = nil
		for _, fact := range way.Facts {
			way.Names = append(way.Names, causal.NameIn(r.trace, fact))
		}
		p, err := patch.Propose(program, way)
		if err != nil {
			return nil, err
		}
		all = append(all, p...)
	}
	return all, nil
}

func (u *unit) findAlike(program *gosrc.Program, races []*race, top string) {
	for _, place := range patch.Alike(program, u.races[0].Remedy.Aid) {
		if !slices.ContainsFunc(races, func(r *race) bool { return strings.HasSuffix(place, "/"+r.Remedy.Line) }) {
			u.alike = append(u.alike, strings.TrimPrefix(place, top+"/"))
		}
	}
}

// decline says why a race gets no patch, and gives its remedy as code.
func (f *fixing) decline(r *race, why string) {
	f.say("no patch for %s: %s\n  the remedy: %s", r.title(), why, report.OneLine(r.Try))
	for _, aid := range r.Remedy.Aids() {
		f.say("    %s", strings.ReplaceAll(patch.Sketch(aid), "\n", "\n    "))
	}
}

// maxAlike keeps the description to a few lines.
const maxAlike = 8

// description is for a pull request.
func (u *unit) description() string {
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
	row("Proof", fmt.Sprintf("%d of %d runs fail without the change, %d of %d with it", r.Failed, r.Runs, r.ReversedFailed, r.ReversedRuns))
	row("Also", r.Also)
	if r.planPath != "" {
		row("Replay", "unflake replay "+report.ShellWord(r.planPath))
	}
	if n := len(u.alike); n > 0 {
		row("Unproved", fmt.Sprintf("the same steps, with no wait, are in %s: %s", report.Count(n, "other place"), strings.Join(u.alike[:min(n, maxAlike)], ", ")))
	}
	return strings.TrimSuffix(b.String(), "\n")
}
