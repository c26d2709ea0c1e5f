package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/testsuite"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"unflake": main}) }

func TestScripts(t *testing.T) {
	exits := func(ts *testscript.TestScript, _ bool, args []string) {
		var exit *exec.ExitError
		if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || fmt.Sprint(exit.ExitCode()) != args[0] {
			ts.Fatalf("got %v, want exit code %s", err, args[0])
		}
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits}})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// project is a user's checkout, with a temporary folder and a report folder outside it.
type project struct {
	*testing.T
	dir, tmp, out string
	env           []string
}

func newProject(t *testing.T) project {
	p := project{T: t, dir: testsuite.Copy(t), tmp: t.TempDir(), out: t.TempDir()}
	p.env = append(os.Environ(), "TMPDIR="+p.tmp, "SHOP_COINS="+t.TempDir())
	return p
}

func (p project) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

// run runs a command, which must end with the code and say each of the texts.
func (p project) run(code int, texts []string, name string, args ...string) string {
	p.Helper()
	cmd := p.command(name, args...)
	out, err := cmd.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) || cmd.ProcessState.ExitCode() != code {
		p.Fatalf("%s %q: got %v, want exit code %d\n%s", name, args, err, code, out)
	}
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			p.Errorf("%s %q does not say %q:\n%s", name, args, text, out)
		}
	}
	return string(out)
}

func says(texts ...string) []string { return texts }

// hunt also checks that the tree is as it was, and that nothing is left behind.
func (p project) hunt(code int, texts []string, args ...string) report.Report {
	p.Helper()
	before := p.fingerprint()
	p.Log(p.run(code, texts, "unflake", append([]string{"hunt", "--seed", "1", "--out", p.out}, args...)...))
	if p.fingerprint() != before {
		p.Error("the hunt changed the user's tree")
	}
	if left := p.processes(); len(left) > 0 || len(p.scratch()) > 0 {
		p.Errorf("left behind: %q, %q", left, p.scratch())
	}
	return p.report(p.out)
}

func (p project) report(dir string) report.Report {
	p.Helper()
	r, _, err := report.Read(dir)
	if err != nil {
		p.Fatal(err)
	}
	return r
}

func (p project) fingerprint() string {
	sum := sha256.New()
	must(0, filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			_, err = fmt.Fprintf(sum, "%s %x", path, sha256.Sum256(must(os.ReadFile(path))))
		}
		return err
	}))
	return string(sum.Sum(nil))
}

// processes returns the workers, etcds and API servers, which all name the temporary folder.
func (p project) processes() (all []string) {
	for line := range strings.Lines(string(must(exec.Command("ps", "-axww", "-o", "args=").Output()))) {
		if strings.Contains(line, p.tmp) {
			all = append(all, line)
		}
	}
	return all
}

func (p project) scratch() []string {
	return must(filepath.Glob(filepath.Join(p.tmp, "unflake-*", "run*")))
}

func (p project) write(name, text string) string {
	path := filepath.Join(p.dir, name)
	must(0, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (p project) wantVerdicts(r report.Report, want map[string][]judge.Verdict) {
	p.Helper()
	if len(r.Specs) != len(want) {
		p.Errorf("got %d specs, want %d", len(r.Specs), len(want))
	}
	for _, s := range r.Specs {
		if !slices.Contains(want[s.Name], s.Verdict) {
			p.Errorf("%q is %s (%s), want %v", s.Name, s.Verdict, s.Detail(), want[s.Name])
		}
	}
}
