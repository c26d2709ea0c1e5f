// Package hunt runs a whole hunt: packages, build, workers, search, findings, report.
package hunt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
)

// Options is the command line of a hunt.
type Options struct {
	Dir              string
	Patterns         []string
	Flags            gocmd.Flags
	Focus            []string
	LabelFilter, Run string
	From, Previous   string
	Changed          string
	// Base is the revision to compare the failures of From with, and Prepare a command to run in its checkout.
	Base, Prepare string
	// Recordings has the traces of those failures, where the run that had them was recorded.
	Recordings []model.Recording
	// RunInCI is the pattern of -run that their job had, if it is known.
	RunInCI string
	// Lenient is set if it is no error that none of those failures is in an envtest suite.
	Lenient         bool
	Budget          time.Duration
	Seed            uint64
	Workers         int
	Shard           report.Shard
	Out             string
	Quick, Faults   bool
	Leaks, Converge bool
	Policy          report.Policy
	Log             io.Writer
}

// hunt is the state of one hunt.
type hunt struct {
	Options
	pool     *runner.Pool
	ledger   *ledger
	ci       []cireport.Case
	matched  map[cireport.Case]bool
	previous previous
	code     byCode
	base     base
	// problem and note take what is to be said of a package.
	problem, note func(pkg, text string)
	// listed is every spec, hunted or not.
	listed []*target
	// servers is the versions of the API server that have been named.
	servers []string
	// dead is the suites that cannot start.
	dead map[*build.Suite]bool
}

// open reads what the user hands in.
func open(ctx context.Context, o Options) (h *hunt, err error) {
	h = &hunt{Options: o, matched: map[cireport.Case]bool{}, dead: map[*build.Suite]bool{}}
	// The go command and the compiler name files without symbolic links.
	if h.Dir, err = filepath.EvalSymlinks(o.Dir); err != nil {
		return nil, err
	}
	if o.From != "" {
		if h.ci, err = cireport.Read(o.From); err != nil {
			return nil, err
		}
	}
	if h.previous, err = readPrevious(o.Previous, o.Converge); err != nil {
		return nil, err
	}
	return h, errors.Join(h.readCode(ctx), h.readBase(ctx))
}

// Run hunts, and writes the report even if ctx ends early.
func Run(ctx context.Context, o Options) (r report.Report, dir string, err error) {
	h, err := open(ctx, o)
	if err != nil {
		return r, "", err
	}
	folder, err := report.OpenFolder(o.Out)
	if err != nil {
		return r, "", err
	}
	defer folder.Close()
	if folder.Dir != o.Out {
		h.say("another hunt is writing to %s; this one writes to %s", o.Out, folder.Dir)
	}
	if err := h.previous.copyTo(folder); err != nil {
		return r, "", err
	}
	tmp, err := scratch.New()
	if err != nil {
		return r, "", err
	}
	defer tmp.Remove()
	if h.pool, err = runner.NewPool(runner.Options{Scratch: tmp.Path, Workers: o.Workers, Leaks: o.Leaks, Log: o.Log}); err != nil {
		return r, "", err
	}
	defer h.pool.Close()
	h.ledger = &ledger{
		head:   report.Report{Seed: o.Seed, Shard: o.Shard.String(), Changed: o.Changed, Base: o.Base, Commit: checkout.Commit(ctx, o.Dir), Started: time.Now().UTC().Truncate(time.Second)},
		policy: o.Policy, previous: h.previous, pool: h.pool, folder: folder, top: checkout.Top(h.Dir), leaks: o.Leaks,
		index: map[specKey]int{}, entries: map[string]entry{}, gone: map[string]bool{},
	}
	h.problem, h.note = h.ledger.problem, h.ledger.note

	// Whatever stops the hunt, the report in the folder must not be an earlier one's.
	_, _, err = h.ledger.finish(true)
	if err := errors.Join(err, folder.BeginTrials()); err != nil {
		return r, "", err
	}
	err = h.buildAndSearch(ctx, tmp.Path)
	if err != nil && ctx.Err() == nil {
		h.ledger.problem("", err.Error())
	}
	h.ledger.head.Failures = h.failures()
	h.ledger.foreseePatches(ctx)
	r, notes, err := h.ledger.finish(ctx.Err() != nil)
	for _, note := range notes {
		h.say("%s", note)
	}
	return r, folder.Dir, err
}

// build builds the suites that may have specs to hunt, and gives each a control plane.
func (h *hunt) build(ctx context.Context, tmp string) ([]*build.Suite, error) {
	built, err := build.All(ctx, build.Options{
		Dir: h.Dir, Patterns: h.Patterns, Flags: h.Flags, Env: os.Environ(), Scratch: tmp, Choose: h.worthBuilding, Log: h.Log,
	})
	if h.Lenient && errors.Is(err, build.ErrNoSuite) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, p := range built.Problems {
		h.problem(p.Package, p.Cause)
	}
	if len(built.Foreign) > 0 {
		h.say("not run, since their tests do not import envtest: %s, such as %s", report.Count(len(built.Foreign), "package"), built.Foreign[0])
	}
	for _, suite := range built.Suites {
		if len(suite.Unmarked) > 0 {
			h.note(suite.ImportPath, "these files could not be instrumented, so their races get no remedy: "+strings.Join(suite.Unmarked, ", "))
		}
		if err := h.pool.Provide(ctx, suite); err != nil {
			return nil, err
		}
	}
	return built.Suites, nil
}

func (h *hunt) worthBuilding(all []gocmd.Package) []gocmd.Package {
	if h.Changed != "" {
		all = h.touchedByChange(all)
	}
	return h.failedInCI(all)
}

func (h *hunt) buildAndSearch(ctx context.Context, tmp string) error {
	suites, err := h.build(ctx, tmp)
	if err != nil {
		return err
	}
	h.buildBase(ctx, suites)
	h.ledger.begin()
	if len(suites) > 0 && !slices.ContainsFunc(suites, func(s *build.Suite) bool { return s.Module.Dir != suites[0].Module.Dir }) {
		h.ledger.head.Source = checkout.Address(ctx, suites[0].Module.Dir)
	}
	h.say("listing the specs")
	if h.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, h.Budget)
		defer cancel()
	}
	targets, err := h.choose(ctx, suites)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errors.New("the budget ended before the specs were listed")
	} else if err != nil {
		return err
	}
	for _, t := range targets {
		h.ledger.add(t)
	}
	if targets = slices.DeleteFunc(targets, func(t *target) bool { return t.Spec.Pending }); len(targets) == 0 {
		h.ledger.head.NothingChanged = h.Changed != ""
		return nil
	}
	h.say("hunting %s with seed %d", report.Count(len(targets), "spec"), h.Seed)
	defer h.showProgress()()
	err = h.searchAll(ctx, targets)
	h.findChangedLines(ctx, targets, tmp)
	return err
}

func (h *hunt) say(format string, args ...any) {
	_, _ = fmt.Fprintf(h.Log, format+"\n", args...) // progress is not worth failing for
}
