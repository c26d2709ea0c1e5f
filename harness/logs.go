package harness

import (
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	keptLines = 2000
	verbosity = 2
)

// logs is the last lines that controllers logged. There is one for the process, as
// there is one global logger.
var logs struct {
	sync.Mutex
	lines []string
	// written counts all lines so far, and shown is its value when the log was last shown.
	written, shown int
}

var logger = sync.OnceValue(func() logr.Logger {
	l := funcr.New(func(name, fields string) {
		logs.Lock()
		defer logs.Unlock()
		logs.lines = append(logs.lines[max(0, len(logs.lines)-keptLines):], strings.TrimSpace(name+" "+fields))
		logs.written++
	}, funcr.Options{LogTimestamp: true, TimestampFormat: "15:04:05.000", Verbosity: verbosity})
	log.SetLogger(l) // this has no effect if the suite has already set a logger
	return l
})

// showLogs prints what is logged from now on if t fails. Under the unflake command it always prints, since the report
// also includes the log of a passing run.
func showLogs(t T) {
	logger()
	logs.Lock()
	defer logs.Unlock()
	from := logs.written
	t.Cleanup(func() {
		if _, injected := currentEngine(); !t.Failed() && !injected {
			return
		}
		logs.Lock()
		unseen := min(logs.written-max(from, logs.shown), len(logs.lines))
		text := strings.Join(logs.lines[len(logs.lines)-unseen:], "\n")
		logs.shown = logs.written
		logs.Unlock()
		if text != "" {
			t.Logf("controller logs:\n%s", text)
		}
	})
}
