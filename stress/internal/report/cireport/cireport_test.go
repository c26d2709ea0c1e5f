package cireport

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var samples = map[string]string{
	"Ginkgo's JUnit": `<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="Shop" package="/ci/shop/specs"><testcase name="[It] first"/><testcase name="[It] other"><skipped/></testcase>
<testcase name="[It] second [slow]"><failure message="no">In [It] at: /ci/shop/specs/a_test.go:7</failure></testcase></testsuite></testsuites>`,
	"gotestsum's JUnit": `<testsuites><testsuite name="example.com/shop/specs"><testcase name="Test/first"/>
<testcase name="Test/second"><failure message="Failed">    a_test.go:7: no</failure></testcase></testsuite></testsuites>`,
	"Ginkgo's JSON": `[{"SuitePath": "/ci/shop/specs", "SpecReports": [
{"LeafNodeType": "It", "LeafNodeText": "second", "State": "failed", "StartTime": "2026-01-01T00:00:02Z", "Failure": {"Location": {"FileName": "/ci/a_test.go", "LineNumber": 7}}},
{"LeafNodeType": "It", "LeafNodeText": "first", "State": "passed", "StartTime": "2026-01-01T00:00:01Z"}]}]`,
	"go test -json around Ginkgo": `go: downloading example.com/x
{"Action":"pass","Package":"example.com/shop/specs","Test":"Test/first"}
{"Action":"output","Package":"example.com/shop/specs","Test":"TestShop","Output":"Summarizing 1 Failure:\n  [FAIL] Shop [It] second\n  /ci/a_test.go:7\n"}
{"Action":"fail","Package":"example.com/shop/specs","Test":"TestShop"}`,
}

func TestFormats(t *testing.T) {
	for name, text := range samples {
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			path := filepath.Join(t.TempDir(), "report")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			cases, err := Read(path)
			if err != nil || len(cases) != 2 {
				t.Fatalf("%s: got %v, %v", name, cases, err)
			}
			c := cases[1]
			if cases[0].Failed || !c.Failed || !strings.Contains(c.Name, "second") || !c.In("example.com/shop/specs", "specs") ||
				!c.Mentions([]string{"/home/a_test.go:7"}) || c.Mentions([]string{"/home/a_test.go:70"}) {
				t.Errorf("%s: got %+v", name, cases)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range samples {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if cases, err := parse(bytes.NewReader(text)); err != nil && cases != nil {
			t.Errorf("got both cases and %v", err)
		}
	})
}

func TestGotestsumsSummary(t *testing.T) {
	cases, err := parse(strings.NewReader("✖  specs (1.2s)\n\n=== Failed\n=== FAIL: specs TestShop/second (0.31s)\n    a_test.go:7: no\n\nDONE 2 tests, 1 failure in 3.1s\n"))
	if err != nil || len(cases) != 1 || !cases[0].Failed || cases[0].Name != "TestShop/second" || !cases[0].Mentions([]string{"a_test.go:7"}) {
		t.Errorf("got %+v, %v", cases, err)
	}
}
