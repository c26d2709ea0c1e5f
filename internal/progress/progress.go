// Package progress keeps a long wait from looking like a hang.
package progress

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// interval is about as long as people watch a silent terminal.
const interval = 10 * time.Second

// Tell says at intervals what is under way and for how long, until stop is called.
func Tell(log io.Writer, what string) (stop func()) {
	began, ticker, done := time.Now(), time.NewTicker(interval), make(chan struct{})
	var telling sync.WaitGroup
	telling.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				_, _ = fmt.Fprintf(log, "%s: still %s\n", time.Since(began).Round(time.Second), what)
			}
		}
	})
	return func() {
		close(done)
		telling.Wait()
	}
}
