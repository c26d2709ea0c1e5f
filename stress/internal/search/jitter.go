package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

const (
	// Delays are log-uniform in this range, as on a busy CI machine. Shorter ones are lost in the noise of an API call.
	shortestDelay, longestDelay = 20 * time.Millisecond, 400 * time.Millisecond
	// One trial in longDelayEvery adds a delay of up to longestStall, which outlasts a one-second timer.
	longDelayEvery, longestStall = 3, 1200 * time.Millisecond
	// delaysPerClass keeps a plan short enough to shrink, however many actors there are.
	delaysPerClass = 4
	// A class is skipped once in skipClassEvery trials, since delaying the test can cancel out a controller's delay.
	skipClassEvery = 3
	// One event delay in lagEvery applies to all events at its injection point, like a lagging cache.
	lagEvery = 3
)

// densities lists the fractions of a class's hits that a trial may delay.
var densities = []float64{0.15, 0.3, 0.5}

// class holds the hits of one kind, such as the responses to the test's writes, grouped by injection point.
type class [][]model.Point

// classesOf groups the hits of passing runs into classes.
// Each class gets its own share of the delays, so that a controller's hundreds of reads do not crowd out the test's few writes.
func classesOf(runs judge.Evidence) (classes []class) {
	type classKey struct {
		kind  model.Kind
		write bool
		when  model.When
	}
	classAt, pointAt, seen := map[classKey]int{}, map[model.Point]int{}, map[model.Point]bool{}
	for _, run := range runs {
		for _, hit := range pointsOf(run) {
			key, point := classKey{kind: hit.Kind}, hit.Uncounted()
			if hit.IsWrite() {
				key.write, key.when = true, hit.When
			}
			if _, known := classAt[key]; !known {
				classAt[key], classes = len(classes), append(classes, nil)
			}
			c := &classes[classAt[key]]
			if _, known := pointAt[point]; !known {
				pointAt[point], *c = len(*c), append(*c, nil)
			}
			if !seen[hit] {
				seen[hit], (*c)[pointAt[point]] = true, append((*c)[pointAt[point]], hit)
			}
		}
	}
	return classes
}

// pointsOf returns the points in a run at which a slow machine could stall.
// It omits starts, which have their own round, and the API server, since holding that needs a dedicated control plane.
func pointsOf(run judge.Record) (points []model.Point) {
	for _, e := range run.Trace {
		skipped := e.Kind == model.KindStart || e.Kind == model.KindServer || e.IsStep() || e.NoOp && e.Kind != model.KindTest
		switch {
		case !e.IsHit() || e.Repeat || skipped || causal.Incidental(e):
		case e.IsCall():
			points = append(points, causal.HitName(e).At(model.Before), causal.HitName(e).At(model.After))
		default:
			points = append(points, causal.HitName(e))
		}
	}
	// Add the steps that make no calls. The others are delayed at their calls.
	for _, c := range causal.StepSummariesOf(run.Trace, run.Took) {
		if c.Calls == 0 {
			points = append(points, c.Point())
		}
	}
	return points
}

// jitter returns the spec's nth plan of random delays.
func jitter(classes []class, seed [2]uint64, n int) (plan model.Plan) {
	r := rand.New(rand.NewPCG(seed[0]+uint64(n)<<32, seed[1]))
	delay := func(c class, from, to time.Duration) {
		length := time.Duration(float64(from) * math.Pow(float64(to)/float64(from), r.Float64())).Round(time.Millisecond)
		hold := model.Hold{Point: c.draw(r), For: model.Length(length)}
		if !slices.ContainsFunc(plan, func(other model.Hold) bool { return other.Point == hold.Point }) {
			plan = append(plan, hold)
		}
	}
	density := densities[r.IntN(len(densities))]
	for len(plan) == 0 && len(classes) > 0 {
		if n%longDelayEvery == longDelayEvery-1 {
			delay(classes[r.IntN(len(classes))], longestDelay, longestStall)
		}
		for _, c := range classes {
			count := int(min(density*float64(c.hits()), delaysPerClass) + r.Float64())
			if r.IntN(skipClassEvery) == 0 {
				continue
			}
			for range count {
				delay(c, shortestDelay, longestDelay)
			}
		}
	}
	return slices.Clone(plan) // the evidence keeps it, so its spare capacity would add up
}

func (c class) hits() (n int) {
	for _, ofPoint := range c {
		n += len(ofPoint)
	}
	return n
}

// draw picks a random hit. Each injection point is equally likely, however many hits it has.
func (c class) draw(r *rand.Rand) model.Point {
	hits := c[r.IntN(len(c))]
	point := hits[r.IntN(len(hits))]
	if (point.Kind == model.KindWatch || point.Kind == model.KindHandler) && r.IntN(lagEvery) == 0 {
		return point.Uncounted()
	}
	return point
}
