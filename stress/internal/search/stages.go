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
	// firstControls shows whether a spec passes, and that the first was no fluke.
	firstControls = 2
	// maxRepeats trials miss a failure with a rate of 1 in 20 once in a hundred hunts.
	maxRepeats = 90
	// repeatTime is what is spent on those, so that only a quick spec gets them all.
	repeatTime = 15 * time.Second
	// ahead is how many of round 3's plans are on offer at once, to keep every worker busy.
	ahead = 16
)

// round makes plans from traces.
type round struct {
	name  string
	stage int
	plans func(traces) []model.Plan
}

// rounds is every round, in the order in which its stage runs them.
var rounds = []round{
	{"starve", 1, starveEachActor},
	{"test last", 1, testGoesLast},
	{"half deleted", 1, learnOfLastDeletionLate},
	{StartOrders, 1, someStartOrders},
	{"overtake", 2, overtakeStragglers},
	{"write in between", 2, writeBetweenReadAndUpdate},
	{"late look", 2, settleBeforeMemory},
	{"reverse", 2, reverseOrders},
	{"past a Consistently", 2, starvePastConsistently},
	{"in memory", 2, reverseSiblings},
	{"half done", 2, stopReconcilesHalfDone},
	{StartOrders, 2, randomStartOrders},
	{"faults", 2, injectFaults},
	{"random", 3, randomPriorities},
}

// StartOrders is the round whose trials the report counts.
const StartOrders = "start orders"

// IsInRound1 reports whether a failure that a round of that name saw first would show by the end of round 1.
func IsInRound1(name string) bool {
	return !slices.ContainsFunc(rounds, func(r round) bool { return r.name == name && r.stage > 1 })
}

// traces is what a round works from.
type traces struct {
	causal.Timing
	// runs is the control and, after stage 1, the runs of that stage which passed.
	runs   judge.Spec
	rand   *rand.Rand
	faults bool
}

func (t traces) control() model.Trace { return t.runs[0].Trace }

// look is a plan of a round.
type look struct {
	round string
	plan  model.Plan
}

func (in inquiry) runControls() {
	runs := firstControls
	// One that used up a timeout may have met our own load.
	if slices.ContainsFunc(in.evidence, func(r judge.Record) bool { return r.Failure != nil && r.Failure.Late }) {
		runs = judge.BaselineRuns
	}
	in.wantControls(max(Controls, in.earliest), runs)
}

// recheckLate finds out whether a control needs more than its timeout without our load too.
func (in inquiry) recheckLate() {
	for _, r := range in.evidence.For(judge.Control) {
		if r.Failure != nil && r.Failure.Late {
			in.tryAlone(Proving, r.Failure.ID)
		}
	}
}

// runRounds leaves out the open-ended ones while a failure is being followed up, and once one is confirmed.
func (in inquiry) runRounds(followingUp bool) {
	if in.setting.Unobserved && !followingUp && !in.search.Quick && !in.search.Brief && len(in.evidence.Failures()) == 0 {
		in.repeat()
	}
	if !in.rounds || in.search.OnlyKnown || in.reference().Seq == 0 {
		return
	}
	// It takes two controls to tell which names are generated.
	if len(in.evidence.For(judge.Control)) < firstControls {
		return
	}
	if in.reference().Solitary && !slices.ContainsFunc(in.evidence.Passing(), func(r judge.Record) bool { return !r.Solitary }) {
		if in.search.Endless {
			in.repeat()
		}
		return
	}
	if !in.runStage(1, max(Round1, in.earliest)) || in.search.Quick || in.search.OnlyRound1 || !in.runStage(2, max(Round2, in.earliest)) {
		return
	}
	if followingUp || slices.ContainsFunc(in.evidence.Failures(), in.endsTheSearch) {
		return
	}
	if in.role != judge.Extra && !in.search.Brief {
		in.repeat()
	}
	if in.search.Endless {
		in.runEndlessStage()
	}
}

func (in inquiry) endsTheSearch(id string) bool {
	f := in.evidence.Finding(id)
	return f.Verdict.IsFinding() && (in.search.Sought == nil || in.search.Sought(f.Failure))
}

// runStage proposes a stage's plans, and reports whether all have run.
func (in inquiry) runStage(stage int, tier Tier) (complete bool) {
	key := fmt.Sprint(stage, judge.SettingKey(in.setting))
	looks, known := in.search.stages[key]
	if !known {
		looks = in.looksOf(stage, 0)
		// The judge knows that a stage is complete from its trials, so it needs one.
		if len(looks) == 0 {
			looks = []look{{round: "none"}}
		}
		in.search.stages[key] = looks
	}
	complete = true
	for _, l := range looks {
		q := judge.Question{Purpose: judge.Look, Round: l.round, Stage: stage, Of: len(looks), Trial: in.looking(l.plan)}
		answers, done := in.want(tier, 1, q)
		// A timeout that is used up once may be the load's doing, and a hold that does not fire once may be chance.
		if done && stage == 1 && (in.evidence.IsSlow(answers[0]) || len(l.plan) > 0 && !answers[0].Fired[0]) {
			_, done = in.want(tier, 2, q)
		}
		complete = complete && done
	}
	return complete
}

func (in inquiry) runEndlessStage() {
	done := in.evidence.Count(func(r judge.Record) bool { return r.Stage == 3 })
	// A plan that came before is run again, since timing still varies.
	for _, l := range in.looksOf(3, uint64(done)) {
		q := judge.Question{Purpose: judge.Look, Round: l.round, Stage: 3, Trial: in.looking(l.plan)}
		*in.proposals = append(*in.proposals, Proposal{Round3, 1, in.search.Asking(q, in.setting, in.role)})
	}
}

func (in inquiry) looksOf(stage int, draw uint64) (looks []look) {
	s := in.search
	t := traces{timingOf(in.reference()), judge.Spec{in.reference()}, rand.New(rand.NewPCG(s.Seed[0]+draw, s.Seed[1])), s.Faults}
	if stage > 1 {
		for _, r := range in.evidence.Passing().Where(func(r judge.Record) bool { return r.Stage == 1 }).Distinct() {
			t.runs = append(t.runs, r.Unpacked())
		}
	}
	seen := map[string]bool{}
	for _, r := range rounds {
		if r.stage != stage {
			continue
		}
		for _, plan := range r.plans(t) {
			if key := judge.PlanKey(plan); !seen[key] && (stage != 2 || s.isOurShare(plan)) {
				seen[key] = true
				looks = append(looks, look{r.name, plan})
			}
		}
	}
	return looks
}

// isOurShare deals plans out by the name of a site, which every shard sees alike.
func (s *Search) isOurShare(plan model.Plan) bool {
	name := fnv.New32a()
	_, _ = name.Write([]byte(plan[0].Uncounted().String())) // a hash cannot fail
	return s.Parts == 0 || int(name.Sum32()%uint32(s.Parts)) == s.Part
}

// repeat runs controls, for a failure that needs luck and no order.
func (in inquiry) repeat() {
	held := len(in.evidence) - len(in.evidence.For(judge.Control))
	in.wantControls(Repeating, in.affordable(repeatTime)-held)
}

// affordable is how many controls fit into that time, one after another.
func (in inquiry) affordable(spent time.Duration) int {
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
