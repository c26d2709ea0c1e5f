package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type report struct {
	Seconds   float64
	WorkerMiB int
	Specs     []struct{ Trials int }
	Findings  []finding
}

type finding struct {
	Verdict, At, FailsWhen, Plan   string
	Seconds                        float64
	MarginMs, TrialsToFirstFailure int
}

// hunt hunts a spec with no hint. It stops at the first race that has its margin.
func (b bench) hunt(f flake, seed int, budget time.Duration) (r report, dir string) {
	dir = filepath.Join(b.dir, fmt.Sprintf("%s-%d", f.pr, seed))
	check(os.RemoveAll(dir))
	cmd := exec.Command(b.unflake, "hunt", suites+f.pkg, "--focus", f.spec, "--seed", fmt.Sprint(seed), "--budget", budget.String(), "--out", dir)
	cmd.Stderr = os.Stderr
	check(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	read := func() error {
		data, err := os.ReadFile(filepath.Join(dir, "report.json"))
		if r = (report{}); err != nil {
			return err
		}
		return json.Unmarshal(data, &r)
	}
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ended:
			check(read())
			return r, dir
		case <-ticks:
			if read() == nil && slices.ContainsFunc(r.Findings, func(f finding) bool { return f.MarginMs > 0 }) {
				// The hunt may just have ended by itself.
				if err := cmd.Process.Signal(os.Interrupt); !errors.Is(err, os.ErrProcessDone) {
					check(err)
				}
				ticks = nil
			}
		}
	}
}

// plain returns the command of one run without unflake.
func (b bench) plain(f flake) []string {
	binary := filepath.Join(b.dir, filepath.Base(f.pkg)+".test")
	output("go", "test", "-c", "-vet=off", "-o", binary, suites+f.pkg)
	return []string{binary, "-ginkgo.focus=" + f.spec}
}

func (b bench) find(f flake) {
	plain := b.plain(f)
	began := time.Now()
	output(plain[0], plain[1:]...)
	once := time.Since(began).Seconds()
	for seed := 1; seed <= b.seeds; seed++ {
		r, dir := b.hunt(f, seed, 5*time.Minute)
		i := slices.IndexFunc(r.Findings, func(f finding) bool { return f.Verdict == "race" })
		if i < 0 {
			fmt.Printf("| %s | %d | not found | | | | |\n", f.pr, seed)
			continue
		}
		found := r.Findings[i]
		// Exit code 1 is the failure that is wanted.
		replayed, _ := exec.Command(b.unflake, "replay", filepath.Join(dir, found.Plan), "--count", "4").Output()
		count, _, _ := strings.Cut(string(replayed), " runs failed")
		fmt.Printf("| %s | %d | %s (%s) | %d | %.0f | %.1f | %s |\n", f.pr, seed, found.FailsWhen, found.At, found.TrialsToFirstFailure,
			found.Seconds, found.Seconds/once, count[strings.LastIndex(count, "\n")+1:])
	}
}
