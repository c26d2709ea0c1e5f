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
	Seconds                                  float64
	WorkerMiB, PlanesStarted, PlanesReplaced int
	Specs                                    []struct {
		Verdict string
		Trials  int
	}
	Findings []finding
}

func (r report) trials() (n int) {
	for _, s := range r.Specs {
		n += s.Trials
	}
	return n
}

type finding struct {
	Verdict, Spec, At, Changed, Round, Blame, Plan string
	Proved                                         bool
	Seconds                                        float64
	TrialsToFirstFailure                           int
}

func isRace(f finding) bool { return f.Verdict == "race" }

// hunt hunts with no hint, until the budget ends or enough says so.
func (b bench) hunt(name string, budget time.Duration, enough func(report) bool, args ...string) (r report, dir string) {
	dir = filepath.Join(b.dir, name)
	check(os.RemoveAll(dir))
	cmd := exec.Command(b.unflake, slices.Concat([]string{"hunt", "--budget", budget.String(), "--out", dir}, args, []string{"--", "-tags=bench"})...)
	cmd.Stderr = os.Stderr
	check(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	read := func() error {
		r = report{}
		data, err := os.ReadFile(filepath.Join(dir, "report.json"))
		if err != nil {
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
			if read() == nil && enough(r) {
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
	output("go", "test", "-c", "-vet=off", "-tags=bench", "-o", binary, f.pkg)
	return []string{binary, f.selection("-ginkgo.focus", "-test.run")}
}

func secondsOf(command []string) float64 {
	began := time.Now()
	output(command[0], command[1:]...)
	return time.Since(began).Seconds()
}

func (b bench) find(f flake) {
	once := secondsOf(b.plain(f))
	for seed := 1; seed <= b.seeds; seed++ {
		r, dir := b.hunt(fmt.Sprintf("%s-%d", f.name, seed), 5*time.Minute, func(r report) bool { return slices.ContainsFunc(r.Findings, isRace) },
			f.pkg, f.selection("--focus", "--run"), "--seed", fmt.Sprint(seed))
		i := slices.IndexFunc(r.Findings, isRace)
		if i < 0 {
			fmt.Printf("| %s | %d | not found | | | | |\n", f.name, seed)
			continue
		}
		found := r.Findings[i]
		fmt.Printf("| %s | %d | %s (%s) | %d | %.0f | %.1f | %s |\n", f.name, seed, found.Round, found.At, found.TrialsToFirstFailure,
			found.Seconds, found.Seconds/once, b.replay(filepath.Join(dir, found.Plan)))
	}
}

// replay returns how many runs of a plan fail.
func (b bench) replay(plan string) string {
	if b.replays == 0 {
		return ""
	}
	// Exit code 1 is the failure that is wanted.
	said, _ := exec.Command(b.unflake, "replay", plan, "--count", fmt.Sprint(b.replays)).Output()
	count, _, _ := strings.Cut(string(said), " runs failed")
	return count[strings.LastIndex(count, "\n")+1:]
}
