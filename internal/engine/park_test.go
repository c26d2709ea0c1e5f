package engine

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/model"
)

// never is a limit that no test reaches.
const never = model.Length(time.Hour)

// writer is a controller that writes repeatedly, and counts its writes.
type writer struct {
	writes atomic.Int32
	done   chan struct{}
}

func startWriter(e *Engine, writes int) *writer {
	w, base := &writer{done: make(chan struct{})}, e.NewManager(context.Background())
	go func() {
		defer close(w.done)
		ctx, done := e.Reconcile(e.Runnable(base, "writer", true)(base), "n", "x", true, func() {})
		defer done(0, false)
		for range writes {
			send(ctx, e, http.MethodPatch, "/api/v1/things/x")
			w.writes.Add(1)
		}
	}()
	return w
}

func endings(e *Engine, trace *model.Trace, typ model.EventType) (all []model.Ending) {
	e.Begin(nil)
	for _, ev := range *trace {
		if ev.Type == typ {
			all = append(all, ev.Ended)
		}
	}
	return all
}

func starveWrites(limit model.Length) model.Plan {
	return model.Plan{{Point: model.Point{Kind: model.KindRequest, When: model.Before}, Until: model.Until{State: model.StateWaiting}, For: limit}}
}

// eventually polls as Gomega does.
func eventually(e *Engine, timeout time.Duration, satisfied func() bool) bool {
	stretch, pause, done := e.Eventually(timeout, time.Time{}, true)
	for stretch() > 0 {
		if satisfied() {
			done(true)
			return true
		}
		<-pause(time.After(5 * time.Millisecond))
	}
	done(false)
	return false
}

func TestAStarvedActorGetsOnlyTheStepsThatTheTestWaitsFor(t *testing.T) {
	for name, wait := range map[string]func(*Engine, func() bool){
		"Eventually": func(e *Engine, satisfied func() bool) { eventually(e, time.Hour, satisfied) },
		"testify": func(e *Engine, satisfied func() bool) {
			poll, done := e.Poll(time.Hour)
			for lastFailedPoll := poll(); !satisfied(); lastFailedPoll = poll() {
				lastFailedPoll()
				time.Sleep(5 * time.Millisecond)
			}
			done(true)
		},
	} {
		e, _ := recording(starveWrites(never))
		w := startWriter(e, 5)
		wait(e, func() bool { return w.writes.Load() >= 2 })
		if got := w.writes.Load(); got != 2 {
			t.Errorf("%s: the actor got %d steps, and the test needs 2", name, got)
		}
		e.Begin(nil)
		<-w.done
	}
}

func TestAControllerThatHasJustStartedIsNotStill(t *testing.T) {
	for _, controller := range []bool{true, false} {
		e, before := New(), time.Now()
		e.Runnable(context.Background(), "a", controller)(context.Background())
		if e.activity.isIdle(before.Add(startUp/2)) == controller || !e.activity.isIdle(time.Now().Add(startUp)) {
			t.Errorf("a controller is on its way for %s, and another runnable is not; wrong for a controller: %t", startUp, controller)
		}
	}
}

func TestASilentTestIsWaitingUnlessItSleeps(t *testing.T) {
	e, _ := recording(starveWrites(never))
	w := startWriter(e, 1)
	time.Sleep(10 * stacks.MinSilence)
	if w.writes.Load() > 0 {
		t.Error("a sleep counted as waiting")
	}
	<-w.done
}

func TestALoopThatRepeatsACallIsWaiting(t *testing.T) {
	e, trace := recording(starveWrites(never))
	for w := startWriter(e, 1); w.writes.Load() == 0; time.Sleep(5 * time.Millisecond) {
		send(context.Background(), e, http.MethodGet, "/api/v1/things/x")
	}
	if got := endings(e, trace, model.Waited); len(got) == 0 || got[len(got)-1] != model.Left {
		t.Errorf("got the waits %q", got)
	}
}

