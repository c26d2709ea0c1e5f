package planfile

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/model"
)

func TestVersion1Opens(t *testing.T) {
	f, err := Read("testdata/v1.yaml")
	want := model.Hold{
		Point: model.Point{Kind: "request", Manager: 1, Start: 2, Actor: "packer", Resource: "configmaps", Verb: "patch", When: "before", Nth: 3},
		For:   model.Length(1500 * time.Millisecond),
	}
	if err != nil || f.Holds[0] != want || f.Holds[1].Fault != model.FaultRelist || f.Failure.ID != "x0123456789" || f.MarginMs != 700 {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestVersion2Opens(t *testing.T) {
	f, err := Read("testdata/v2.yaml")
	want := model.Plan{
		{Point: model.Point{Actor: "packer"}, Until: model.Until{State: model.StateWaiting}, Patience: model.Length(300 * time.Millisecond), For: model.Length(10 * time.Second)},
		{
			Point: model.Point{Kind: "watch", Group: "core", Resource: "secrets", Ordinal: 2, Time: 1},
			Until: model.Until{Hit: model.Point{Kind: "test", Verb: "update", When: "before", Nth: 1}}, For: model.Length(time.Second),
		},
	}
	if err != nil || !reflect.DeepEqual(f.Holds, want) || len(f.HeldAfter) != 1 {
		t.Fatalf("got %+v, %v", f, err)
	}
	data, _ := f.Marshal()
	f.Version = Version
	if again, err := Parse(data); err != nil || !reflect.DeepEqual(again, f) {
		t.Errorf("got %+v, %v from\n%s", again, err, data)
	}
}

func TestVersion3Opens(t *testing.T) {
	f, err := Read("testdata/v3.yaml")
	if err != nil || !f.Converge || f.Holds[0].From.Verb != "delete" || f.Holds[0].Until.State != model.StateNeeded || f.Holds[1].Postcondition.Condition() != "Active" {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.StringMatching(`[ -~é订\n]{1,120}`), rapid.SampledFrom([]string{"no", "1e3", "null", "0x1f"}))
		f := File{Version: Version, Spec: text.Draw(t, "spec"), Holds: model.Plan{{Point: model.Point{Actor: text.Draw(t, "actor")}, For: 1}}}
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
		"":                                              `no "version"`,
		"{version: 5, novel: 1}":                        "newer unflake",
		"{version: 1, hold: []}":                        `unknown field "hold"`,
		"{version: 1, holds: [{kind: start}]}":          "needs a length",
		"{version: 1, holds: [{for: 2h}]}":              "limit",
		"{version: 1, holds: [{for: soon}]}":            `line 1: "for" must be a length such as 500ms, not "soon"`,
		"version: one":                                  `line 1: "version" must be a whole number, not "one"`,
		"- version: 1":                                  `line 1: the file must be fields`,
		"version: 1\nflags: -race":                      `line 2: "flags" must be a list`,
		"version: 1\nspec: a\nspec: b":                  `line 3: the field "spec" is there twice`,
		"version: 1\nholds:\n- kind: start\n  forr: 1s": `line 4: unknown field "forr"; did you mean "for"?`,
		"version: 2\nholds:\n- for: 1s\n  until:\n    nth: first":            `line 5: "nth" must be a whole number`,
		"version: 2\nholds:\n- for: 1s\n- for: 1s\n  until:\n    kind: tset": `line 6: hold 2: unknown until.kind "tset"`,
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
		if plan, err := Parse(text); err == nil && (plan.Version < 1 || plan.Version > Version) {
			t.Errorf("accepted version %d", plan.Version)
		}
	})
}

func TestTheBackgroundOfVersion1HasTheControllersWithNoManager(t *testing.T) {
	handmade := model.Point{Kind: model.KindRequest, Actor: "jobs.Controller", Verb: "patch"}
	managed := model.Point{Kind: model.KindRequest, Manager: 1, Actor: "packer", Verb: "patch"}
	for version, want := range map[string]bool{"1": true, "2": false} {
		f, err := Parse([]byte("{version: " + version + ", holds: [{kind: request, actor: background, for: 1s}]}"))
		if err != nil || f.Holds[0].Matches(handmade) != want || f.Holds[0].Matches(managed) {
			t.Errorf("version %s: got %v, %v", version, f.Holds, err)
		}
	}
}

func TestAPlanWithEarlierSpecsUnderItsHoldsDoesNotRest(t *testing.T) {
	if alone, afterOthers := (File{Converge: true}).IdlePeriod(), (File{Converge: true, HeldAfter: []string{"earlier"}}).IdlePeriod(); alone != model.LongIdlePeriod || afterOthers != 0 {
		t.Errorf("got %v alone, and %v after others", alone, afterOthers)
	}
}
