package engine

import (
	"context"
	"net/http"
	"time"
)

// pollsKept is how many unchanged polls of one passage a trace keeps: enough to
// show that the test was waiting.
const pollsKept = 3

// call is one API call, or one read from a cache.
type call struct {
	site    Site
	object  Object
	stack   callStack
	manager *managed
	sent    time.Time
	// passage is shared by the test's polls and retries; repeat marks those.
	passage *testPassage
	repeat  bool
}

// testCall tells one of the test's calls from another.
type testCall struct {
	stack           uint64
	site            Site
	namespace, name string
}

type testPassage struct {
	nth, polls, code int
	version          string
}

// newCall finds out whose call this is: the controller's named in ctx, else the
// test's if the stack shows it, else the background's.
func (e *Engine) newCall(ctx context.Context, verb, resource string, object Object) (c *call, seen bool) {
	if ctx.Value(unseenKey{}) != nil {
		return nil, false
	}
	c = &call{site: e.siteOf(ctx, KindRequest), object: object, manager: managerOf(ctx)}
	if c.site.Actor == "" {
		c.site = Site{Kind: KindRequest, Actor: ActorBackground}
		if c.stack = inspectStack(); c.stack.test {
			c.site = Site{Kind: KindTest, Actor: ActorTest}
		}
	}
	c.site.Verb, c.site.Resource = verb, resource
	return c, true
}

// enter numbers the call and holds it before it is sent.
func (e *Engine) enter(ctx context.Context, c *call) {
	e.mu.Lock()
	t := e.trial
	key := testCall{c.stack.id, c.site, c.object.Namespace, c.object.Name}
	if c.site.Kind == KindTest && t.armed {
		c.passage, c.repeat = t.calls[key]
		// A create has no name in its path. After one that succeeded, it is of another object.
		c.repeat = c.repeat && (c.site.Verb != "create" || c.passage.code >= http.StatusBadRequest)
	}
	switch {
	case c.repeat:
		c.site.Nth = c.passage.nth
		if t.pollingSince.IsZero() {
			t.pollingSince = time.Now()
		}
	case c.site.Kind == KindTest && t.armed && len(t.calls) < maxEvents:
		c.site, t.pollingSince = t.number(c.site), time.Time{}
		c.passage = &testPassage{nth: c.site.Nth}
		t.calls[key] = c.passage
	default:
		c.site = t.number(c.site)
	}
	e.mu.Unlock()
	e.holdCall(ctx, c, Before)
	c.sent = time.Now()
}

// leave records the answer and holds it.
func (e *Engine) leave(ctx context.Context, c *call, answer Object, code int) {
	if answer.Name != "" {
		c.object = answer
	}
	e.mu.Lock()
	news := true
	if p := c.passage; p != nil {
		if p.version != c.object.Version || p.code != code {
			p.version, p.code, p.polls = c.object.Version, code, 0
		}
		p.polls++
		news = p.polls <= pollsKept
	}
	if news {
		e.recordLocked(Event{
			Type: Passed, Site: c.site, Object: c.object, Code: code, Line: c.stack.line, Took: time.Since(c.sent),
			Repeat: c.repeat, InWait: c.passage != nil && len(e.trial.waits) > 0, Restartable: c.manager != nil && c.manager.restart != nil,
		}, time.Now())
	}
	e.mu.Unlock()
	e.holdCall(ctx, c, After)
}

func (e *Engine) holdCall(ctx context.Context, c *call, when When) {
	if !c.repeat {
		site := c.site
		site.When = when
		e.hold(ctx, site, c.object, time.Now())
	}
}
