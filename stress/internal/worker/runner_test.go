package worker

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/packages"
	"github.com/unflake/unflake/stress/internal/testsuite"
	"github.com/unflake/unflake/stress/internal/trial"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTrials(t *testing.T) {
	tmp := t.TempDir()
	suite := must(build.One(t.Context(), build.Options{
		Dir: testsuite.Copy(t), Patterns: []string{"./troubles"}, Env: append(os.Environ(), "SHOP_COINS="+t.TempDir()), Scratch: tmp, Log: io.Discard,
		Flags: must(packages.ParseFlags([]string{"-ldflags", "-X example.com/shop/troubles.linked=b", "-shop.word=a"})),
	}))
	runner := func(t *testing.T, spec string) *Runner {
		t.Parallel()
		pool := must(NewPool(Options{Scratch: tmp, Leaks: spec == "leaks"}))
		t.Cleanup(pool.Close)
		return pool.Runner(suite, Spec{Name: spec, Test: "TestShop"})
	}

	t.Run("sites", func(t *testing.T) { testSites(t, runner(t, "passes every kind of site")) })
	t.Run("a failed trial is rolled back", func(t *testing.T) {
		r, held := runner(t, "fails and leaves an order"), trial.Trial{Plan: engine.Plan{{Site: engine.Site{Kind: engine.KindTest}, For: 1}}}
		if o := must(r.Run(t.Context(), held)); o.Failure == nil {
			t.Fatal("the first trial passed")
		}
		if len(r.pool.idle) != 1 || !r.passesControl(t.Context(), r.pool.idle[0].process, held) {
			t.Error("the worker was dropped, or the order is still there")
		}
	})
	t.Run("two managers", func(t *testing.T) {
		plan := engine.Plan{{Site: engine.Site{Kind: engine.KindStart, Manager: 2}, For: engine.Length(50 * time.Millisecond)}}
		o := must(runner(t, "has two managers").Run(t.Context(), trial.Trial{Plan: plan}))
		held := slices.DeleteFunc(o.Trace, func(e engine.Event) bool { return e.Type != engine.Held })
		if !o.Passed() || len(held) == 0 || slices.ContainsFunc(held, func(e engine.Event) bool { return e.Actor == "packer" }) {
			t.Errorf("got the failure %+v and the holds %+v, want only the second manager's", o.Failure, held)
		}
	})
	for spec, says := range map[string]string{"panics": "panic: boom", "hangs": "hung", "leaks": "troubles.forgotten"} {
		t.Run("the trial's result when it "+spec, func(t *testing.T) {
			r := runner(t, spec)
			if spec == "hangs" {
				r.longest = time.Nanosecond // as if a control had shown that it is quick
			}
			if o := must(r.Run(t.Context(), trial.Trial{})); o.Failure == nil || !strings.Contains(o.Failure.Says, says) {
				t.Errorf("got the failure %+v, want one that says %q", o.Failure, says)
			}
		})
	}
	for _, spec := range []string{"is killed once", "floods once", "loses its API server once"} {
		t.Run("not the spec's fault when it "+spec, func(t *testing.T) {
			r := runner(t, spec)
			if o := must(r.Run(t.Context(), trial.Trial{})); !o.Passed() || r.pool.Stats().Replaced != 1 {
				t.Errorf("got %+v after %d replacements, want a pass after 1", o.Failure, r.pool.Stats().Replaced)
			}
		})
	}
}

func testSites(t *testing.T, r *Runner) {
	sites := []engine.Site{
		{Kind: engine.KindStart, Manager: 1, Start: 2, Actor: "packer"},
		{Kind: engine.KindHandler, Manager: 1, Start: 1, Actor: "packer", Resource: "configmaps", Verb: "add", Nth: 1},
		{Kind: engine.KindWatch, Manager: 1, Start: 2, Resource: "configmaps"},
		{Kind: engine.KindRequest, Actor: "packer", Resource: "configmaps", Verb: "patch", When: engine.After},
		{Kind: engine.KindReconcile, Actor: "packer", Nth: 1},
		{Kind: engine.KindTest, Resource: "configmaps", Verb: "create", When: engine.Before, Nth: 2},
	}
	var plan engine.Plan
	for _, site := range sites {
		plan = append(plan, engine.Hold{Site: site, For: engine.Length(50 * time.Millisecond)})
	}
	// The watch only has an event to hold if the order comes after its list.
	plan[5].For = engine.Length(3 * time.Second)
	for i, fresh := range []bool{true, false} {
		o := must(r.Run(t.Context(), trial.Trial{Plan: plan}))
		if !o.Passed() || o.Fresh != fresh || len(o.Unfired(plan)) > 0 {
			t.Fatalf("trial %d: failure %+v, fresh %t, unfired %v", i, o.Failure, o.Fresh, o.Unfired(plan))
		}
		for what, is := range map[string]func(engine.Event) bool{
			"the step":           func(e engine.Event) bool { return e.Type == engine.Stepped && e.Text == "ordering" },
			"the wait's timeout": func(e engine.Event) bool { return e.Type == engine.Waiting && e.Took == 8*time.Second },
			"the Secret, its line": func(e engine.Event) bool {
				return e.ObjectKind == "Secret" && strings.Contains(e.Line, "troubles_test.go:")
			},
		} {
			if !slices.ContainsFunc(o.Trace, is) {
				t.Errorf("the trace lacks %s", what)
			}
		}
		if trace := string(must(json.Marshal(o.Trace))); strings.Contains(trace, "hunter2") || strings.Contains(trace, "aHVudGVyMg") {
			t.Error("the trace holds the contents of a Secret")
		}
	}
	if _, held := must(r.Run(t.Context(), trial.Trial{})).Trace.Last(engine.Held); held {
		t.Error("a hold outlived its trial")
	}
}
