package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// wholePackage hunts all of Kueue's core specs for as long as a CI job usually takes.
func (b bench) wholePackage() {
	var round1 float64
	r, dir := b.hunt("package", 15*time.Minute, func(r report) bool {
		if len(r.Specs) > 0 && verdictsOf(r)["untested"] == 0 {
			round1 = cmp.Or(round1, r.Seconds)
		}
		return false
	}, core, "--seed=1")
	fmt.Printf("\nAfter %.0f s: %d trials, %.0f a minute; %d planes started and %d replaced, of up to %d MiB with their process; %v; every spec had a verdict after %.0f s\n",
		r.Seconds, r.trials(), float64(r.trials())/r.Seconds*60, r.PlanesStarted, r.PlanesReplaced, r.WorkerMiB, verdictsOf(r), round1)
	fmt.Println("\n| Spec | Verdict | At | Round | Seconds | Blame | Answer |\n| --- | --- | --- | --- | --- | --- | --- |")
	for _, f := range r.Findings {
		fmt.Printf("| %s | %s | %s | %s | %.0f | %s | %s |\n", f.Spec, f.Verdict, f.At, f.Round, f.Seconds, f.Blame, f.answer())
	}
	printCosts(recordsIn(dir))
}

func verdictsOf(r report) map[string]int {
	verdicts := map[string]int{}
	for _, s := range r.Specs {
		verdicts[s.Verdict]++
	}
	return verdicts
}

// printCosts says what each round and each reducer took, and how many failures it was the first to see.
func printCosts(records []record) {
	trials, took, found, seen := map[string]int{}, map[string]time.Duration{}, map[string]int{}, map[string]bool{}
	for _, r := range records {
		use := cmp.Or(r.Round, r.Purpose)
		trials[use]++
		took[use] += r.Took
		if r.Failure != nil && !seen[r.Spec+r.Failure.ID] {
			seen[r.Spec+r.Failure.ID] = true
			found[use]++
		}
	}
	fmt.Println("\n| Use | Trials | Workers' seconds | Failures seen first |\n| --- | --- | --- | --- |")
	for _, use := range slices.Sorted(maps.Keys(trials)) {
		fmt.Printf("| %s | %d | %.0f | %d |\n", use, trials[use], took[use].Seconds(), found[use])
	}
}
