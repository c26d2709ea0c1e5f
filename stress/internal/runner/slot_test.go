package runner

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/runner/machine"
	"github.com/unflake/unflake/stress/internal/runner/network"
	"github.com/unflake/unflake/stress/internal/runner/plane"
	"github.com/unflake/unflake/stress/internal/testsuite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bench is a package of the sample project, with a pool that runs one trial at a time.
type bench struct {
	pool  *Pool
	suite *build.Suite
	coins string
}

func newBench(t *testing.T, pkg string, flags ...string) bench {
	b := bench{coins: t.TempDir()}
	b.suite = must(build.One(t.Context(), build.Options{
		Dir: testsuite.Copy(t), Patterns: []string{pkg}, Env: append(os.Environ(), "SHOP_COINS="+b.coins), Scratch: t.TempDir(), Log: io.Discard,
		Flags: must(gocmd.ParseFlags(flags)),
	}))
	b.pool = must(NewPool(Options{Scratch: t.TempDir(), Workers: 1, Leaks: true, Log: io.Discard}))
	t.Cleanup(b.pool.Close)
	must(0, b.pool.Provide(t.Context(), b.suite))
	return b
}

// with returns a copy of the bench with an environment variable set. The pool has no history for the copied suite.
func (b bench) with(variable string) bench {
	suite := *b.suite
	suite.Env = append(slices.Clone(suite.Env), variable)
	b.suite = &suite
	return b
}

