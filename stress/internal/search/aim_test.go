package search

import (
	"fmt"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/engine"
)

func TestAim(t *testing.T) {
	passed := func(ms time.Duration, kind engine.Kind, actor, verb, name string) engine.Event {
		site := engine.Site{Kind: kind, Actor: actor, Verb: verb, Resource: name + "s"}
		return engine.Event{Type: engine.Passed, At: ms * time.Millisecond, Site: site, Object: engine.Object{Name: name}}
	}
	step := func(ms time.Duration, text string) engine.Event {
		return engine.Event{Type: engine.Stepped, At: ms * time.Millisecond, Site: engine.Site{Actor: engine.ActorTest}, Text: text}
	}
	create := passed(15, engine.KindTest, engine.ActorTest, "create", "queue")
	create.Took = 10 * time.Millisecond
	polled := passed(70, engine.KindTest, engine.ActorTest, "get", "quota")
	polled.Repeat = true
	var c catalogue
	c.add(engine.Trace{
		step(1, "[AfterEach]"), step(2, "[It]"),
		passed(10, engine.KindWatch, "", "", "queue"),
		passed(12, engine.KindHandler, "c", "add", "queue"),
		create,
		passed(20, engine.KindRequest, "c", "update", "check"),
		passed(30, engine.KindRequest, "c", "update", "queue"),
		passed(40, engine.KindTest, engine.ActorTest, "get", "job"),
		{Type: engine.Requeued, At: 40 * time.Millisecond, Took: 5 * time.Second, Object: engine.Object{Name: "job"}},
		passed(50, engine.KindTest, engine.ActorTest, "get", "quota"),
		passed(52, engine.KindHandler, "c", "add", "quota"),
		passed(53, engine.KindHandler, "onlooker", "add", "quota"),
		passed(60, engine.KindRequest, "c", "update", "quota"),
		polled,
		passed(1540, engine.KindTest, engine.ActorTest, "delete", "check"),
		passed(1545, engine.KindTest, engine.ActorTest, "delete", "quota"),
		step(1550, "[DeferCleanup (Each)]"),
		passed(1560, engine.KindTest, engine.ActorTest, "delete", "queue"),
		passed(1570, engine.KindWatch, "", "", "flavor"),
		step(9000, "[DeferCleanup (Each)]"),
	}, Config{})

	likely := map[string]time.Duration{"watch queues": 0, "request c before update checks": 0, "handler c add quotas": 0, "test before get jobs": 5 * time.Second}
	for _, target := range c.all {
		if timer, want := likely[target.name()]; target.likely != want || target.timer != timer {
			t.Errorf("%s: got %+v", target.name(), target.aim)
		}
	}
	if c.pause != 1470*time.Millisecond || len(c.pairs) > 0 {
		t.Errorf("got the pause %s and the pairs %v, want the sleep before the delete and none", c.pause, c.pairs)
	}
}

func TestAWriteThatTheTestCanOvertakeIsHeldAlone(t *testing.T) {
	write := engine.Site{Kind: engine.KindRequest, Actor: "c", Verb: "update", Resource: "checks"}
	remove := engine.Site{Kind: engine.KindTest, Actor: engine.ActorTest, Verb: "delete", Resource: "checks"}
	var trace engine.Trace
	for i := range 40 {
		site := engine.Site{Kind: engine.KindHandler, Actor: fmt.Sprint("other", i), Verb: "add", Resource: "queues"}
		trace = append(trace, engine.Event{Type: engine.Passed, At: time.Millisecond, Site: site})
	}
	for i, site := range []engine.Site{write, remove} {
		trace = append(trace, engine.Event{Type: engine.Passed, At: time.Duration(2+i) * time.Millisecond, Site: site, Object: engine.Object{Name: "check"}})
	}
	write.When = engine.Before
	for seed := range uint64(20) {
		s := New(Config{Seed: [2]uint64{seed}})
		s.sites.add(trace, s.cfg)
		if plan := s.drawCover(); len(plan) != 1 || plan[0].Site != write || Longest(plan) < 3*time.Second {
			t.Errorf("seed %d: the first probe is %v, want a long hold of the write alone", seed, plan)
		}
		if plan := s.drawCover(); len(plan) < 2 {
			t.Errorf("seed %d: the second probe is %v, want several holds", seed, plan)
		}
	}
}
