// Package gotest runs a CI job's go test or ginkgo command as it is, and records the specs that fail.
package gotest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/runner/reaper"
)

// Options is the command to run.
type Options struct {
	Dir      string
	Patterns []string
	Flags    gocmd.TestFlags
	// Scratch is a private folder, which the Result's file is in.
	Scratch string
	// KeepGoing has ginkgo run the suites that follow one which fails, as go test does.
	KeepGoing   bool
	Stdout, Log io.Writer
}

// Result is how the command went.
type Result struct {
	ExitCode int
	// Output is a file with its standard output.
	Output     string
	Recordings []model.Recording
	Trouble
}

// grace is how long the suites get for their teardown after Ctrl-C. It fits within the 30 s that a pod has by default.
const grace = 20 * time.Second

// Run runs the command. No process that it starts outlives it.
func Run(ctx context.Context, o Options) (r Result, err error) {
	recorder, err := o.recorder(ctx)
	if ctx.Err() != nil {
		return r, ctx.Err()
	} else if err != nil {
		_, _ = fmt.Fprintf(o.Log, "unflake: note: the suites are not recorded, so a failure is hunted by its name: %v\n", err)
	}
	r.Output = filepath.Join(o.Scratch, "output")
	output, err := os.Create(r.Output)
	if err != nil {
		return r, err
	}
	// ginkgo reports a process that has crashed on the standard error.
	errorOutput, err := os.Create(filepath.Join(o.Scratch, "errors"))
	if err != nil {
		return r, errors.Join(err, output.Close())
	}
	cmd := o.command(recorder)
	cmd.Dir, cmd.Stdout, cmd.Stderr = o.Dir, io.MultiWriter(output, o.Stdout), io.MultiWriter(errorOutput, o.Log)
	if err := errors.Join(run(ctx, cmd), output.Close(), errorOutput.Close(), ctx.Err()); err != nil {
		return r, err
	}
	if r.ExitCode = cmd.ProcessState.ExitCode(); r.ExitCode == 0 {
		return r, nil
	}
	r.Recordings = readRecordings(o.Scratch)
	return r, errors.Join(r.read(r.Output), r.read(errorOutput.Name()))
}

func (o Options) recorder(ctx context.Context) (build.Recorder, error) {
	if o.Flags.Unrecordable != "" {
		return build.Recorder{}, fmt.Errorf("unflake needs %s itself", o.Flags.Unrecordable)
	}
	if o.Flags.Ginkgo && slices.ContainsFunc(o.Patterns, o.reachesAnotherModule) {
		return build.Recorder{}, errors.New("ginkgo would give this module's go.mod to the modules below it")
	}
	r, err := build.ForRecording(ctx, build.Options{Dir: o.Dir, Patterns: o.Patterns, Flags: o.Flags.ForTrials, Env: os.Environ(), Scratch: o.Scratch}, o.Flags.CoverPackages)
	if err != nil || len(r.Dirs) == 0 {
		return build.Recorder{}, err
	}
	list, err := json.Marshal(r.Dirs)
	r.Env = append(r.Env, model.EnvRecord+"="+o.Scratch)
	return r, errors.Join(err, os.WriteFile(filepath.Join(o.Scratch, model.SuitesFile), list, 0o600))
}

func (o Options) reachesAnotherModule(pattern string) (reaches bool) {
	own := filepath.Join(gocmd.Root(o.Dir), "go.mod")
	// A folder that cannot be read has no suites either.
	_ = filepath.WalkDir(gocmd.Absolute(o.Dir, strings.TrimSuffix(pattern, "...")), func(path string, _ fs.DirEntry, _ error) error {
		reaches = reaches || filepath.Base(path) == "go.mod" && path != own
		return nil
	})
	return reaches
}

func (o Options) command(r build.Recorder) *exec.Cmd {
	env, flags := slices.Concat(os.Environ(), []string{"PWD=" + o.Dir}, r.Env), r.Flags
	var args []string
	if o.Flags.Ginkgo {
		// ginkgo has no flag for an overlay.
		if r.Overlay != "" {
			implied, _ := exec.Command("go", "env", "GOFLAGS").Output() // the go command has worked for the overlay
			env = append(env, fmt.Sprintf(`GOFLAGS=%s "-overlay=%s"`, bytes.TrimSpace(implied), r.Overlay))
		}
		if o.KeepGoing {
			flags = append(flags, "-keep-going")
		}
		args = slices.Concat(ginkgo(), flags, o.Flags.Own, o.Patterns, []string{"--"}, o.Flags.Passed)
	} else {
		if r.Overlay != "" {
			flags = append(flags, "-overlay="+r.Overlay)
		}
		args = slices.Concat([]string{"go", "test"}, flags, o.Patterns, o.Flags.Own)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = env
	return cmd
}

// ginkgo returns the job's own ginkgo command, or else that of the module's version.
func ginkgo() []string {
	if _, err := exec.LookPath("ginkgo"); err == nil {
		return []string{"ginkgo"}
	}
	return []string{"go", "run", "github.com/onsi/ginkgo/v2/ginkgo"}
}

// run passes an interruption on, since the command has a process group of its own. An exit code is no error.
func run(ctx context.Context, cmd *exec.Cmd) error {
	tree, err := reaper.Start(cmd)
	if err != nil {
		return err
	}
	defer tree.Kill()
	defer context.AfterFunc(ctx, func() {
		_ = syscall.Kill(-tree.Group, syscall.SIGINT) // it may have just ended
		time.AfterFunc(grace, tree.Kill)
	})()
	if err := cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	return nil
}

// readRecordings skips a file that a crash has cut off. Its failure is still hunted by its name.
func readRecordings(dir string) (all []model.Recording) {
	names, _ := fs.Glob(os.DirFS(dir), "*.json") // the pattern is valid
	for _, name := range names {
		var r model.Recording
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil && json.Unmarshal(data, &r) == nil {
			r.Trace = model.Link(model.FoldReleases(r.Trace, 0))
			all = append(all, r)
		}
	}
	return all
}
