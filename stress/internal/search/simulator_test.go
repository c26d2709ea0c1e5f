package search

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/runner/failure"
)

// The simulator runs small programs under the real engine, with a fake clock and an in-memory API server.
// The programs know nothing of the search: whether one fails depends on the order of its steps.

const (
	ms           = time.Millisecond
	pollInterval = 50 * ms
)

// step is one statement of an actor. All steps act on a single object with named fields.
type step struct {
	verb, field string
	// length is the duration of a sleep, or the timeout of a polling loop that the engine cannot see.
	length time.Duration
	// unless names a field that, once set, stops a write or note from setting its field, or skips a sleep.
	unless string
	// rate is the probability that a toss or peek fails regardless, or that an expectation is skipped.
	rate float64
}

func create() step                            { return step{verb: "create"} }
func set(field string) step                   { return step{verb: "patch", field: field} }
func read() step                              { return step{verb: "get"} }
func update() step                            { return step{verb: "update"} }
func expect(field string) step                { return step{verb: "get", field: field} }
func eventually(field string) step            { return step{verb: "poll", field: field} }
func loop(field string, d time.Duration) step { return step{verb: "poll", field: field, length: d} }
func lacks(field string) step                 { return step{verb: "lacks", field: field} }
func sleep(d time.Duration) step              { return step{verb: "sleep", length: d} }
func peek(field string) step                  { return step{verb: "peek", field: field} }
func toss(rate float64) step                  { return step{verb: "toss", rate: rate} }

// note sets a field in memory, with no API call, like a metrics gauge.
func note(field string) step { return step{verb: "note", field: field} }

// both asserts two fields in one statement.
func both(field, other string) step { return step{verb: "both", field: field, unless: other} }

// sameSecond fails if the test's last two writes fall in different seconds.
func sameSecond() step { return step{verb: "same second"} }

// stop fails unless the field is set. Like a failure on a manager's goroutine, it has no source line.
func stop(field string) step { return step{verb: "stop", field: field} }

// program is a test, and controllers that run once it has created the object.
type program struct {
	test        []step
	controllers [][]step
}

const address = "https://127.0.0.1/api/v1/things"

// server is a fake API server with a single object. fields is that object's status.
type server struct {
	// luck is drawn up front, so that it does not depend on goroutine scheduling.
	luck    float64
	mu      sync.Mutex
	rand    *rand.Rand
	version int
	fields  map[string]bool
	created chan struct{}
}

type thing struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name    string `json:"name"`
		Version string `json:"resourceVersion,omitempty"`
	} `json:"metadata"`
	Status map[string]bool `json:"status"`
}

func (s *server) chance() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rand.Float64()
}

func (s *server) has(field string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fields[field]
}