func TestTheTraceSaysWhyAHoldEnded(t *testing.T) {
	until := func(verb string, limit model.Length) model.Plan {
		return model.Plan{{Point: model.Point{Kind: model.KindTest, When: model.Before}, Until: model.Until{Hit: model.Point{Verb: verb}}, Patience: min(limit, model.Length(time.Second)), For: limit}}
	}
	for want, plan := range map[model.Ending]model.Plan{model.Reached: until("patch", never), model.GaveWay: until("delete", never), model.HitLimit: until("delete", 1)} {
		e, trace := recording(plan)
		w := startWriter(e, 1)
		<-w.done
		send(context.Background(), e, http.MethodGet, "/api/v1/things/x")
		if got := endings(e, trace, model.Released); len(got) != 1 || got[0] != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheTestGoesLastInTheFirstTurnsOfALoopAndWhereAHoldSays(t *testing.T) {
	last := func(nth int) model.Hold {
		return model.Hold{Point: model.Point{Kind: model.KindTest, When: model.Before, Nth: nth}, Until: model.Until{State: model.StateQuiet}, Patience: 1, For: never}
	}
	e, trace := recording(model.Plan{last(0), last(50)})
	for i := range 100 {
		send(context.Background(), e, http.MethodGet, fmt.Sprint("/api/v1/things/", i))
	}
	send(context.Background(), e, http.MethodGet, "/api/v1/things/x")
	if got := len(endings(e, trace, model.Released)); got != turnsHeld+2 {
		t.Errorf("got %d holds, want the first %d turns, the 50th and the call after the loop", got, turnsHeld)
	}
}

func TestAWaitGetsBackTheTimeThatAHoldTook(t *testing.T) {
	for want, plan := range map[model.Ending]model.Plan{
		model.Satisfied: starveWrites(never),
		model.Overtime:  {{Point: model.Point{Kind: model.KindRequest, When: model.Before}, For: model.Length(200 * time.Millisecond)}},
	} {
		e, trace := recording(plan)
		var w *writer
		eventually(e, time.Millisecond, func() bool {
			if w == nil {
				w = startWriter(e, 1)
			}
			return w.writes.Load() > 0
		})
		if got := endings(e, trace, model.Waited); len(got) != 1 || got[0] != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAHopelessWaitIsGivenUp(t *testing.T) {
	e, trace := recording(nil)
	e.begin(model.Part{Options: model.Options{FastPolling: true, IdleTimeout: time.Millisecond}})
	e.arm()
	passed := eventually(e, time.Hour, func() bool { return false })
	if got := endings(e, trace, model.Waited); passed || len(got) != 1 || got[0] != model.IdleTimedOut {
		t.Errorf("got %q", got)
	}
}

func TestReconcilesThatChangeNothingDoNotKeepAHopelessWaitGoing(t *testing.T) {
	for name, c := range map[string]struct {
		every, requeueAfter time.Duration
		fails               bool
	}{"a poll": {time.Second, time.Second, false}, "an error": {time.Second, 0, true}, "a loop": {20 * time.Millisecond, 0, false}} {
		synctest.Test(t, func(t *testing.T) {
			e, _ := recording(nil)
			e.begin(model.Part{Options: model.Options{IdleTimeout: 2 * time.Second}})
			base := e.NewManager(t.Context())
			ctx, began := e.Runnable(base, "busy", true)(base), time.Now()
			go func() {
				for ; time.Since(began) < time.Minute; time.Sleep(c.every) {
					_, done := e.Reconcile(ctx, "n", "x", true, func() {})
					done(c.requeueAfter, c.fails)
				}
			}()
			if eventually(e, 30*time.Second, func() bool { return false }); time.Since(began) > 10*time.Second {
				t.Errorf("beside %s, the wait took %s", name, time.Since(began))
			}
			time.Sleep(time.Hour) // let the other goroutines exit
		})
	}
}

func TestAWaitForAPlaneIsNotHopeless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := recording(nil)
		e.link = &link{}
		e.begin(model.Part{Options: model.Options{FastPolling: true, IdleTimeout: time.Second}})
		var running atomic.Bool
		started := e.StartServer(true)
		time.AfterFunc(time.Minute, func() {
			started("127.0.0.1:1", nil)
			running.Store(true)
		})
		if !eventually(e, time.Hour, running.Load) {
			t.Error("it was given up")
		}
		time.Sleep(time.Minute) // let the pacing goroutine exit
	})
}

func TestAGoroutineThatPollsIsNotTheTestWaiting(t *testing.T) {
	e, _ := recording(starveWrites(never))
	w := startWriter(e, 1)
	go func() {
		for w.writes.Load() == 0 {
			send(context.Background(), e, http.MethodGet, "/api/v1/pods/x")
			time.Sleep(5 * time.Millisecond)
		}
	}()
	time.Sleep(10 * stacks.MinSilence)
	if w.writes.Load() > 0 {
		t.Error("the goroutine's polls released the writer")
	}
	<-w.done
}

func TestALoopThatAsksForAnAccessReviewIsWaiting(t *testing.T) {
	e, trace := recording(starveWrites(never))
	for w := startWriter(e, 1); w.writes.Load() == 0; time.Sleep(5 * time.Millisecond) {
		send(context.Background(), e, http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews")
	}
	if got := endings(e, trace, model.Waited); len(got) == 0 {
		t.Error("no wait was seen")
	}
}

func TestALoopOverDifferentAccessReviewsIsNoWait(t *testing.T) {
	e, trace := recording(nil)
	for _, question := range []string{`{"spec":{"user":"a"}}`, `{"spec":{"user":"b"}}`} {
		req, _ := http.NewRequest(http.MethodPost, "https://127.0.0.1/apis/authorization.k8s.io/v1/subjectaccessreviews", strings.NewReader(question))
		_, _ = e.Transport(context.Background(), answer("{}")).RoundTrip(req)
	}
	if calls, waits := endings(e, trace, model.Passed), endings(e, trace, model.Waiting); len(calls) != 2 || len(waits) > 0 {
		t.Errorf("got %d calls and %d waits", len(calls), len(waits))
	}
}

func TestAHoldLeavesAReconcileMostOfItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := recording(model.Plan{{Point: model.Point{Kind: model.KindReconcile}, Until: model.Until{Hit: model.Point{Verb: "delete"}}, Patience: never, For: never}})
		base := e.NewManager(context.Background())
		ctx, cancel := context.WithTimeout(e.Runnable(base, "writer", true)(base), 3*time.Second)
		defer cancel()
		began := time.Now()
		_, done := e.Reconcile(ctx, "n", "x", true, nil)
		done(0, false)
		if held := time.Since(began); held != time.Second {
			t.Errorf("it was held for %s", held)
		}
		time.Sleep(time.Second) // let the pacing goroutine exit
	})
}

