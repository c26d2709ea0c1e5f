package harness

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/goleak"

	"github.com/unflake/unflake/internal/engine"
)

// watchGoroutines calls start, and returns a function that checks that all goroutines it started have ended.
func watchGoroutines(ctx context.Context, start func(context.Context)) (check func() error) {
	ignore := []goleak.Option{goleak.IgnoreCurrent()}
	label := engine.Labelled(ctx, start)
	return func() error {
		// A starved goroutine can finish only while the test waits, so tell the engine that it does.
		e, _ := currentEngine()
		done := e.Wait(engine.LeakGrace)
		left, others := engine.AwaitExit(label)
		done(len(left) == 0)
		if len(left) == 0 {
			return nil
		}
		// goleak alone would also blame this manager for goroutines that other code has started since.
		for _, other := range others {
			if !slices.ContainsFunc(left, func(s engine.Stack) bool { return s.Entry == other.Entry }) {
				ignore = append(ignore, goleak.IgnoreAnyFunction(other.Entry))
			}
		}
		if err := goleak.Find(ignore...); err != nil {
			return fmt.Errorf("the stopped manager leaked: %w", err)
		}
		return nil
	}
}
