package runner

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/failure"
	"github.com/unflake/unflake/stress/internal/runner/secrets"
)

// ErrSuite marks an error that affects every spec of the package.
var ErrSuite = errors.New("the suite cannot start")

// record is everything collected from one test process.
type record struct {
	origin time.Time
	took   time.Duration
	// hung is the time limit that the process exceeded, or 0.
	hung time.Duration
	exit *os.ProcessState
	// ports has the ports on which the process was seen to listen.
	ports []int

	lines []failure.Printed
	tests []testResult
	// parts has an entry for each part of the request that began.
	parts       []part
	listings    []model.Listing
	notes       model.Message
	controllers []string
	reached     map[string]int
	writes      []model.Write
	holdings    []model.Holding
	secrets     secrets.Set
	disclosure  *disclosure
}

type part struct {
	began, ended time.Duration
	trace        model.Trace
	results      []model.Result
}

// specBegan returns the time of the test's first event, or the start of the part if there is none.
func (p part) specBegan() time.Duration {
	if i := slices.IndexFunc(p.trace, func(e model.Event) bool { return e.Actor == model.ActorTest }); i >= 0 {
		return p.trace[i].Sent()
	}
	return p.began
}

func (r *record) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	r.parts = []part{{ended: r.took}}
	r.reached = map[string]int{}
	// The last line of a process that died may be cut off.
	for dec, m := json.NewDecoder(bufio.NewReader(f)), (model.Message{}); dec.Decode(&m) == nil; m = (model.Message{}) {
		r.add(m)
	}
	for i, p := range r.parts {
		r.parts[i].trace = model.Link(model.FoldReleases(p.trace, p.ended))
	}
	return nil
}

func (r *record) add(m model.Message) {
	current, n := &r.parts[len(r.parts)-1], &r.notes
	switch {
	case m.Event != nil:
		current.trace = append(current.trace, *m.Event)
	case m.Result != nil:
		current.results = append(current.results, *m.Result)
	case m.Listing != nil:
		r.listings = append(r.listings, *m.Listing)
	case m.Secrets != nil:
		r.secrets.Add(m.Secrets)
	case m.Controller != "":
		r.controllers = append(r.controllers, m.Controller)
	case m.Reached != "":
		r.reached[m.Reached]++
	case m.Write != nil:
		r.writes = append(r.writes, *m.Write)
	case m.Holding != nil:
		r.holdings = append(r.holdings, *m.Holding)
	case m.NextPart > 0:
		current.ended = m.NextPart
		r.parts = append(r.parts, part{began: m.NextPart, ended: r.took})
	default:
		n.Refused = cmp.Or(n.Refused, m.Refused)
		n.Unstarted = cmp.Or(n.Unstarted, m.Unstarted)
		n.OpenWatch = cmp.Or(n.OpenWatch, m.OpenWatch)
		n.Abandoned = cmp.Or(n.Abandoned, m.Abandoned)
		n.OwnAssets = n.OwnAssets || m.OwnAssets
	}
}

// blocked returns an error if the engine refused to run the suite, or an outside signal killed the process.
func (r *record) blocked() error {
	switch {
	case r.notes.Refused != "":
		return fmt.Errorf("%w: refused: %s", ErrSuite, r.maskText(r.notes.Refused))
	case !r.exit.Exited() && r.hung == 0:
		return trouble("the test process was ended by a signal")
	}
	return nil
}

// cannotStart returns an ErrSuite that gives the reason why. If why is empty, it quotes the output that shows the cause.
func (r *record) cannotStart(why string) error {
	if why == "" {
		const lines = 25
		from := max(0, len(r.lines)-lines)
		if crash := failure.Crash(r.lines); crash != nil {
			from = slices.IndexFunc(r.lines, func(l failure.Printed) bool { return l.At >= crash.At })
		} else if r.exit.ExitCode() == 2 {
			from = 0 // a bad flag is reported at the top, before the usage text
		}
		why = failure.Join(r.lines[from:min(from+lines, len(r.lines))])
	}
	return fmt.Errorf("%w:\n%s", ErrSuite, r.maskText(strings.TrimSpace(why)))
}
