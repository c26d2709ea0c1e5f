package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/report"
)

// policyFlags say which findings fail the job.
type policyFlags struct {
	report.Policy
	suppress string
}

func (p *policyFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&p.suppress, "suppress", "", "`file` of findings that do not fail the job (default: "+report.SuppressionsName+" at the top of the checkout)")
	f.DurationVar(&p.Margin, "fail-margin", 0, "let races pass whose margin is at least this long")
	f.BoolVar(&p.OnlyNew, "fail-new", false, "let findings pass that the previous report had too")
}

func (p *policyFlags) read() (report.Policy, error) {
	if p.Margin < 0 {
		return p.Policy, errors.New("--fail-margin must not be negative")
	}
	path := p.suppress
	if dir, err := os.Getwd(); path == "" && err == nil {
		path = filepath.Join(checkout.Top(dir), report.SuppressionsName)
	}
	var err error
	if p.Suppressions, err = report.ReadSuppressions(path); p.suppress == "" && errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return p.Policy, err
}

// show prints a report.
func show(w io.Writer, r report.Report, dir string, p report.Policy) {
	if len(r.Specs)+len(r.Failures) > 0 || r.NothingChanged {
		r.Print(w, dir)
	}
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		r.Annotate(w, p, dir)
	}
	for _, problem := range r.Problems {
		fmt.Fprintln(os.Stderr, "unflake:", problem)
	}
}

// conclude prints a report, and returns its exit code.
func conclude(r report.Report, dir string, p report.Policy) error {
	show(os.Stdout, r, dir, p)
	code := p.ExitCode(r)
	switch {
	case r.Unfinished:
		fmt.Fprintln(os.Stderr, "unflake: interrupted")
	case code == 2 && r.Changed != "" && r.LeftOut() > 0:
		fmt.Fprintf(os.Stderr, "unflake: the change can affect %s that the budget left untested\n", report.Count(r.LeftOut(), "spec"))
	case code == 2 && r.NeverPassed() > 0:
		fmt.Fprintf(os.Stderr, "unflake: the budget ended before %s had passed once\n", report.Count(r.NeverPassed(), "failing spec"))
	case code == 2 && len(r.Problems) == 0:
		fmt.Fprintln(os.Stderr, "unflake: nothing was tested")
	}
	return exitCode(code)
}

func mergeCommand() *cobra.Command {
	var out string
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "merge DIR... --out DIR",
		Short: "Join the reports of a hunt's shards into one",
		Long: `Join the reports of a hunt's shards into one, with duplicates folded.

Exit code: 0 no finding; 1 findings; 2 no finding, and a shard is missing, was cut
off or had a problem.`,
		Example: "  unflake merge shards/* --out report",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			policy, err := flags.read()
			if err != nil {
				return err
			}
			folder, err := report.OpenFolder(out)
			if err != nil {
				return err
			}
			defer folder.Close()
			r, err := folder.Merge(dirs)
			if err != nil {
				return err
			}
			for _, note := range policy.Suppress(r.Findings, time.Now()) {
				fmt.Fprintln(os.Stderr, note)
			}
			if err := folder.Write(&r, policy); err != nil {
				return err
			}
			return conclude(r, folder.Dir, policy)
		},
	}
	cmd.Flags().StringVar(&out, "out", ".unflake", "`folder` for the joined report")
	flags.add(cmd)
	return cmd
}
