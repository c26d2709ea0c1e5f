package main

import (
	"cmp"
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
	Findings, Remarks []finding
}

func (r report) trials() (n int) {
	for _, s := range r.Specs {
		n += s.Trials
	}
	return n
}

type finding struct {
	Verdict, Spec, At, Try, BlameWhy, Round, Blame, Plan string
	Seconds                                              float64
}

func isExplained(f finding) bool { return f.Blame != "" }

// answer is the remedy, or else the controller's bug.
func (f finding) answer() string { return cmp.Or(f.Try, f.BlameWhy) }

// otherRaces fail one of the specs too, and are not what its pull request mended.
var otherRaces = []string{"tas_test.go:1105"}

func known(all []finding) []finding {
	return slices.DeleteFunc(slices.Clone(all), func(f finding) bool { return slices.Contains(otherRaces, f.At) })
}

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

// find hunts a flake until a race has its remedy or its bug.
func (b bench) find(f flake) {
	once := secondsOf(b.plain(f))
	for seed := 1; seed <= b.seeds; seed++ {
		var failed, explained float64
		r, dir := b.hunt(fmt.Sprintf("%s-%d", f.name, seed), 5*time.Minute, func(r report) bool {
			if len(known(r.Findings))+len(known(r.Remarks)) > 0 {
				failed = cmp.Or(failed, r.Seconds)
			}
			if slices.ContainsFunc(known(r.Findings), isExplained) {
				explained = r.Seconds
			}
			return explained > 0
		}, f.pkg, f.selection("--focus", "--run"), "--seed", fmt.Sprint(seed))
		findings := known(r.Findings)
		if len(findings) == 0 {
			fmt.Printf("| %s | %d | not found; %d remarks | | | | | |\n", f.name, seed, len(known(r.Remarks)))
			continue
		}
		found := findings[max(0, slices.IndexFunc(findings, isExplained))]
		followUps := slices.DeleteFunc(recordsIn(dir), func(r record) bool { return r.About == "" || r.Purpose == "margin" })
		fmt.Printf("| %s | %d | %s at %s, by %s | %.1f | %d | %.1f | %s: %s | %s |\n", f.name, seed, found.Verdict, found.At, found.Round, found.Seconds/once,
			len(followUps), max(0, explained-failed)/once, found.Blame, found.answer(), b.replay(filepath.Join(dir, found.Plan)))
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