func (b bench) run(t *testing.T, jobs ...Job) []model.Outcome {
	t.Helper()
	outcomes, err := must(b.pool.Acquire(t.Context())).Run(t.Context(), b.suite, jobs...)
	if err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func ginkgoJob(spec string, plan ...model.Hold) Job {
	return Job{Spec: Spec{Name: spec, Test: "TestShop"}, Trial: model.Trial{Plan: plan}}
}

func TestTrials(t *testing.T) {
	b := newBench(t, "./troubles", "-ldflags", "-X example.com/shop/troubles.linked=b", "-shop.word=a")

	t.Run("sites", func(t *testing.T) { testPoints(t, b) })
	t.Run("a suite's own reports do not run", func(t *testing.T) {
		if _, err := os.Stat(filepath.Join(b.coins, "reported")); err == nil {
			t.Error("ReportBeforeSuite ran")
		}
	})
	t.Run("two managers", func(t *testing.T) {
		o := b.run(t, ginkgoJob("has two managers", model.Hold{Point: model.Point{Kind: model.KindStart, Manager: 2}, For: model.Length(50 * time.Millisecond)}))[0]
		held := slices.DeleteFunc(o.Trace, func(e model.Event) bool { return e.Type != model.Held })
		if !o.Passed() || len(held) == 0 || slices.ContainsFunc(held, func(e model.Event) bool { return e.Actor == "packer" }) {
			t.Errorf("got the failure %+v and the holds %+v, want only the second manager's", o.Failure, held)
		}
	})
	for spec, says := range map[string]string{
		"panics": "panic: boom", "hangs": "hung", "leaks": "troubles.forgotten", "says that a port is taken, and fails": "a reason of its own",
	} {
		t.Run("the trial's result when it "+spec, func(t *testing.T) {
			own := b.with("SHOP_CASE=" + spec)
			if spec == "hangs" {
				own.suite.Flags.Timeout = 5 * time.Second
			}
			if o := own.run(t, ginkgoJob(spec))[0]; o.Failure == nil || !strings.Contains(o.Failure.Says, says) {
				t.Errorf("got the failure %+v, want one that says %q", o.Failure, says)
			}
		})
	}
	for _, spec := range []string{"is killed once", "floods once", "loses its API server once", "calls servers of its own"} {
		t.Run("not the spec's fault when it "+spec, func(t *testing.T) {
			if o := b.run(t, ginkgoJob(spec))[0]; !o.Passed() {
				t.Errorf("got %+v, want a pass", o.Failure)
			}
		})
	}
	t.Run("a harmless line about a port hides no failure", func(t *testing.T) {
		if o := b.run(t, ginkgoJob("always logs that a port is taken, and fails once"))[0]; o.Failure == nil {
			t.Error("the failure was replaced by a second run")
		}
	})
	t.Run("the values of Secrets are masked", func(t *testing.T) {
		o := b.run(t, ginkgoJob("prints a Secret"))[0]
		all := o.Log + o.Failure.Message + o.Failure.Says + string(must(json.Marshal(o.Trace)))
		for _, value := range []string{"hunter2", "aHVudGVyMg", "104 117 110", "0x68, 0x75", "200, 201", "200 201"} {
			if strings.Contains(all, value) || !strings.Contains(o.Failure.Message, "[secret]") {
				t.Errorf("%q is in:\n%s\n%s", value, o.Failure.Message, o.Log)
			}
		}
	})
	t.Run("a BeforeSuite that fails at times is a failure", func(t *testing.T) {
		if o := b.with("SHOP_FAILS_ONCE=1").run(t, ginkgoJob("has two managers"))[0]; o.Failure == nil || o.Failure.Node != "SynchronizedBeforeSuite" {
			t.Errorf("got the failure %+v", o.Failure)
		}
	})
	t.Run("one process serves the steps of a container", func(t *testing.T) { testSteps(t, b) })
	t.Run("a fixed port is not the spec's fault", func(t *testing.T) { testFixedPort(t, b) })
	t.Run("trials with a fixed port get networks of their own", func(t *testing.T) { testOwnNetworks(t, b) })
}

func testPoints(t *testing.T, b bench) {
	points := []model.Point{
		{Kind: model.KindStart, Manager: 1, Start: 2, Actor: "packer"},
		{Kind: model.KindHandler, Manager: 1, Start: 1, Actor: "packer", Resource: "configmaps", Verb: "add", Nth: 1},
		{Kind: model.KindWatch, Manager: 1, Start: 2, Group: model.CoreGroup, Resource: "configmaps"},
		{Kind: model.KindRequest, Actor: "packer", Resource: "configmaps", Verb: "patch", When: model.After},
		{Kind: model.KindReconcile, Actor: "packer", Nth: 1},
		{Kind: model.KindRead, Actor: "packer", Resource: "configmaps", Ordinal: 2, Time: 1},
	}
	var plan model.Plan
	for _, point := range points {
		plan = append(plan, model.Hold{Point: point, For: model.Length(50 * time.Millisecond)})
	}
	// The watch has an event to hold only if the order is created after the informer's initial list.
	plan = append(plan, model.Hold{
		Point: model.Point{Kind: model.KindTest, Resource: "configmaps", Verb: "create", When: model.Before, Nth: 2},
		Until: model.Until{Hit: model.Point{Kind: model.KindReconcile, Start: 2}}, Patience: model.Length(time.Minute), For: model.Length(time.Minute),
	})
	o := b.run(t, ginkgoJob("passes every kind of site", plan...))[0]
	if !o.Passed() || len(o.Unfired(plan)) > 0 {
		t.Fatalf("failure %+v, unfired %v", o.Failure, o.Unfired(plan))
	}
	for what, is := range map[string]func(model.Event) bool{
		"the step":           func(e model.Event) bool { return e.Type == model.NodeBegan && e.Text == "ordering" },
		"the wait's timeout": func(e model.Event) bool { return e.Type == model.Waiting && e.Took == 8*time.Second },
		"why a hold ended": func(e model.Event) bool {
			return e.Type == model.Held && e.Hold == len(points) && e.Ended == model.Reached
		},
		"the Secret, its line": func(e model.Event) bool {
			return e.ObjectKind == "Secret" && strings.Contains(e.Line, "troubles_test.go:")
		},
		"the controller's line": func(e model.Event) bool {
			return e.Verb == "patch" && strings.Contains(e.Line, "stamp.go:") && len(e.HappensAfter) == 1 && o.Trace[e.HappensAfter[0]].Type == model.Read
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

func testSteps(t *testing.T, b bench) {
	starve := model.Hold{Point: model.Point{Actor: "packer"}, Until: model.Until{State: model.StateWaiting}, For: model.Length(time.Minute)}
	first, third := ginkgoJob("A parcel first"), ginkgoJob("A parcel third", starve)
	third.Spec.Ordered, third.After = true, []string{"A parcel first", "A parcel second"}
	if !third.CanFollow(first) || first.CanFollow(third) {
		t.Fatal("only the third step can follow the first")
	}
	outcomes := b.run(t, first, third)
	for i, name := range []string{"first", "third"} {
		o := outcomes[i]
		made := slices.DeleteFunc(slices.Clone(o.Trace), func(e model.Event) bool { return e.Verb != "create" })
		if !o.Passed() || len(made) != 1 || made[0].Name != name || made[0].Nth != 1 || o.Trace.Fired(0) != (name == "third") {
			t.Errorf("the %s step: failure %+v, creates %+v, held %t", name, o.Failure, made, o.Trace.Fired(0))
		}
	}
}

func testFixedPort(t *testing.T, b bench) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	must(0, free.Close())
	b = b.with("SHOP_ADDRESS=" + free.Addr().String())
	b.pool = must(NewPool(Options{Scratch: t.TempDir(), Workers: 2, Log: io.Discard}))
	defer b.pool.Close()
	// These trials reveal no fixed port, so later trials run in parallel.
	b.run(t, ginkgoJob("calls servers of its own"))
	b.run(t, ginkgoJob("calls servers of its own"))
	// This spec's first trial reveals none either. It has the checkout locked, so it must not wait for a second trial.
	listening := filepath.Join(b.coins, "listening")
	must(0, os.Mkdir(listening, 0o700))
	b.run(t, ginkgoJob("needs a fixed port"))
	must(0, os.Remove(listening))
	var both sync.WaitGroup
	for range 2 {
		slot := must(b.pool.Acquire(t.Context()))
		both.Add(1)
		go func() {
			defer both.Done()
			if outcomes, err := slot.Run(t.Context(), b.suite, ginkgoJob("needs a fixed port")); err != nil || outcomes[0].Failure != nil {
				t.Errorf("got %+v, %v", outcomes, err)
			}
		}()
	}
	both.Wait()
	if _, err := os.Stat(filepath.Join(b.coins, "collided")); err != nil {
		t.Error("the trials never met")
	}
}

func testOwnNetworks(t *testing.T, b bench) {
	outside := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = outside.Close() }()
	b = b.with("SHOP_ADDRESS=" + outside.Addr().String())
	b.pool = must(NewPool(Options{Scratch: t.TempDir(), Workers: 1, Log: io.Discard}))
	defer b.pool.Close()
	must(0, os.MkdirAll(filepath.Join(b.coins, "listening"), 0o700)) // so that the spec does not wait for a second trial
	sharing := &b.pool.historyOf(b.suite).sharing
	sharing.vetted, sharing.fixed = true, true

	// The port is in use on the host, and the second trial reuses the first trial's control plane.
	if n, err := network.New(); err == nil {
		n.Close()
		for _, wantNew := range []bool{true, false} {
			if o := b.run(t, ginkgoJob("needs a fixed port"))[0]; !o.Passed() || o.NewPlane != wantNew || b.pool.FixedPort(b.suite) != "" {
				t.Errorf("got the failure %+v, a new plane: %t", o.Failure, o.NewPlane)
			}
		}
		if o := b.run(t, ginkgoJob("calls its own server too early, once"))[0]; o.Failure == nil || b.pool.FixedPort(b.suite) != "" {
			t.Error("a flake was put down to the trial's network")
		}
	}
	if o := b.run(t, ginkgoJob("calls a server outside"))[0]; !o.Passed() || b.pool.FixedPort(b.suite) == "" {
		t.Errorf("got the failure %+v, want a pass and trials that take turns", o.Failure)
	}
}

func TestEachSpecAddsToTheHangLimit(t *testing.T) {
	h := &history{suite: &build.Suite{}, lengths: map[string]time.Duration{"quick": time.Second}}
	job := ginkgoJob("quick")
	alone, _ := Options{}.requestFor([]Job{job})
	job.After = []string{"unknown", "other"}
	after, _ := Options{}.requestFor([]Job{job})
	if h.limit(alone) > time.Minute || h.limit(after) < 2*firstLimit {
		t.Errorf("got %s alone and %s after two specs of unknown length", h.limit(alone), h.limit(after))
	}
}

func TestPlanesKeepToTheirSpace(t *testing.T) {
	limits := machine.Limits{CPUs: 2, Memory: 1 << 40}
	for free, want := range map[int64]int{1 << 40: 24, 1 << 30: 7, 1 << 20: 1} {
		if got := Room(limits, AssumedMemory, Space(limits, free)); got != want {
			t.Errorf("got room for %d with %d bytes free, want %d", got, free, want)
		}
	}
}

func TestTrialsAtOnce(t *testing.T) {
	roomy := machine.Limits{CPUs: 2, Memory: 24 << 30}
	for name, c := range map[string]struct {
		limits                     machine.Limits
		workers, spare, idle, want int
	}{
		"busy CPUs":               {roomy, 0, 0, 9, 3},
		"idle CPUs":               {roomy, 0, 1, 9, 21},
		"briefly idle, no plane":  {roomy, 0, 1, 0, 3},
		"long idle, no plane":     {roomy, 0, spareForPlane, 0, 21},
		"a container's CPU quota": {machine.Limits{CPUs: 0.5, Memory: 24 << 30}, 0, 9, 9, 6},
		"a container's memory":    {machine.Limits{CPUs: 16, Memory: 3 << 30}, 0, 9, 9, 2},
		"too little memory":       {machine.Limits{CPUs: 16, Memory: 1 << 20}, 0, 9, 9, 1},
		"the user's say":          {machine.Limits{CPUs: 1, Memory: 1 << 30}, 5, 0, 0, 5},
	} {
		p, s := newPool(Options{Workers: c.workers}, c.limits), Stats{}
		s.Planes.Idle = c.idle
		for p.mayStart(s, c.spare) {
			s.Running++
		}
		if s.Running != c.want {
			t.Errorf("%s: got %d at once, want %d", name, s.Running, c.want)
		}
	}
	for ready, want := range map[int]bool{3: false, 4: true} {
		if got := newPool(Options{}, roomy).mayStart(Stats{Running: 3, Planes: plane.Stats{Idle: 1, Cloning: 1, Ready: ready}}, 0); got != want {
			t.Errorf("beside a clone, with %d planes for 3 trials, another may start: %t", ready, got)
		}
	}
	if !newPool(Options{}, roomy).mayStart(Stats{Running: 3, Planes: plane.Stats{Idle: 1, Cloning: 1}}, spareBesideClone) {
		t.Error("idle CPUs and another suite's idle plane stay unused beside a clone")
	}
	if newPool(Options{}, roomy).mayStart(Stats{Running: 3, Queued: 2}, spareForPlane) {
		t.Error("a plane is added while trials wait for the first")
	}
}
