package attach

import (
	"errors"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestWhatCountsAsARetry(t *testing.T) {
	for name, c := range map[string]struct {
		result reconcile.Result
		err    error
		want   bool
	}{
		"done":             {},
		"a requeue":        {result: reconcile.Result{Requeue: true}, want: true}, //nolint:staticcheck // controllers still set it
		"a timer":          {result: reconcile.Result{RequeueAfter: time.Second}},
		"an error":         {err: errors.New("no"), want: true},
		"a terminal error": {err: reconcile.TerminalError(errors.New("no"))},
	} {
		if got := retries(c.result, c.err); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
