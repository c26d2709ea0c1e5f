package causal

import (
	"net/http"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// Course is what the test did in one step.
type Course struct {
	model.Step
	At time.Duration
	// Calls counts its API calls and cached reads, and Writes those that were meant to change something.
	Calls, Writes int
	// Waits marks a step that waited, and Stays one with a Consistently.
	Waits, Stays bool
	// Held is for how long the test was held in it.
	Held time.Duration
	// Refused is the status of its last write, if the API server did not accept that.
	Refused int
	// Conflicted is set if that was for having an old version of the object.
	Conflicted bool
}

// Courses is the steps of a run, in order.
type Courses []Course

// CoursesOf returns the steps that a trace has up to a time.
func CoursesOf(trace model.Trace, until time.Duration) (all Courses) {
	for _, e := range trace {
		if e.Actor != model.ActorTest || e.Sent() > until {
			continue
		}
		if e.IsStep() {
			all = append(all, Course{Step: model.StepOf(e), At: e.At})
		} else if len(all) > 0 {
			all[len(all)-1].add(e)
		}
	}
	return all
}

func (c *Course) add(e model.Event) {
	c.Waits = c.Waits || e.Type == model.Waiting
	c.Stays = c.Stays || e.Type == model.Staying
	if e.Type == model.Held {
		c.Held += e.Took
	}
	if e.Type != model.Passed {
		return
	}
	c.Calls++
	if e.IsWrite() {
		c.Writes++
		c.Refused, c.Conflicted = 0, e.Code == http.StatusConflict && e.Verb != "create"
	}
	if e.IsWrite() && !e.Accepted() {
		c.Refused = e.Code
	}
}

// Sum is what the steps did together. Its Refused is that of their last write.
func (all Courses) Sum() (sum Course) {
	for _, c := range all {
		sum.Calls, sum.Writes = sum.Calls+c.Calls, sum.Writes+c.Writes
		sum.Held += c.Held
		sum.Waits, sum.Stays = sum.Waits || c.Waits, sum.Stays || c.Stays
		if c.Writes > 0 {
			sum.Refused, sum.Conflicted = c.Refused, c.Conflicted
		}
	}
	return sum
}

// Last returns the place of the last step that is so, or -1.
func (all Courses) Last(is func(Course) bool) int {
	i := len(all) - 1
	for i >= 0 && !is(all[i]) {
		i--
	}
	return i
}

// Final is the last step, which in a failing run is the one that failed. It is zero if there is none.
func (all Courses) Final() Course {
	if len(all) == 0 {
		return Course{}
	}
	return all[len(all)-1]
}

// During returns the step that the test was in halfway between two times.
func (all Courses) During(from, to time.Duration) Course {
	return all[:all.Last(func(c Course) bool { return c.At <= (from+to)/2 })+1].Final()
}

// Wrote reports whether the step meant to change something.
func (c Course) Wrote() bool { return c.Writes > 0 }

// WatchesMemory reports whether the step waits on, or keeps asserting, something that is not in the cluster.
func (c Course) WatchesMemory() bool { return (c.Waits || c.Stays) && c.Calls == 0 }
