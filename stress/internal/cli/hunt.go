package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/types"
	"github.com/spf13/cobra"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/usercache"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/hunt"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/cireport"
)

// maxWorkers is the most that --workers takes.
const maxWorkers = 1024

func huntCommand() *cobra.Command {
	o := hunt.Options{Log: os.Stderr}
	var shard string
	var policy policyFlags
	var list bool
	cmd := &cobra.Command{
		Use:   "hunt [packages | FILE.go:LINE] [flags] [-- go test flags]",
		Short: "Repeat specs in other orders, and prove which order fails them",
		Long: `Repeat the specs of envtest suites in other orders, and prove which order fails them.
The packages are ./... by default. Those whose tests do not import envtest are never run.
FILE.go:LINE is the spec, container or table entry at that line.

Exit code: 0 no finding, or no spec has changed; 1 findings; 2 no finding, and a package
did not build or start, nothing was tested, the hunt was interrupted, or the budget
of --changed left a spec out.`,
		Example: `  unflake hunt ./internal/controller --focus "marks the widget ready"
  unflake hunt internal/controller/widget_test.go:42
  unflake hunt --from junit.xml --base origin/main
  unflake hunt --changed origin/main
  unflake hunt ./test/... --budget 30m --shard 0/4 --previous last-night -- -tags integration`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var flags []string
			if o.Patterns, flags = splitArgs(cmd, args); len(o.Patterns) == 0 {
				o.Patterns = []string{"./..."}
			}
			if o.Flags, err = gocmd.ParseFlags(flags); err != nil {
				return err
			}
			if cmd.Flags().Changed("shard") {
				if o.Shard, err = report.ParseShard(shard); err != nil {
					return fmt.Errorf("--shard: %w", err)
				}
			}
			if !cmd.Flags().Changed("seed") {
				o.Seed = rand.Uint64N(1_000_000)
			}
			if o.Dir, err = os.Getwd(); err != nil {
				return err
			}
			if o.Policy, err = policy.read(); err != nil {
				return err
			}
			if err := checkHunt(o); err != nil {
				return err
			}
			if cmd.Flags().Changed("changed") && o.Changed == "" {
				return errors.New("--changed needs a revision")
			}
			if list {
				return hunt.List(cmd.Context(), o, os.Stdout)
			}
			defer pruneCache()
			r, dir, err := hunt.Run(cmd.Context(), o)
			if err != nil {
				return err
			}
			return conclude(r, dir, o.Policy)
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&o.Focus, "focus", nil, "hunt the specs that match this `pattern`, or this text pasted from a log; may be repeated")
	f.StringVar(&o.LabelFilter, "label-filter", "", "hunt the specs whose Ginkgo labels match this `query`")
	f.StringVar(&o.Run, "run", "", "hunt the Go tests and subtests that match this `pattern`, as go test -run does")
	f.StringVar(&o.From, "from", "", "hunt the specs that failed in this `file`: JUnit, Ginkgo's JSON, go test -json or a console log")
	f.StringVar(&o.Changed, "changed", "", "hunt the specs that the changes since the merge base with this `revision` can affect")
	baseFlags(cmd, &o)
	f.BoolVar(&list, "list", false, "build, and print the specs that would be hunted")
	f.DurationVar(&o.Budget, "budget", 0, "how long to hunt, from the end of the build (default: until round 2 has run)")
	f.Uint64Var(&o.Seed, "seed", 0, "seed of the random draws (default: a random one)")
	f.StringVar(&shard, "shard", "", "take part `I/N` of the hunt, counted from 0")
	f.StringVar(&o.Out, "out", ".unflake", "`folder` for the report and the plans")
	f.StringVar(&o.Previous, "previous", "", "the last report's `folder`: replay its findings first, and mark what is new")
	f.BoolVar(&o.Quick, "quick", false, "stop at each spec's verdict: round 1 only, and no proof or margin")
	f.BoolVar(&o.Faults, "faults", false, "also fail controllers' writes, break watches and restart managers")
	f.BoolVar(&o.Leaks, "leaks", false, "report the goroutines that a stopped manager leaves behind")
	f.BoolVar(&o.Converge, "converge", false, "after a trial that passes, check that the controllers come to rest with nothing left to do")
	workersFlag(cmd, &o.Workers)
	policy.add(cmd)
	return cmd
}

// pruneCache spares our control plane, which plain test runs use with no word to us.
func pruneCache() {
	if built, err := controlplane.BuiltDir(); err == nil {
		usercache.Prune(time.Now(), built)
	}
}

func workersFlag(cmd *cobra.Command, workers *int) {
	cmd.Flags().IntVar(workers, "workers", 0, "test processes at once (default: as many as CPU and memory allow)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *workers < 0 || *workers > maxWorkers {
			return fmt.Errorf("--workers must be from 1 to %d", maxWorkers)
		}
		return nil
	}
}

// checkHunt refuses before the build what would fail after it.
func checkHunt(o hunt.Options) error {
	if o.Budget < 0 {
		return errors.New("--budget must not be negative")
	}
	if o.Quick && o.Faults {
		return errors.New("--quick ends before the faults are tried; leave out one of the two")
	}
	if o.Base != "" && o.From == "" {
		return errors.New("--base needs --from, which names the failures to compare")
	}
	if o.Out == "" {
		return errors.New("--out needs a folder")
	}
	if _, err := regexp.Compile(o.Run); err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	if _, err := types.ParseLabelFilter(o.LabelFilter); err != nil {
		return fmt.Errorf("--label-filter: %s", strings.TrimSpace(cireport.Uncoloured(err.Error())))
	}
	return nil
}
