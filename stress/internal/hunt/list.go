package hunt

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/report"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
)

// List prints the specs that Run would hunt, each after its line and a tab. It writes no report.
func List(ctx context.Context, o Options, out io.Writer) error {
	h, err := open(ctx, o)
	if err != nil {
		return err
	}
	var problems []error
	h.problem = func(pkg, cause string) { problems = append(problems, fmt.Errorf("%s: %s", pkg, cause)) }
	h.note = func(pkg, text string) { h.say("%s: %s", pkg, text) }
	tmp, err := scratch.New()
	if err != nil {
		return err
	}
	defer tmp.Remove()
	if h.pool, err = runner.NewPool(runner.Options{Scratch: tmp.Path, Log: o.Log}); err != nil {
		return err
	}
	defer h.pool.Close()
	suites, err := h.build(ctx, tmp.Path)
	if err != nil {
		return err
	}
	targets, err := h.choose(ctx, suites)
	if len(targets) == 0 && err == nil && len(problems) == 0 {
		h.say("%s", report.NothingChanged)
	}
	top := checkout.Top(h.Dir)
	for _, t := range targets {
		if !t.Spec.Pending && err == nil {
			_, err = fmt.Fprintf(out, "%s\t%s\n", shortPath(top, t.Spec.At), report.OneLine(t.Spec.Name))
		}
	}
	return errors.Join(append(problems, err)...)
}
