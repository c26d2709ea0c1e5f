package engine

import (
	"fmt"
	"maps"
	"path"
	"time"

	"github.com/unflake/unflake/internal/model"
)

const (
	// nearRequeue is how soon a timed requeue must be due to count as pending work.
	nearRequeue = 2 * time.Second
	// idleRequeues is how many timed requeues in a row may write nothing before the controller counts as merely polling.
	idleRequeues = 2
	// maxRemembered bounds the maps of authors and of reconciled objects.
	maxRemembered = 1 << 14
)

// activity is what the controllers are doing, and who wrote what. It outlives
// specs, as managers do. Engine.mu guards it.
type activity struct {
	newest *managed
	work   map[string]int
	last   time.Time
	loops  map[loopKey]*reconcileLoop
	writes map[string]int // by actor

	// moving counts the reconciles and requests that are under way and not held.
	moving     int
	reconciles int
	// moved is when an actor other than the test last did anything. changed is when a write or a watch event last
	// changed what can be read.
	moved, changed time.Time
	// started is when a controller last started, and released when a hold last ended.
	started, released time.Time

	inFlight map[*call]chan struct{}
	// authors maps each version to the actor that wrote it. It has two generations, so eviction never drops a recent write.
	authors, oldAuthors map[versionKey]string
}

type loopKey struct {
	manager            *managed
	controller, object string
}

type reconcileLoop struct {
	passes, idle int
	// due is the time of a requeue that counts as pending work, and timer is the time of any timed requeue.
	last, due, timer time.Time
	// delayed is the due time of a reconcile that was queued by something other than the last reconcile, such as a handler.
	delayed  time.Time
	retrying bool
	enqueue  func()
}

func newActivity() activity {
	return activity{
		work: map[string]int{}, loops: map[loopKey]*reconcileLoop{}, writes: map[string]int{},
		inFlight: map[*call]chan struct{}{}, authors: map[versionKey]string{},
	}
}

// working marks the described work as in progress until done is called.
func (e *Engine) working(what string) (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.workingLocked(what)
}

func (e *Engine) workingLocked(what string) (done func()) {
	a := &e.activity
	a.work[what]++
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		a.last = time.Now()
		a.finish(what)
	}
}

func (a *activity) finish(what string) {
	if a.work[what]--; a.work[what] == 0 {
		delete(a.work, what)
	}
}

func (a *activity) loopOf(m *managed, controller string, object model.Object) *reconcileLoop {
	if len(a.loops) >= maxRemembered {
		clear(a.loops)
	}
	key := loopKey{m, controller, path.Join(object.Namespace, object.Name)}
	if a.loops[key] == nil {
		a.loops[key] = &reconcileLoop{}
	}
	return a.loops[key]
}

// reconciling marks a reconcile as in progress until done is called. done calls requeued if a timed requeue is pending.
func (e *Engine) reconciling(m *managed, controller string, object model.Object, priorityQueue bool, enqueue func()) (number int, done func(requeueAfter time.Duration, retry bool, requeued func(time.Duration))) {
	e.mu.Lock()
	defer e.mu.Unlock()
	a := &e.activity
	loop := a.loopOf(m, controller, object)
	what, writes := "a reconcile of "+controller, a.writes[controller]
	a.work[what]++
	a.moving++
	a.reconciles++
	pending := latest(loop.timer, loop.delayed)
	loop.due, loop.delayed, loop.enqueue = time.Time{}, time.Time{}, enqueue
	return a.reconciles, func(requeueAfter time.Duration, retry bool, requeued func(time.Duration)) {
		e.mu.Lock()
		defer e.mu.Unlock()
		a.finish(what)
		a.stopMoving()
		if left := time.Until(pending); !priorityQueue && left > 0 && (requeueAfter == 0 || left < requeueAfter) {
			requeueAfter = left
		}
		if requeueAfter > 0 {
			requeued(requeueAfter)
		}
		loop.timer = time.Now().Add(requeueAfter)
		loop.passes++
		loop.last, loop.retrying, loop.due = time.Now(), retry, time.Time{}
		timed := requeueAfter > 0 && !retry
		loop.idle++
		if !timed || a.writes[controller] != writes {
			loop.idle = 0
		}
		if loop.idle > idleRequeues {
			return
		}
		a.last = loop.last
		if timed && requeueAfter <= nearRequeue {
			loop.due = loop.last.Add(requeueAfter)
		}
	}
}

// Busy describes why the controllers have not been idle for the whole window, or returns "" if they have.
func (e *Engine) Busy(window time.Duration) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	a := &e.activity
	busy, most := "", 0
	for key, loop := range a.loops {
		pending := loop.retrying || !loop.due.IsZero() || loop.idle <= idleRequeues && time.Since(loop.last) < window
		if pending && loop.passes > most && !key.manager.stopped() {
			most = loop.passes
			busy = fmt.Sprintf("%s has reconciled %s %d times and is not done", key.controller, key.object, loop.passes)
		}
	}
	if busy == "" && a.delayedSoon(time.Now()) {
		busy = "a reconcile is queued for later"
	}
	for what := range a.work {
		if busy == "" {
			busy = what + " is under way"
		}
	}
	if busy == "" && time.Since(a.last) < window {
		return "objects keep changing"
	}
	return busy
}

// forgetStopped drops the reconcile loops of stopped managers.
func (a *activity) forgetStopped() {
	maps.DeleteFunc(a.loops, func(key loopKey, _ *reconcileLoop) bool { return key.manager.stopped() })
}

// writing marks a write as in flight until landed is called.
func (e *Engine) writing(c *call) (landed func(answer model.Object, accepted bool)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	a := &e.activity
	answered := make(chan struct{})
	a.inFlight[c] = answered
	return func(answer model.Object, accepted bool) {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(a.inFlight, c)
		close(answered)
		c.noOp = true
		if !accepted {
			return
		}
		if len(a.authors) >= maxRemembered {
			a.oldAuthors, a.authors = a.authors, map[versionKey]string{}
		}
		if answer.Name == "" {
			answer = c.object
		}
		key := versionOfObject(c.point.BaseResource(), answer)
		a.authors[versionKey{objectKey: key.objectKey}] = c.point.Actor
		// A no-op write returns the version of an earlier write, which already has an author.
		changed := answer.Version == "" || a.author(key) == ""
		// So does the write that removes the last finalizer, although it deletes the object.
		removed := c.point.Verb == "delete" || answer.Deleting && c.point.Resource == c.point.BaseResource()
		if changed || removed {
			c.noOp = false
			a.last = time.Now()
			a.changed = a.last
			a.writes[c.point.Actor]++
		}
		if changed {
			a.authors[key] = c.point.Actor
		}
	}
}

func (a *activity) author(key versionKey) string {
	if who, ok := a.authors[key]; ok {
		return who
	}
	return a.oldAuthors[key]
}

// Author names the actor that wrote a version of an object or, with no version, that wrote to it last. It is empty if
// the write did not go through the engine.
func (e *Engine) Author(resource, namespace, name, version string) string {
	// Wait for the writes in flight, since a watch event can arrive before its write's response.
	e.mu.Lock()
	var pending []chan struct{}
	for _, answered := range e.activity.inFlight {
		pending = append(pending, answered)
	}
	e.mu.Unlock()
	for _, answered := range pending {
		<-answered
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for cluster := len(e.clusters) - 1; cluster >= 0; cluster-- {
		if who := e.activity.author(versionKey{objectKey{cluster, resource, namespace, name}, version}); who != "" {
			return who
		}
	}
	return ""
}
