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
	Stage       int
	NewPlane    bool
	Began, Took time.Duration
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

// wholePackage hunts all of Kueue's core specs. It goes on past 20 minutes, since proofs wait for round 1.
func (b bench) wholePackage() {
	var early report
	r, _ := b.hunt("package", 30*time.Minute, func(r report) bool {
		if r.Seconds <= (20 * time.Minute).Seconds() {
			early = r
		}
		return false
	}, core, "--seed=1")
	printTotals(early)
	printTotals(r)
	fmt.Println("\n| Spec | Verdict | At | Round | Seconds | Proved | Blame | Cause |\n| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, f := range r.Findings {
		fmt.Printf("| %s | %s | %s | %s | %.0f | %t | %s | %s |\n", f.Spec, f.Verdict, f.At, f.Round, f.Seconds, f.Proved, f.Blame, f.Changed)
	}
}

func printTotals(r report) {
	verdicts := map[string]int{}
	for _, s := range r.Specs {
		verdicts[s.Verdict]++
	}
	fmt.Printf("\nAfter %.0f s: %d trials, %.0f a minute; %d planes started and %d replaced, of up to %d MiB with their process; %v\n",
		r.Seconds, r.trials(), float64(r.trials())/r.Seconds*60, r.PlanesStarted, r.PlanesReplaced, r.WorkerMiB, verdicts)
}
