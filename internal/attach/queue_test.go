package attach

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestAPriorityQueueStaysOneAndShowsItsDelays(t *testing.T) {
	controller := struct {
		NewQueue func(string, rateLimiter) queue
	}{func(name string, _ rateLimiter) queue { return priorityqueue.New[reconcile.Request](name) }}
	var delays []time.Duration
	showDelays(reflect.ValueOf(&controller).Elem(), func(_ reconcile.Request, delay time.Duration) { delays = append(delays, delay) })

	q := controller.NewQueue("", nil).(priorityqueue.PriorityQueue[reconcile.Request])
	defer q.ShutDown()
	q.AddAfter(reconcile.Request{}, time.Hour)
	q.AddWithOpts(priorityqueue.AddOpts{After: time.Nanosecond}, reconcile.Request{})
	if _, over := q.Get(); over || !slices.Equal(delays, []time.Duration{time.Hour, time.Nanosecond}) {
		t.Errorf("got the delays %v", delays)
	}
}
