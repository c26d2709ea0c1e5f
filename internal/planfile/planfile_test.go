package planfile

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/engine"
)

func TestVersion1Opens(t *testing.T) {
	f, err := Read("testdata/v1.yaml")
	want := engine.Hold{
		Site: engine.Site{Kind: "request", Manager: 1, Start: 2, Actor: "packer", Resource: "configmaps", Verb: "patch", When: "before", Nth: 3},
		For:  engine.Length(1500 * time.Millisecond),
	}
	if err != nil || f.Holds[0] != want || f.Holds[1].Fault != engine.FaultRelist || f.Failure.ID != "x0123456789" || f.MarginMs != 700 {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringMatching(`[ -~é订\n]{1,120}`), rapid.SampledFrom([]string{"no", "1e3", "null", "0x1f"}))
		f := File{Version: Version, Spec: text.Draw(t, "spec"), Holds: engine.Plan{{Site: engine.Site{Actor: text.Draw(t, "actor")}, For: 1}}}
		data, err := f.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Parse(data); err != nil || !reflect.DeepEqual(got, f) {
			t.Fatalf("got %+v, %v from\n%s", got, err, data)
		}
	})
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     `no "version"`,
		"{version: 2, novel: 1}":               "newer unflake",
		"{version: 1, hold: []}":               `unknown field "hold"`,
		"{version: 1, holds: [{kind: start}]}": "needs a length",
		"{version: 1, holds: [{for: 2h}]}":     "limit",
		"{version: 1, holds: [{for: soon}]}":   "soon",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	sample, _ := os.ReadFile("testdata/v1.yaml")
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text []byte) {
		if plan, err := Parse(text); err == nil && plan.Version != Version {
			t.Errorf("accepted version %d", plan.Version)
		}
	})
}
