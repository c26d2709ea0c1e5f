package judge

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/gob"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// trial is a real trial as stored in testdata. See TestRecord for how to record them.
type trial struct {
	Query   Query
	Outcome model.Outcome
}

var notWord = regexp.MustCompile(`\W+`)

func recordingOf(spec string) string {
	return filepath.Join("testdata", notWord.ReplaceAllString(strings.ToLower(spec), "-")+".gob.gz")
}

func trialsOf(t *testing.T, spec string) (trials []trial) {
	data, err := os.ReadFile(recordingOf(spec))
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err := cmp.Or(err, gob.NewDecoder(unzipped).Decode(&trials)); err != nil {
		t.Fatal(err)
	}
	return trials
}

func replay(t *testing.T, spec string) (s Evidence) {
	for _, recorded := range trialsOf(t, spec) {
		s = s.Add(recorded.Query, recorded.Outcome)
	}
	return s
}

// recorded maps specs from the sample project's traps package to their expected results.
var recorded = map[string]struct {
	verdict    Verdict
	blame      Blame
	remedy     model.RemedyKind
	workaround bool
	// read is the resource whose cached read the controller is blamed for.
	read string
}{
	"A parcel is packed":                                      {Race, BlameSpec, model.RemedyPoll, false, ""},
	"A busy item is edited":                                   {Race, BlameSpec, model.RemedyRetry, false, ""},
	"A drained item is made again":                            {Race, BlameSpec, model.RemedyWait, false, ""},
	"A lock opens":                                            {Race, BlameSpec, model.RemedyPoll, false, ""},
	"A parcel is never seen unpacked":                         {Race, BlameSpec, model.RemedyWait, true, ""},
	"A stamp is copied":                                       {Race, BlameController, "", false, ""},
	"A crate is shipped by a controller with a random name":   {Race, BlameSpec, model.RemedyPoll, false, ""},
	"A batch is edited after 650 cached reads":                {Race, BlameSpec, model.RemedyWait, true, ""},
	"Nothing wakes the controller when a Secret comes late":   {Race, BlameController, "", false, "secrets"},
	"Nothing wakes the controller when the registrar is late": {Race, BlameSpec, model.RemedyWait, true, ""},
	"A loaf is late at times":                                 {verdict: Flaky},
	"A loaf is late and wrong":                                {verdict: Broken},
	"A rusty lock opens":                                      {verdict: Unconfirmed},
}

func TestRecordedHunts(t *testing.T) {
	for spec, want := range recorded {
		j := Judge(replay(t, spec))
		if j.Verdict != want.verdict || len(j.Findings) == 0 {
			t.Errorf("%s: got %s with %d findings", spec, j.Verdict, len(j.Findings))
			continue
		}
		f := j.Findings[slices.IndexFunc(j.Findings, func(f Finding) bool { return f.Verdict == j.Verdict })]
		if kind := append(f.Remedy, model.Edit{})[0].Kind; f.Blame != want.blame || kind != want.remedy || f.IsWorkaround() != want.workaround {
			t.Errorf("%s: got the blame %q and the remedy %q, a workaround: %t", spec, f.Blame, kind, f.IsWorkaround())
		}
		if want.read != "" && (f.MissedChange.Read.Resource != want.read || !f.MissedWakeUp || !strings.Contains(f.MissedChange.Read.Line, "controllers.go:")) {
			t.Errorf("%s: got the missed change %+v", spec, f.MissedChange)
		}
	}
}

func TestARemedyIsProvedOnlyByRunsInWhichItTookEffect(t *testing.T) {
	s := replay(t, "A parcel is packed")
	for i, r := range s {
		if r.Purpose == Prove {
			s[i].Fired = []bool{true, false}
		}
	}
	if f := Judge(s).Findings[0]; f.Verdict != Race || f.Remedy != nil || f.Blame != "" {
		t.Errorf("got %s with the remedy %v and the blame %q", f.Verdict, f.Remedy, f.Blame)
	}
}

func TestAPassAfterASecondReconcileThatChangedNothingIsNoMissedWakeUp(t *testing.T) {
	s := replay(t, "Nothing wakes the controller when the registrar is late")
	for i, r := range s {
		if again, made := r.Trace.Last(model.Resynced); made {
			s[i].Trace = slices.DeleteFunc(r.Trace, func(e model.Event) bool { return e.At > again.At && e.Wrote() })
		}
	}
	if f := Judge(s).Findings[0]; f.MissedWakeUp {
		t.Errorf("got the lapse %+v", f.MissedChange)
	}
}

func TestRecordedLinks(t *testing.T) {
	// Under this plan the create comes after the cache's initial list, so it arrives as a watch event.
	var trace model.Trace
	for _, r := range replay(t, "A parcel is packed") {
		r = r.Unpacked()
		if r.Round == "test last" && r.Plan[0].When == model.Before && r.Trace != nil {
			trace = r.Trace
		}
	}
	place := slices.IndexFunc(trace, func(e model.Event) bool { return e.Actor == "packer" && e.Wrote() })
	var chain []string
	for ; place >= 0 && len(chain) < 6; place = append(trace[place].HappensAfter, -1)[0] {
		chain = append(chain, strings.TrimSpace(string(trace[place].Kind)+" "+trace[place].Verb))
	}
	if got := strings.Join(chain, " < "); got != "request patch < read get < reconcile < handler add < watch < test create" {
		t.Errorf("got %s", got)
	}
	for _, o := range causal.Concurrent(trace) {
		if model.Ancestors(trace, causal.Find(trace, o.Then))[causal.Find(trace, o.First)] {
			t.Errorf("%s leads to %s, and counts as an order that nothing enforces", o.First.Point, o.Then.Point)
		}
	}
}

func TestPackingLosesNothing(t *testing.T) {
	for spec := range recorded {
		var rested Evidence
		for _, r := range trialsOf(t, spec) {
			rested = rested.Add(r.Query, r.Outcome)
			rested.Pack()
			if slices.ContainsFunc(rested, func(r Record) bool { return r.Trace != nil }) {
				t.Fatalf("%s: a trace is not packed", spec)
			}
			rested.Unpack()
		}
		for i, want := range replay(t, spec) {
			got := rested[i].Unpacked()
			if want = want.Unpacked(); !reflect.DeepEqual(got.Trace, want.Trace) || got.Log != want.Log {
				t.Errorf("%s: trial %d has changed", spec, want.Seq)
			}
		}
	}
}
