package cireport

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The files in testdata are what Go 1.26, Ginkgo v2.22, gotestsum v1.13 and go-junit-report v2.0 wrote
// for one small module, with its folders renamed.
var (
	failedSpecs = map[string]string{
		"An order fails": "a_test.go:16", "An order has a name of two lines": "a_test.go:17", "An order panics": "a_test.go:18",
		"An order times out": "a_test.go:19", "An order passes on a retry": "", "An order aborts": "a_test.go:25",
	}
	failedTests = map[string]string{"TestCrashes": "d_test.go:9", "TestHangs": "", "TestOrder": "", "TestOrder/is_wrong": "b_test.go:8"}
	marks       = regexp.MustCompile(`\[(It|slow)\]`)
)

func failuresIn(t rapid.TB, text string) map[string]Case {
	cases, err := parse(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	failed := map[string]Case{}
	for _, c := range cases {
		if name := strings.Join(strings.Fields(marks.ReplaceAllString(c.Name, "")), " "); c.Failed {
			c.Lines += failed[name].Lines
			failed[name] = c
		}
	}
	return failed
}

func sample(t rapid.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func wantFailures(t rapid.TB, name, text string) {
	got := failuresIn(t, text)
	all := []map[string]string{failedSpecs, failedTests}
	if strings.HasPrefix(name, "ginkgo") {
		all = all[:1]
	}
	for _, want := range all {
		for spec, line := range want {
			c, found := got[spec]
			if !found || line != "" && !c.Mentions([]string{line}) || strings.HasPrefix(spec, "An") && !c.In("example.com/shop/specs", "specs") {
				t.Errorf("%s: got %+v for %q, want a failure at %q", name, c, spec, line)
			}
			delete(got, spec)
		}
	}
	for spec := range got {
		// These writers cannot tell a test that waited for its turn from one that hung, and make up one for a crash.
		if !strings.HasSuffix(name, ".xml") || !slices.Contains([]string{"TestWaitsItsTurn", "TestMain", "Failure"}, spec) {
			t.Errorf("%s: %q has not failed", name, spec)
		}
	}
}

func TestWhatTheRealToolsWrite(t *testing.T) {
	entries, _ := os.ReadDir("testdata")
	if len(entries) != 9 {
		t.Fatalf("got %d samples", len(entries))
	}
	for _, entry := range entries {
		wantFailures(t, entry.Name(), sample(t, entry.Name()))
	}
}

func TestLogsAsCILeavesThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"go-test.log", "go-test-v.log", "go-test.json", "ginkgo-v.log", "ginkgo-vv.log"}).Draw(t, "log")
		stamp := rapid.SampledFrom([]string{
			"", "2026-01-02T03:04:05.1234567Z ", "check\tRun tests\t2026-01-02T03:04:05.1234567Z ", "[2026-01-02T03:04:05.123Z] ", "03:04:05  ", "2026-01-02T03:04:05.123456Z 01O ",
		}).Draw(t, "stamp")
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end of line")
		text := strings.TrimSuffix(sample(t, name), "\n")
		if !strings.HasSuffix(name, ".json") {
			escape := rapid.SampledFrom([]string{"\x1b", "^["}).Draw(t, "escape")
			text = strings.ReplaceAll(text, "[FAIL]", escape+"[38;5;9m[FAIL]"+escape+"[0m")
		}
		text = stamp + strings.ReplaceAll(text, "\n", end+stamp)
		wantFailures(t, name, text[:len(text)-rapid.IntRange(0, 30).Draw(t, "bytes cut off")])
	})
}

func TestAKilledJobNamesTheTestThatHung(t *testing.T) {
	for _, text := range []string{"=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n", `{"Action":"run","Package":"p","Test":"TestB"}` + "\n" + `{"Action":"outp`,
		"=== RUN   TestShop\nRunning Suite: Shop - /ci/specs\n------------------------------\nTestB\n/ci/specs/a_test.go:3\npanic: test timed out after 1s\n",
	} {
		if got := failuresIn(t, text); len(got) != 1 || !got["TestB"].Failed {
			t.Errorf("got %+v from %q", got, text)
		}
	}
}

// repeated gives a text again and again, and notes the most memory in use meanwhile.
type repeated struct {
	text  string
	times int
	rest  string
	peak  *uint64
}

func (r *repeated) Read(p []byte) (int, error) {
	if r.rest == "" && r.times == 0 {
		return 0, io.EOF
	} else if r.rest == "" {
		r.rest = r.text
		r.times--
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		*r.peak = max(*r.peak, stats.HeapAlloc)
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func TestLargeFilesAreStreamed(t *testing.T) {
	noise := strings.Repeat("x", 1<<20)
	for _, parts := range [][3]string{
		{"<testsuite>", `<testcase name="TestA"><system-out>` + noise + `</system-out></testcase>`, `<testcase name="TestB"><failure/></testcase></testsuite>`},
		{`[{"SpecReports":[`, `{"LeafNodeType":"It","State":"passed","CapturedGinkgoWriterOutput":"` + noise + `"},`, `{"LeafNodeType":"It","State":"failed"}]}]`},
		{"=== RUN   TestB\n", noise + "\n", "--- FAIL: TestB (1s)\n"},
	} {
		const mebibytes = 32
		var peak uint64
		cases, err := parse(io.MultiReader(strings.NewReader(parts[0]), &repeated{text: parts[1], times: mebibytes, peak: &peak}, strings.NewReader(parts[2])))
		if err != nil || !anyFailed(cases) || peak > mebibytes<<20/2 {
			t.Errorf("%s: got %d cases and %v, with %d MiB in use", parts[0], len(cases), err, peak>>20)
		}
	}
}

func TestKeysMayComeInAnyOrder(t *testing.T) {
	got := failuresIn(t, `[{"SpecReports": [{"LeafNodeText": "a", "State": "failed"}], "SuitePath": "/ci/specs"}, {"SpecReports": null}]`)
	if got["a"].Package != "/ci/specs" {
		t.Errorf("got %+v", got)
	}
}
