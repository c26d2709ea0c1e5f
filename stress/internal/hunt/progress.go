package hunt

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/unflake/unflake/stress/internal/report"
)

// plainEvery is how many seconds lie between two lines of progress in a log, and
// between two checkpoints of the report.
const plainEvery = 15

// showProgress shows one live line on a terminal, and plain lines elsewhere.
func (h *hunt) showProgress() (stop func()) {
	width := 0
	if f, ok := h.Log.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		width, _, _ = term.GetSize(int(f.Fd())) // 0 unless it is a terminal
	}
	erase := ""
	if width > 0 {
		erase = "\r\x1b[K"
	}
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for tick := 0; ; tick++ {
			line, news := h.progress()
			for _, item := range news {
				h.say("%s%s", erase, report.OneLine(item))
			}
			if tick%plainEvery == 0 {
				_ = h.ledger.checkpoint() // if this fails, so will the last write
			}
			if width > 0 {
				_, _ = fmt.Fprint(h.Log, erase, line[:min(len(line), width-1)])
			} else if tick%plainEvery == 0 && tick > 0 {
				h.say("%s", line)
			}
			select {
			case <-ticker.C:
			case <-done:
				_, _ = fmt.Fprint(h.Log, erase)
				_, news = h.progress()
				for _, item := range news {
					h.say("%s", report.OneLine(item))
				}
				return
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func (h *hunt) progress() (line string, news []string) {
	l, stats := h.ledger, h.pool.Stats()
	l.mu.Lock()
	defer l.mu.Unlock()
	findings := 0
	for _, e := range l.entries {
		if e.Verdict.IsFinding() {
			findings++
		}
	}
	trials := 0
	for _, s := range l.specs {
		trials += s.Trials
	}
	line = time.Since(l.began).Round(time.Second).String()
	if h.Budget > 0 {
		line += " of " + h.Budget.String()
	}
	phase := l.phase
	if stats.Planes.Starting >= stats.Running && stats.Running > 0 || stats.Planes.Started == 0 && stats.Trials == 0 {
		phase = "starting control planes"
	}
	// The scheduler starts only one trial at a time that needs the lock, so its holder is another process.
	if h.pool.IsLockedOut() {
		phase = "waiting for another unflake in this checkout"
	}
	line += fmt.Sprintf(": %s; %s, %d running, %s", phase, report.Count(trials, "trial"), stats.Running, report.Count(findings, "finding"))
	if stats.Planes.Replaced > 0 {
		line += fmt.Sprintf(", %s replaced (%s)", report.Count(stats.Planes.Replaced, "control plane"), stats.Planes.Why)
	}
	news = l.news
	l.news = nil
	return line, news
}

func (l *ledger) setPhase(phase string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.phase = phase
}

// announce has a line shown above the progress.
func (l *ledger) announce(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.news = append(l.news, text)
}
