package search

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// firstControls is how many controls show that a spec passes, and that the first pass was no fluke.
	firstControls = 2
	// maxRepeats trials miss a failure with a 5% rate only once in a hundred hunts.
	maxRepeats = 90
	// repeatTime limits the time spent on repeats, so that only a fast spec gets all of them.
	repeatTime = 15 * time.Second
	// The number of jitter trials in round 1, where they rank the findings, and in round 2.
	firstJitter, secondJitter = 8, 24
	// enoughJitter is how many jitter trials with no new failure end the search of a spec that has a finding.
	// That misses a failure with a 3% rate once in 20 times.
	enoughJitter = 100
	// ahead is how many of round 3's plans are proposed at once, to keep every worker busy.
	ahead = 16
)

// round makes plans from traces.
type round struct {
	name  string
	stage int
	plans func(traces) []model.Plan
}

// rounds lists every round except jitter, in running order. Jitter plans are interleaved with theirs.
var rounds = []round{
	{"as recorded", 1, forceRecordedOrders},
	// These two trials mostly wait and take longest, so round 1 ends sooner if they start early.
	{"test last", 1, testGoesLast},
	{"starve", 1, starveEachActor},
	{"half deleted", 1, learnOfLastDeletionLate},
	{StartOrders, 1, someStartOrders},
	{"write in between", 2, writeBetweenReadAndUpdate},
	{"overtake", 2, overtakeStragglers},
	{StartOrders, 2, patientStartOrders},
	{"reverse", 2, reverseOrders},
	{"faults", 2, injectFaults},
}

// StartOrders is the round whose trials the report counts.
const StartOrders = "start orders"

// IsInRound1 reports whether a failure first seen by the named round would be found by the end of round 1.
func IsInRound1(name string) bool {
	return !slices.ContainsFunc(rounds, func(r round) bool { return r.name == name && r.stage > 1 })
}

// traces is the input of a round.
type traces struct {
	causal.Timing
	// runs holds the reference control followed, in stage 2, by the passing runs of stage 1.
	runs   judge.Evidence
	rand   *rand.Rand
	faults bool
	// recorded is the trace of a failure in CI, or nil.
	recorded model.Trace
}

func (t traces) control() model.Trace { return t.runs[0].Trace }

// roundPlan is a plan of a round.
type roundPlan struct {
	round string
	plan  model.Plan
}

func (in scenarioSearch) runControls() {
	runs := firstControls
	// A control that timed out may have suffered from the load of parallel trials, so run more.
	if slices.ContainsFunc(in.evidence, func(r judge.Record) bool { return r.Purpose == judge.Control && r.Failure != nil && r.Failure.Late }) {
		runs = judge.BaselineRuns
	}
	in.scheduleControls(max(Controls, in.earliest), runs)
}

// runRounds proposes the trials that look for failures.
func (in scenarioSearch) runRounds() {
	if in.scenario.Unobserved && in.search.has(PhaseRepeats) && len(in.evidence.Failures()) == 0 {
		in.repeat()
	}
	if !in.rounds || !in.search.has(PhaseRound1) || in.reference().Seq == 0 {
		return
	}
	// It takes two controls to tell which names are generated.
	if len(in.evidence.For(judge.Control)) < firstControls {
		return
	}
	if in.reference().NoOtherActors && !slices.ContainsFunc(in.evidence.Passing(), func(r judge.Record) bool { return !r.NoOtherActors }) {
		if in.search.has(PhaseRound3) {
			in.repeat()
		}
		return
	}
	complete := in.runStage(1, max(Round1, in.earliest))
	// Jitter needs no other round's results, so it also fills the workers that would wait for a round's last trials.
	if in.search.has(PhaseRound3) && !in.isSpoiledByLoad() && !in.hasFoundAll() {
		in.runJitter(Round3, ahead)
	}
	if !complete || !in.search.has(PhaseRound2) || in.search.Sought != nil && in.hasFoundAll() {
		return
	}
	in.runPastFailures(max(Round2, in.earliest))
	if !in.runStage(2, max(Round2, in.earliest)) {
		return
	}
	if in.role != judge.Extra && in.search.has(PhaseRepeats) && !slices.ContainsFunc(in.evidence.Failures(), in.isFinding) {
		in.runJitter(Repeating, in.affordable(repeatTime)-in.evidence.Trials())
	}
}

// isSpoiledByLoad reports whether a failure is being followed up while controls fail too. More trials at once would
// fail more of those, until no plan could stand out from them.
func (in scenarioSearch) isSpoiledByLoad() bool {
	followingUp := slices.ContainsFunc(*in.proposals, func(p Proposal) bool { return p.Priority.FollowsUp() })
	return followingUp && slices.ContainsFunc(in.evidence.For(judge.Control), func(r judge.Record) bool { return r.Failure != nil })
}

func (in scenarioSearch) isFinding(id string) bool {
	return in.evidence.VerdictOf(id).IsFinding()
}

