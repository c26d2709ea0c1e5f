package engine

import (
	"context"
	"net/http"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

// pollsKept is how many unchanged polls of one call a trace keeps: enough to show that the test was waiting.
const pollsKept = 3

// turnsHeld is how many iterations of a loop in the test wait for the controllers to be idle, unless a hold names the
// hit. Later iterations show nothing new, and a set-up of 300 objects would take a minute.
const turnsHeld = 5

// call is one API call, or one read from a cache.
type call struct {
	point          model.Point
	object         model.Object
	stack          stacks.Caller
	manager        *managed
	reconcile      int
	sent, deadline time.Time
	// question is the request body of an access or token review, since the path does not distinguish reviews.
	question string
	// hit is shared by the test's polls and retries of one call. repeat marks all but the first.
	hit    *testHit
	repeat bool
	// turn counts the test's hits from this call site, which is the iteration number in a loop.
	turn int
	// background marks a call whose context names no actor, and that is not the test's.
	background bool
	// onlyCall marks a poll with no other call since the previous poll.
	onlyCall bool
	// noOp marks a write that was refused, or changed nothing.
	noOp bool
	// optimisticLock marks a patch of the test that has a resource version.
	optimisticLock bool
}

// testCall is the key that identifies one of the test's calls across its polls and retries.
type testCall struct {
	stack    uint64
	point    model.Point
	object   objectKey
	question string
}

// testHit is one of the test's calls, with its latest response.
type testHit struct {
	point       model.Point
	sent        time.Time
	polls, code int
	version     string
}

// newCall attributes a call: to the actor named in ctx, else to the test if the stack shows it, else to the background.
func (e *Engine) newCall(ctx context.Context, about model.Point, object model.Object) (c *call, seen bool) {
	if ctx.Value(unseenKey{}) != nil {
		return nil, false
	}
	a, _ := ctx.Value(actorKey{}).(actor)
	c = &call{point: e.pointOf(ctx, model.KindRequest), object: object, stack: stacks.Inspect(), manager: managerOf(ctx), reconcile: a.reconcile}
	switch {
	case c.point.Actor != "":
		c.stack.Line = c.stack.Innermost
	case c.stack.IsTest && !c.stack.IsInformer:
		c.point = model.Point{Kind: model.KindTest, Actor: model.ActorTest}
		c.deadline, _ = ctx.Deadline()
	default:
		c.point = model.Point{Kind: model.KindRequest, Actor: e.backgroundActor(c.stack)}
		c.background = true
		c.stack.Line = c.stack.Innermost
	}
	c.point.Verb, c.point.Group, c.point.Resource = about.Verb, about.Group, about.Resource
	return c, true
}

// enter numbers the call and holds it before it is sent.
func (e *Engine) enter(ctx context.Context, c *call) {
	e.mu.Lock()
	if c.point.Kind == model.KindTest {
		e.trial.numberTestCall(c)
		e.testCalls(c, time.Now())
	} else {
		c.point = e.trial.number(c.point, c.object)
	}
	e.mu.Unlock()
	e.holdCall(ctx, c, model.Before)
	c.sent = time.Now()
}

func (t *trial) numberTestCall(c *call) {
	key := testCall{c.stack.ID, c.point, keyOf("", c.object), c.question}
	c.hit, c.repeat = t.calls[key]
	// A create has no name in its path. If the previous one succeeded, this one creates another object and is no retry.
	if c.repeat && c.point.Verb == "create" && c.point.IsWrite() && c.hit.code < http.StatusBadRequest {
		c.repeat = false
	}
	if !c.repeat {
		c.hit = &testHit{point: t.number(c.point, c.object)}
		t.turns[c.stack.ID]++
		c.turn = t.turns[c.stack.ID]
	}
	if len(t.calls) < maxEvents {
		t.calls[key] = c.hit
	}
	c.point = c.hit.point
}

// leave records the response, and holds the call before it returns.
func (e *Engine) leave(ctx context.Context, c *call, answer model.Object, code int) {
	if answer.Name != "" {
		c.object = answer
	}
	e.mu.Lock()
	now, news := time.Now(), true
	if p := c.hit; p != nil {
		changed := p.version != c.object.Version || p.code != code
		if changed {
			p.version, p.code, p.polls = c.object.Version, code, 0
		}
		p.polls++
		news = p.polls <= pollsKept
		e.testHears(c, changed, code, now)
	}
	if e.trial.armed && c.point.Verb == "create" {
		e.trial.ordinal(c.point, c.object)
	}
	if c.noOp && c.point.Kind != model.KindTest && c.point.Ordinal > 0 {
		// The number of refused or no-op writes differs from run to run, so the controller's next try counts as the same hit.
		object := c.point.Uncounted()
		object.Ordinal = c.point.Ordinal
		e.trial.hits[object]--
	}
	ev := model.Event{
		Type: model.Passed, Point: c.point, Object: c.object, Code: code, Line: c.stack.Line, Took: now.Sub(c.sent), Reconcile: c.reconcile,
		NoOp: c.noOp, OptimisticLock: c.optimisticLock, Repeat: c.repeat, InWait: c.hit != nil && len(e.test.waits) > 0, Restartable: c.manager != nil && c.manager.restart != nil,
	}
	if c.point.Kind == model.KindTest && c.stack.Innermost != c.stack.Line {
		ev.Text = c.stack.Innermost
	}
	if !c.deadline.IsZero() {
		ev.Deadline = c.deadline.Sub(e.origin)
	}
	if news {
		e.recordLocked(ev, now)
	}
	e.mu.Unlock()
	e.holdCall(ctx, c, model.After)
}

func (e *Engine) holdCall(ctx context.Context, c *call, when model.When) {
	if c.repeat {
		return
	}
	e.holdWhere(ctx, c.point.At(when), c.object, time.Now(), func(h model.Hold) bool {
		return c.turn <= turnsHeld || h.Until.State != model.StateQuiet || h.Nth > 0 || h.Ordinal > 0
	})
}
