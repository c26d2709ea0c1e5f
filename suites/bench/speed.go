package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// record is a line of trials.jsonl.
type record struct {
	Spec, Purpose, Round, About string
	Failure                     *struct{ ID string }
	NewPlane                    bool
	Began, Took                 time.Duration
}

func recordsIn(dir string) (all []record) {
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, "trials.jsonl"))))) {
		var r record
		check(json.Unmarshal([]byte(line), &r))
		all = append(all, r)
	}
	return all
}

// speed measures specs that do not fail, each beside a plain run of it. Starting the planes counts.
func (b bench) speed() {
	fmt.Println("\n| Spec | A plain run | Trials a minute | Trials in the time of a plain run | From the process's start to the spec | Round 1, in plain runs |\n| --- | --- | --- | --- | --- | --- |")
	for _, f := range []flake{steady, short, heavy} {
		check(os.Setenv("HEAVY_SET_UP", fmt.Sprint(f == heavy)))
		once, budget, round1 := secondsOf(b.plain(f)), 45*time.Second, 0.0
		if f == steady {
			budget = 2 * time.Minute
		}
		r, dir := b.hunt(f.name, budget, func(r report) bool {
			if round1 == 0 && len(r.Specs) > 0 && r.Specs[0].Verdict != "untested" {
				round1 = r.Seconds
			}
			return false
		}, f.pkg, f.selection("--focus", "--run"), "--seed=1")
		var starts []time.Duration
		for _, trial := range recordsIn(dir) {
			if !trial.NewPlane {
				starts = append(starts, trial.Began)
			}
		}
		slices.Sort(starts)
		rate := float64(r.trials()) / r.Seconds
		fmt.Printf("| %s | %.1f s | %.0f | %.1f | %.2f s | %.1f |\n", f.name, once, 60*rate, rate*once, starts[len(starts)/2].Seconds(), round1/once)
	}
}
