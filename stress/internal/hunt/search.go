package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"syscall"

	"golang.org/x/mod/semver"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
)

const openWatch = "it stops its control plane while a watch is open; under go test that can time out waiting for kube-apiserver to stop, so end the manager first"

// searchAll searches the specs until none wants another trial, or ctx ends.
func (h *hunt) searchAll(ctx context.Context, hunted []*target) error {
	// What a change affects most goes first, then known findings, and then the specs that have had least.
	slices.SortStableFunc(hunted, func(a, b *target) int {
		return cmp.Or(int(a.reach-b.reach), len(h.previous.known(b))-len(h.previous.known(a)), h.previous.trials(a)-h.previous.trials(b))
	})
	targets, runs := slices.Concat(hunted, h.probesFor(hunted)), h.suiteRunsFor(hunted)
	var scheduled []*schedule.Target
	// changed has what to do when a trial of each has ended.
	changed := map[*schedule.Target]func() error{}
	add := func(t *schedule.Target, whenChanged func() error) {
		scheduled = append(scheduled, t)
		changed[t] = whenChanged
	}
	for _, t := range targets {
		t.Search = h.newSearch(t)
		add(&t.Target, func() error {
			meetNeighbours(t, targets)
			err := h.takeIn(t, hunted)
			h.startSuiteRuns(runs)
			return err
		})
	}
	for _, t := range hunted {
		if t.onBase = h.baseTargetOf(t); t.onBase != nil {
			add(t.onBase, func() error {
				h.triage(t)
				return nil
			})
			h.triage(t)
		}
	}
	for _, run := range runs {
		add(&run.Target, func() error { return h.endSuiteRun(run) })
	}
	defer h.noteWhatIsLeft(ctx, hunted)
	defer h.noteReuse(targets)
	return schedule.Run(ctx, h.pool, scheduled, schedule.Listener{
		Started: func(t *schedule.Target, priority search.Priority) {
			h.ledger.setPhase(activity(priority, min(slices.Index(scheduled, t), len(hunted)-1), len(hunted)))
		},
		Collided: func(t *schedule.Target, cause string) {
			h.ledger.note(t.Suite.ImportPath, cause)
			if i := slices.Index(scheduled, t); i < len(hunted) {
				_ = h.ledger.judge(hunted[i]) // if this fails, so will the last write
			}
		},
		Changed: func(t *schedule.Target) error {
			err := changed[t]()
			for _, other := range scheduled {
				if other != t {
					other.Pack()
				}
			}
			return err
		},
	})
}

// takeIn records a spec's latest trial, or why it could not run.
func (h *hunt) takeIn(t *target, hunted []*target) error {
	h.nameServer(t.Suite)
	if t.Latest.OpenWatch != "" {
		h.ledger.note(t.Suite.ImportPath, openWatch)
	}
	switch {
	case t.probe:
		return nil
	case t.Err != nil:
		return h.giveUp(t, hunted)
	}
	tryOrdersOfCI(hunted)
	err := h.ledger.record(t)
	h.triage(t)
	return err
}

func (h *hunt) noteReuse(targets []*target) {
	for _, t := range targets {
		if why := h.pool.WhyNotReused(t.Suite); why != "" {
			h.note(t.Suite.ImportPath, why)
		}
	}
}

// nameServer says once which API server the trials run against. Its defaults can decide whether a spec passes.
func (h *hunt) nameServer(suite *build.Suite) {
	server := h.pool.Server(suite)
	if server == "" || slices.Contains(h.servers, server) {
		return
	}
	h.servers = append(h.servers, server)
	text := "the API server is " + server
	if wanted := controlplane.Wanted(suite.Module.Dir); wanted != "" && wanted != semver.MajorMinor(server) {
		text += ", though the project's k8s.io/api is that of " + wanted
	}
	h.ledger.announce(text)
}

func activity(priority search.Priority, index, specs int) string {
	if specs == 1 {
		return priority.String()
	}
	if priority.FollowsUp() || priority == search.Repeating {
		return fmt.Sprintf("%s spec %d of %d", priority, index+1, specs)
	}
	return fmt.Sprintf("%s of spec %d of %d", priority, index+1, specs)
}

// giveUp ends the search of a spec whose trials cannot run, or of its package, or the hunt.
func (h *hunt) giveUp(t *target, all []*target) error {
	switch err := t.Err; {
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("the disk is full: %w", err)
	case !errors.Is(err, runner.ErrSuite):
		h.ledger.giveUp(t, err.Error())
	case !h.dead[t.Suite]:
		h.dead[t.Suite] = true
		h.ledger.problem(t.Suite.ImportPath, whyUnstarted(t.Suite, err))
		for _, other := range all {
			if other.Suite == t.Suite {
				other.Err = err
				other.Reconsider()
				h.ledger.giveUp(other, runner.ErrSuite.Error())
			}
		}
	}
	return nil
}

func (h *hunt) phases() search.Phases {
	switch {
	case h.Quick:
		return search.Quick()
	case h.Budget > 0:
		return search.Full().With(search.PhaseRound3)
	}
	return search.Full()
}

func (h *hunt) newSearch(t *target) *search.Search {
	if t.probe {
		return search.OnlyQuotas()
	}
	name := fnv.New64a()
	_, _ = name.Write([]byte(t.Spec.Name)) // a hash cannot fail
	cfg := search.Config{
		Seed:    [2]uint64{h.Seed, name.Sum64() + uint64(t.part)},
		Ordered: t.Spec.Ordered, Subtest: t.Spec.Plain && len(t.Spec.Predecessors) > 0, Predecessors: t.Spec.Predecessors, EarlierTests: t.Spec.EarlierTests,
		RaceDetector: t.Suite.HasRaceDetector(), Phases: h.phases(), Faults: h.Faults, Converge: h.Converge, Known: h.previous.known(t), Part: t.part, Parts: t.parts,
		Ignore:               func(f model.Failure) bool { return f.Node != "" && h.ledger.isAnothers(t, f) },
		IsConfirmedElsewhere: func(id string) bool { return h.ledger.isConfirmedElsewhere(t, id) },
	}
	if slices.ContainsFunc(t.ci, func(c cireport.Case) bool { return c.Lines != "" }) {
		cfg.Sought = t.failedSoInCI
	}
	for _, recording := range h.Recordings {
		if recording.Dir == t.Suite.ListedDir && recording.Spec == t.Spec.Name {
			cfg.Recorded = recording.Trace
		}
	}
	if t.Spec.Ordered {
		cfg.Own.After = t.Spec.Predecessors
	}
	return search.New(cfg)
}
