package causal

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// traceOf builds a trace from lines such as "test delete jobs a". Every "request" line fails with NotFound.
func traceOf(lines ...string) (trace model.Trace) {
	for i, line := range lines {
		words := append(strings.Fields(line), "")
		e := model.Event{Type: model.Passed, At: time.Duration(i), Code: http.StatusOK}
		e.Kind, e.Verb, e.Resource, e.Name = model.Kind(words[0]), words[1], words[2], words[3]
		switch e.Kind {
		case model.KindRead:
			e.Type, e.Actor = model.Read, "planner"
		case model.KindRequest:
			e.Code, e.Actor = http.StatusNotFound, "planner"
		}
		trace = append(trace, e)
	}
	return trace
}

func TestOnlyTheLastOfSeveralDeletionsClosesARow(t *testing.T) {
	for want, trace := range map[string]model.Trace{
		"a false pools, b true pools": traceOf("test deletecollection jobs", "watch delete jobs a", "test list jobs", "watch delete jobs b", "test delete pools p"),
		"a false , b true ":           traceOf("test delete jobs a", "test delete jobs b", "watch delete jobs a", "watch delete jobs b"),
		"a false , a false ":          traceOf("test delete jobs a", "watch delete jobs a", "watch delete jobs a", "watch delete jobs other"),
		"a false jobs, b false ":      traceOf("test deletecollection jobs", "watch delete jobs a", "test create jobs b", "test deletecollection jobs", "watch delete jobs b"),
	} {
		var got []string
		for _, d := range Deletions(trace) {
			got = append(got, fmt.Sprint(d.Event.Name, " ", d.Closes, " ", d.Next.Resource))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAStragglerIsHeldOnlyAtReadsAfterItLastSawTheObject(t *testing.T) {
	trace := traceOf(
		"read get zones z", "test deletecollection jobs", "read get pools p", "read get teams t", "read get jobs a",
		"read get pools p", "read get zones z", "request patch jobs a", "watch delete jobs a",
	)
	var got []string
	for _, s := range Stragglers(trace, Deletions(trace)[0]) {
		got = append(got, fmt.Sprint(s.Read.Resource, " ", s.Polls))
	}
	if want := []string{"zones false", "pools true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	trace[7].Code = http.StatusOK
	if got := Stragglers(trace, Deletions(trace)[0]); got != nil {
		t.Errorf("with a write that was in time, got %+v", got)
	}
}