func (in scenarioSearch) hasFoundAll() bool {
	found, newest := false, 0
	for _, id := range in.evidence.Failures() {
		first := in.evidence.Showing(id).First()
		found = found || in.isFinding(id) && (in.search.Sought == nil || in.search.Sought(*first.Failure))
		newest = first.Seq
	}
	return found && (in.search.Sought != nil || in.evidence.Count(func(r judge.Record) bool { return r.Round == judge.Jitter && r.Seq > newest }) >= enoughJitter)
}

// runStage proposes a stage's plans, and reports whether all have run.
func (in scenarioSearch) runStage(stage int, priority Priority) (complete bool) {
	key := fmt.Sprint(stage, judge.ScenarioKey(in.scenario))
	plans, known := in.search.stages[key]
	if !known {
		plans = in.plansOf(stage)
		// The judge infers that a stage is complete from its trials, so even an empty stage needs one.
		if len(plans) == 0 {
			plans = []roundPlan{{round: "none"}}
		}
		in.search.stages[key] = plans
	}
	complete = true
	for _, l := range plans {
		q := judge.Query{Purpose: judge.Explore, Round: l.round, Stage: stage, Of: len(plans), Trial: in.exploratory(l.plan)}
		results, done := in.schedule(priority, 1, q)
		// A hold may fail to fire by chance, so try once more.
		if done && stage == 1 && !results[0].HadEffect() {
			_, done = in.schedule(priority, 2, q)
		}
		complete = complete && done
	}
	return complete
}

// runJitter proposes up to the given number of jitter trials, beyond those of rounds 1 and 2.
func (in scenarioSearch) runJitter(priority Priority, trials int) {
	// Draws start in their order, so those below the highest that has ended are done or running.
	next := firstJitter + secondJitter
	for i := range in.evidence {
		next = max(next, in.evidence[i].Draw+1)
	}
	for n := next; n < next+min(trials, ahead); n++ {
		plan := jitter(in.search.classes[judge.ScenarioKey(in.scenario)], in.search.Seed, n)
		q := in.search.QueryIn(judge.Query{Purpose: judge.Explore, Round: judge.Jitter, Stage: judge.EndlessStage, Draw: n, Trial: in.exploratory(plan)}, in.scenario, in.role)
		// A short spec has few distinct plans. Duplicates run anyway, since timing still varies.
		in.propose(priority, 1, q)
	}
}

// plansOf returns a stage's plans, interleaved with jitter plans.
func (in scenarioSearch) plansOf(stage int) (plans []roundPlan) {
	s := in.search
	t := traces{TimingOf(in.reference()), judge.Evidence{in.reference()}, rand.New(rand.NewPCG(s.Seed[0], s.Seed[1])), s.Faults, s.Recorded}
	next, last := 0, firstJitter
	if stage > 1 {
		next, last = firstJitter, firstJitter+secondJitter
		for _, r := range in.evidence.Passing().Where(func(r judge.Record) bool { return r.Stage == 1 }).Distinct() {
			t.runs = append(t.runs, r.Unpacked())
		}
	}
	classes, seen := classesOf(t.runs), map[string]bool{"": true}
	s.classes[judge.ScenarioKey(in.scenario)] = classes
	add := func(round string, plan model.Plan) {
		if key := judge.PlanKey(plan); !seen[key] {
			seen[key], plans = true, append(plans, roundPlan{round, plan})
		}
	}
	for _, r := range slices.DeleteFunc(slices.Clone(rounds), func(r round) bool { return r.stage != stage }) {
		for _, plan := range r.plans(t) {
			if stage == 1 || s.isOurShare(plan) {
				add(r.name, plan)
			}
			if next++; next <= last {
				add(judge.Jitter, jitter(classes, s.Seed, next-1))
			}
		}
	}
	for ; next < last; next++ {
		add(judge.Jitter, jitter(classes, s.Seed, next))
	}
	return plans
}

// isOurShare reports whether a plan belongs to this shard. It hashes an injection point's name, which all shards agree on.
func (s *Search) isOurShare(plan model.Plan) bool {
	name := fnv.New32a()
	_, _ = name.Write([]byte(plan[0].Uncounted().String())) // a hash cannot fail
	return s.Parts == 0 || int(name.Sum32()%uint32(s.Parts)) == s.Part
}

// repeat runs more controls, to catch a failure that depends on chance instead of an order.
func (in scenarioSearch) repeat() {
	held := in.evidence.Trials() - len(in.evidence.For(judge.Control))
	in.scheduleControls(Repeating, in.affordable(repeatTime)-held)
}

// affordable returns how many sequential controls fit into the given time, up to maxRepeats.
func (in scenarioSearch) affordable(spent time.Duration) int {
	quickest := spent
	for _, r := range in.evidence.For(judge.Control) {
		took := r.Took
		if r.NewPlane {
			took -= r.Began
		}
		quickest = min(quickest, max(took, time.Millisecond))
	}
	return min(maxRepeats, int(spent/quickest))
}
