package attach

import (
	"reflect"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type (
	queue       = workqueue.TypedRateLimitingInterface[reconcile.Request]
	rateLimiter = workqueue.TypedRateLimiter[reconcile.Request]
)

func init() {
	isPriorityQueue = func(q reflect.Value) bool {
		_, is := q.Interface().(shownPriorityQueue)
		return is
	}
	showDelays = func(controller reflect.Value, delayed func(reconcile.Request, time.Duration)) {
		newQueue, ok := controller.FieldByName("NewQueue").Addr().Interface().(*func(string, rateLimiter) queue)
		if !ok {
			return
		}
		inner := *newQueue
		*newQueue = func(name string, limiter rateLimiter) queue {
			q := inner(name, limiter)
			// Handlers and the controller ask which kind of queue they have.
			if withPriority, ok := q.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
				return shownPriorityQueue{withPriority, delayed}
			}
			return shownQueue{q, delayed}
		}
	}
}

type shownQueue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	delayed func(reconcile.Request, time.Duration)
}

func (q shownQueue) AddAfter(req reconcile.Request, delay time.Duration) {
	q.delayed(req, delay)
	q.TypedRateLimitingInterface.AddAfter(req, delay)
}

type shownPriorityQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	delayed func(reconcile.Request, time.Duration)
}

func (q shownPriorityQueue) AddAfter(req reconcile.Request, delay time.Duration) {
	q.delayed(req, delay)
	q.PriorityQueue.AddAfter(req, delay)
}

func (q shownPriorityQueue) AddWithOpts(o priorityqueue.AddOpts, reqs ...reconcile.Request) {
	for _, req := range reqs {
		q.delayed(req, o.After)
	}
	q.PriorityQueue.AddWithOpts(o, reqs...)
}
