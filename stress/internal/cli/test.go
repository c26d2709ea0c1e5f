package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/gotest"
	"github.com/unflake/unflake/stress/internal/hunt"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
	"github.com/unflake/unflake/stress/internal/triage"
)

// testOptions is the command line of unflake test.
type testOptions struct {
	hunt.Options
	flags       gocmd.TestFlags
	allowFlakes bool
}

// triageBudget is about what a maintainer waits for a job to be run again.
const triageBudget = 5 * time.Minute

func testCommand() *cobra.Command {
	o := testOptions{Options: hunt.Options{Log: os.Stderr, Lenient: true, Seed: rand.Uint64N(1_000_000)}}
	cmd := &cobra.Command{
		Use:   "test [packages] [flags] [-- go test flags | -- ginkgo flags]",
		Short: "Run go test or ginkgo, and say of each failure whether it is a flake",
		Long: `Run the tests as go test does, or as ginkgo does if a flag is one that only ginkgo has.
Nothing is delayed. Then find out by experiment whether each failure is a flake or a
regression. The packages are ./... by default. All of unflake's own output goes to the
standard error.

Exit code: 0 all tests passed, or each failure is an old flake and --allow-flakes is
set; 1 a test failed; 2 the tests could not run.`,
		Example: `  unflake test ./... --base origin/main -- -race -coverprofile cover.out
  unflake test ./test/... --base origin/main --allow-flakes -- -procs 4 -label-filter '!slow'`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var flags []string
			if o.Patterns, flags = splitArgs(cmd, args); len(o.Patterns) == 0 {
				o.Patterns = []string{"./..."}
			}
			if o.flags, err = gocmd.ParseTestFlags(flags); err != nil {
				return err
			}
			o.Flags, o.RunInCI = o.flags.ForTrials, o.flags.Run
			if o.Dir, err = os.Getwd(); err != nil {
				return err
			}
			if err := o.check(cmd.Context()); err != nil {
				return err
			}
			defer pruneCache()
			return o.run(cmd.Context())
		},
	}
	f := cmd.Flags()
	baseFlags(cmd, &o.Options)
	f.BoolVar(&o.allowFlakes, "allow-flakes", false, "exit with 0 if each failure is a flake that the base has too")
	f.DurationVar(&o.Budget, "budget", triageBudget, "how long to examine the failures, from the end of the builds")
	f.StringVar(&o.Out, "out", ".unflake", "`folder` for the report and the plans")
	workersFlag(cmd, &o.Workers)
	return cmd
}

func baseFlags(cmd *cobra.Command, o *hunt.Options) {
	cmd.Flags().StringVar(&o.Base, "base", "", "the `revision` without the change, to tell a regression from an old failure")
	cmd.Flags().StringVar(&o.Prepare, "prepare", "", "shell `command` to run at the top of the base, to generate what git ignores")
}

// check refuses before the tests what would fail after them.
func (o *testOptions) check(ctx context.Context) (err error) {
	if o.Dir, err = filepath.EvalSymlinks(o.Dir); err != nil {
		return err
	}
	switch {
	case o.Budget <= 0:
		return errors.New("--budget must be positive")
	case o.Out == "":
		return errors.New("--out needs a folder")
	case o.Base != "":
		_, err = checkout.Resolve(ctx, checkout.Top(o.Dir), o.Base)
	case o.allowFlakes:
		return errors.New("--allow-flakes needs --base, since only a flake that the base has too may pass")
	}
	return errors.Join(err, report.Retract(o.Out))
}

func (o testOptions) run(ctx context.Context) error {
	tmp, err := scratch.New()
	if err != nil {
		return err
	}
	defer tmp.Remove()
	ran, err := gotest.Run(ctx, gotest.Options{Dir: o.Dir, Patterns: o.Patterns, Flags: o.flags, Scratch: tmp.Path, KeepGoing: o.allowFlakes, Stdout: os.Stdout, Log: os.Stderr})
	if err != nil || ran.ExitCode == 0 {
		return err
	}
	if _, err := cireport.Read(ran.Output); err != nil {
		return errors.New("the command failed, but its output names no test that did")
	}
	fmt.Fprintln(os.Stderr, "unflake: finding out whether the failures are flakes")
	o.From, o.Recordings = ran.Output, ran.Recordings
	r, dir, err := hunt.Run(ctx, o.Options)
	if err != nil {
		fmt.Fprintln(os.Stderr, "unflake:", err)
		return exitCode(1)
	}
	show(os.Stderr, r, dir, report.Policy{})
	if !o.allowFlakes {
		return exitCode(1)
	}
	if why := o.whyNotAllowed(r, ran); why != "" {
		fmt.Fprintln(os.Stderr, "unflake: the job fails despite --allow-flakes, since", why)
		return exitCode(1)
	}
	fmt.Fprintln(os.Stderr, "unflake: the job passes, since each failure is a flake that the base has too")
	return nil
}

func (o testOptions) whyNotAllowed(r report.Report, ran gotest.Result) string {
	packages := map[string]bool{}
	for _, f := range r.Failures {
		packages[f.Package] = true
	}
	switch {
	case slices.ContainsFunc(r.Failures, func(f report.Failure) bool { return f.Triage != triage.OldFlake }) || len(r.Failures) == 0:
		return "a failure is not shown to be an old flake"
	case ran.Sign != "":
		return fmt.Sprintf("the output has %q besides", ran.Sign)
	case ran.Unfinished > 0:
		return "a suite ended before its last spec"
	case ran.FailedSuites > len(packages):
		return "a suite failed although none of its specs did"
	case o.flags.Shuffles:
		return "the order that -shuffle gave the tests cannot be tried again"
	case slices.ContainsFunc(r.Failures, func(f report.Failure) bool { return f.StopsOthers }):
		return "the flake has kept later specs from running"
	}
	return ""
}