func TestHoldsAreLiftedWhileATrialComesToRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, trace := recording(starveWrites(never))
		w := startWriter(e, 5)
		synctest.Wait()
		e.converge(e.trial)
		<-w.done
		late := startWriter(e, 1)
		synctest.Wait()
		e.Begin(nil)
		<-late.done
		if got := endings(e, trace, model.Held); len(got) != 2 {
			t.Errorf("%d writes were held, want one before the rest and one after it", len(got))
		}
		time.Sleep(time.Second) // let the pacing goroutine exit
	})
}

func TestALongLoopSettlesAndHasStepsOnlyInItsFirstTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, trace := recording(model.Plan{{Point: model.Point{Kind: model.KindStep}, Until: model.Until{State: model.StateDrained}, For: never}})
		for range 2 * maxTurns {
			e.AtStep("turn", "a_test.go", 1, nil)
		}
		if drained, steps := len(endings(e, trace, model.Held)), len(endings(e, trace, model.Passed)); drained != turnsHeld || steps != maxTurns {
			t.Errorf("it settled %d times in %d steps", drained, steps)
		}
	})
}

func TestAPassageBeforeAHoldsFromDoesNotEndIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hold := starveWrites(never)[0]
		hold.From, hold.Until = model.Point{Kind: model.KindTest, Verb: "delete"}, model.Until{Hit: model.Point{Kind: model.KindTest, Verb: "get"}}
		e, _ := recording(model.Plan{hold})
		send(t.Context(), e, http.MethodGet, "/api/v1/things/x")
		send(t.Context(), e, http.MethodDelete, "/api/v1/things/x")
		w := startWriter(e, 1)
		time.Sleep(10 * tick)
		if w.writes.Load() > 0 {
			t.Error("it wrote before the second read")
		}
		send(t.Context(), e, http.MethodGet, "/api/v1/things/x")
		<-w.done
		e.Begin(nil)
		time.Sleep(time.Second)
	})
}

func TestAnotherGoroutinesEventuallyIsNotTheTestWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, trace := recording(starveWrites(never))
		w := startWriter(e, 1)
		var over atomic.Bool
		go eventually(e, time.Hour, over.Load)
		time.Sleep(time.Second)
		e.AtStep("asserts", "a_test.go", 1, nil)
		if w.writes.Load() > 0 {
			t.Error("the starved controller went on while the test slept")
		}
		over.Store(true)
		e.Begin(nil)
		time.Sleep(time.Second) // let the other goroutines exit
		synctest.Wait()         // A sleep does not order their writes to the trace before this read.
		if !slices.ContainsFunc(*trace, model.Event.IsStep) {
			t.Error("the test's step was dropped")
		}
	})
}
