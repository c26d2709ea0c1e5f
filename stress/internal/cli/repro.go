package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/unflake/unflake/stress/internal/repro"
)

// maxCount is the most that --count takes.
const maxCount = 1000

// planCommand adds what the commands that take a plan share.
func planCommand(cmd *cobra.Command, count int, run func(repro.Options) error) *cobra.Command {
	o := repro.Options{Out: os.Stdout, Log: os.Stderr}
	cmd.Flags().IntVar(&o.Count, "count", count, "how many runs of the plan")
	workersFlag(cmd, &o.Workers)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if args, o.Flags = splitArgs(cmd, args); len(args) != 1 {
			return fmt.Errorf("%s takes one plan, not %d", cmd.Name(), len(args))
		}
		if o.Count < 1 || o.Count > maxCount {
			return fmt.Errorf("--count must be from 1 to %d", maxCount)
		}
		o.Plan = args[0]
		if o.Dir, err = os.Getwd(); err != nil {
			return err
		}
		return run(o)
	}
	return cmd
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay PLAN [flags] [-- go test flags]",
		Short: "Run a saved plan again",
		Long: `Run a saved plan again, and print the counts and the failure.

Exit code: 0 every run passed; 1 the failure came back; 2 it could not run, failed in
another way, or passed with a hold that never fired.`,
		Example: "  unflake replay plan.yaml --count 10\n  unflake replay plan.yaml --delve 2345",
	}
	port := cmd.Flags().Uint16("delve", 0, "run once under Delve, listening on this `port` of 127.0.0.1")
	return planCommand(cmd, 3, func(o repro.Options) error {
		if *port != 0 {
			return failIf(repro.Debug(cmd.Context(), o, int(*port)))
		}
		return failIf(repro.Replay(cmd.Context(), o))
	})
}

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify PLAN --base REV [flags] [-- go test flags]",
		Short: "Show whether the working tree fixes a plan's failure",
		Long: `Run a plan on a revision and on the working tree, interleaved. Then try the working
tree under longer holds, and in the rounds of a hunt. The spec must pass with no
extra time, and still check and write what it did.

Exit code: 0 fixed; 1 not fixed; 2 could not tell.`,
		Example: "  unflake verify plan.yaml --base HEAD\n  unflake verify plan.yaml --base main --prepare 'make manifests'",
	}
	var c repro.Comparison
	cmd.Flags().BoolVar(&c.NewAssertion, "new-assertion", false, "accept a spec that now asserts or writes something else than it did")
	cmd.Flags().StringVar(&c.Base, "base", "", "the `revision` before the fix")
	cmd.Flags().StringVar(&c.Prepare, "prepare", "", "shell `command` to run at the top of the base, to generate what git ignores")
	cobra.CheckErr(cmd.MarkFlagRequired("base"))
	return planCommand(cmd, 10, func(o repro.Options) error {
		fixed, err := repro.Verify(cmd.Context(), o, c)
		return failIf(!fixed, err)
	})
}

func fixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix REPORT_FOLDER | PLAN [--write] [--workarounds] [flags] [-- go test flags]",
		Short: "Print verified patches for the races that are their specs' fault",
		Long: `Write the remedies of a report's findings, or of one plan's, as patches. Each is
verified in a scratch copy. They are printed as one diff for git apply; all else, such as
a description for the pull request, goes to the standard error.

Exit code: 0 at least one verified patch; 1 none; 2 it could not run.`,
		Example: "  unflake fix .unflake | git apply\n  unflake fix .unflake --write --workarounds\n  unflake fix plan.yaml --write",
	}
	var fo repro.FixOptions
	cmd.Flags().BoolVar(&fo.Write, "write", false, "apply the patches too")
	cmd.Flags().BoolVar(&fo.Workarounds, "workarounds", false, "also write the remedies that may hide something, each with its reason in a comment")
	return planCommand(cmd, 5, func(o repro.Options) error {
		fixed, err := repro.Fix(cmd.Context(), o, fo)
		return failIf(!fixed, err)
	})
}