func (s *server) RoundTrip(req *http.Request) (*http.Response, error) {
	time.Sleep(ms + time.Duration(s.chance()*float64(3*ms)))
	s.mu.Lock()
	defer s.mu.Unlock()
	var sent thing
	_ = json.NewDecoder(req.Body).Decode(&sent)
	code := http.StatusOK
	switch {
	case req.Method == http.MethodPut && sent.Metadata.Version != strconv.Itoa(s.version):
		code = http.StatusConflict
	case req.Method != http.MethodGet:
		if s.version++; s.version == 1 {
			close(s.created)
		}
		if !s.fields[req.Header.Get("Unless")] {
			maps.Copy(s.fields, sent.Status)
		}
	}
	answer := thing{Kind: "Thing", Status: s.fields}
	answer.Metadata.Name, answer.Metadata.Version = "it", strconv.Itoa(s.version)
	body, err := json.Marshal(answer)
	return &http.Response{StatusCode: code, Header: http.Header{"Second": {fmt.Sprint(time.Now().Unix())}}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// actor is the test or a controller, with its last seen copy of the object.
type actor struct {
	engine *engine.Engine
	server *server
	ctx    context.Context
	seen   thing
	// wrote holds the timestamps of the actor's writes.
	wrote []int64
}

func (a *actor) call(method, path string, sent thing, unless string) (accepted bool) {
	body, _ := json.Marshal(sent)
	req, _ := http.NewRequestWithContext(a.ctx, method, address+path, bytes.NewReader(body))
	req.Header.Set("Unless", unless)
	resp, _ := a.engine.Transport(context.Background(), a.server).RoundTrip(req)
	a.seen = thing{}
	if method != http.MethodGet {
		stamp, _ := strconv.ParseInt(resp.Header.Get("Second"), 10, 64)
		a.wrote = append(a.wrote, stamp)
	}
	return json.NewDecoder(resp.Body).Decode(&a.seen) == nil && resp.StatusCode == http.StatusOK
}

func (a *actor) get(field string) bool {
	return a.call(http.MethodGet, "/it", thing{}, "") && a.seen.Status[field]
}

// do reports whether the step's assertion holds.
func (a *actor) do(s step) bool {
	switch s.verb {
	case "sleep":
		if !a.server.has(s.unless) {
			time.Sleep(s.length)
		}
	case "note":
		a.server.mu.Lock()
		defer a.server.mu.Unlock()
		a.server.fields[s.field] = !a.server.fields[s.unless]
	case "peek", "stop":
		return a.server.has(s.field) && a.server.luck >= s.rate
	case "toss":
		return a.server.luck >= s.rate
	case "create":
		return a.call(http.MethodPost, "", thing{}, "")
	case "patch":
		return a.call(http.MethodPatch, "/it", thing{Status: map[string]bool{s.field: true}}, s.unless)
	case "update":
		return a.call(http.MethodPut, "/it", a.seen, "")
	case "get":
		return a.get(s.field) || s.field == "" || s.rate > 0 && a.server.luck < s.rate
	case "both":
		return a.get(s.field) && a.seen.Status[s.unless]
	case "same second":
		return a.wrote[len(a.wrote)-1] == a.wrote[len(a.wrote)-2]
	case "lacks":
		return !a.get(s.field)
	case "poll":
		return a.poll(s)
	}
	return true
}

// poll runs a hand-written loop if the step has a length, and otherwise an Eventually as the Gomega hook would.
func (a *actor) poll(s step) (passed bool) {
	if s.length > 0 {
		for end := time.Now().Add(s.length); time.Now().Before(end); time.Sleep(pollInterval) {
			if a.get(s.field) {
				return true
			}
		}
		return false
	}
	stretch, pause, done := a.engine.Eventually(3*time.Second, time.Time{}, true)
	for !passed && stretch() > 0 {
		if passed = a.get(s.field); !passed {
			<-pause(time.After(pollInterval))
		}
	}
	done(passed)
	return passed
}

// within calls do at the given stack depth, so that each step has a distinct stack, as real statements do.
func within(depth int, do func()) {
	if depth == 0 {
		do()
		return
	}
	within(depth-1, do)
}

func (p program) run(t *testing.T, trial model.Trial, r *rand.Rand) (o model.Outcome) {
	synctest.Test(t, func(*testing.T) {
		part := model.Part{Plan: trial.Plan, Options: trial.Options}
		var written model.Trace
		var mu sync.Mutex
		time.Sleep(time.Duration(r.Int64N(int64(time.Second)))) // start at a random offset within a second
		e, began := engine.Local(part, engine.Codec{AsJSON: func([]byte) []byte { return nil }, MergePatch: jsonpatch.CreateMergePatch}, func(m model.Message) {
			mu.Lock()
			defer mu.Unlock()
			written = append(written, *m.Event)
		}), time.Now()
		s := &server{luck: r.Float64(), rand: r, fields: map[string]bool{}, created: make(chan struct{})}
		p.startControllers(e, s)
		failed := p.runTest(&actor{engine: e, server: s, ctx: context.Background()}, began)

		mu.Lock()
		o = model.Outcome{Trace: model.Link(model.FoldReleases(written, time.Since(began))), Took: time.Since(began) + 100*ms, NewPlane: trial.UnusedPlane}
		mu.Unlock()
		o.Second = began.Truncate(time.Second).Add(time.Second).Sub(began)
		o.Failure = failure.Of(o.Trace, failed, gosrc.NewSources(nil))
		e.Begin(nil)
		time.Sleep(time.Hour) // let all other goroutines finish
	})
	return o
}

func (p program) startControllers(e *engine.Engine, s *server) {
	base := e.NewManager(context.Background())
	for i, steps := range p.controllers {
		go func() {
			<-s.created
			ctx, done := e.Reconcile(e.Runnable(base, fmt.Sprint("controller", i+1), false)(base), "", "it", true, func() {})
			defer done(0, false)
			a := &actor{engine: e, server: s, ctx: ctx}
			for _, step := range steps {
				a.do(step)
			}
		}()
	}
}

func (p program) runTest(a *actor, began time.Time) *failure.Raw {
	for i, s := range p.test {
		a.engine.AtStep(fmt.Sprint(s.verb, " #", i), "spec.go", i, nil)
		held := false
		if within(i, func() { held = a.do(s) }); !held {
			raw := &failure.Raw{Message: s.verb + " failed on " + s.field, At: time.Since(began)}
			if s.verb != "stop" {
				raw.Line = fmt.Sprint("spec_test.go:", i+1)
			}
			return raw
		}
	}
	return nil
}

// hunt searches a program. Up to three trials run at once, and they finish in random order.
func (p program) hunt(t *testing.T, seed uint64, cfg Config) judge.Evidence {
	return p.goOn(t, seed, cfg, nil)
}

// goOn is hunt with some evidence to start from.
func (p program) goOn(t *testing.T, seed uint64, cfg Config, all judge.Evidence) judge.Evidence {
	cfg.Seed[0] = seed
	r, s := rand.New(rand.NewPCG(seed, 0)), New(cfg)
	for proposals := s.Next(all); len(proposals) > 0; proposals = s.Next(all) {
		if len(all) > 1000 {
			panic("the search does not end")
		}
		var started []judge.Query
		workers := 1 + r.IntN(3)
		for i := 0; i < len(proposals) && len(started) < workers; i++ {
			others := slices.DeleteFunc(slices.Clone(started), func(q judge.Query) bool { return q.Key() != proposals[i].Key() })
			started = append(started, slices.Repeat([]judge.Query{proposals[i].Query}, max(0, proposals[i].Runs-len(others)))...)
		}
		started = started[:min(len(started), workers)]
		for _, i := range r.Perm(len(started)) {
			// Seed each trial from its query, so that goroutine scheduling in earlier trials cannot affect it.
			q := started[i]
			luck := rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed, q.Key(), len(all.ResultsOf(q)))))
			all = all.Add(q, p.run(t, q.Trial, rand.New(luck)))
		}
	}
	return all
}
