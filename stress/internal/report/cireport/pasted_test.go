package cireport

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPastedFailures(t *testing.T) {
	const failure = "{Timed out after 5.001s.\nExpected 1 to be 2 failed [FAILED] Timed out after 5.001s.\nIn [It] at: /home/prow/go/src/shop/test/order_test.go:88 @ 01/02/25 10:00:00.000\n}\n"
	for text, want := range map[string]Case{
		"Order Suite: [It] An order: is packed expand_less\t12s\n" + failure:                                                          {Package: "/home/prow/go/src/shop/test", Name: "[It] An order: is packed"},
		"Which test is flaking?\n`[It] An order is packed`\n```\n" + failure:                                                          {Package: "/home/prow/go/src/shop/test", Name: "[It] An order is packed"},
		"It failed again:\n" + failure:                                                                                                {Package: "/home/prow/go/src/shop/test"},
		"example.com/shop/test: TestOrder/packed expand_more\t0s\n{Failed  === RUN   TestOrder/packed\n    order_test.go:88: no\n}\n": {Package: "example.com/shop/test", Name: "TestOrder/packed"},
	} {
		want.Failed, want.Lines = true, "order_test.go:88\n"
		if got, err := parse(strings.NewReader(text)); err != nil || !slices.Equal(got, []Case{want}) {
			t.Errorf("%q:\ngot  %+v, %v\nwant %+v", text, got, err, want)
		}
	}
}

func TestGinkgosSeed(t *testing.T) {
	const failure = "\nSummarizing 1 Failure:\n  [FAIL] An order [It] is packed\n  /shop/order_test.go:88\n"
	for heading, want := range map[string]string{
		"Random Seed: 17": "17 false", "Random Seed: \x1b[1m17\x1b[0m - will randomize all specs": "17 true", "[17] Order Suite - 5/5 specs ••": "17 false",
	} {
		if got, err := parse(strings.NewReader(heading + failure)); err != nil || fmt.Sprint(got[0].Seed, got[0].RandomizeAll) != want {
			t.Errorf("%q: got %+v, %v", heading, got, err)
		}
	}
}

func TestAPackageThatFailsWithNoTestIsAFailureBesideOthers(t *testing.T) {
	got, err := parse(strings.NewReader("--- FAIL: TestA (0.00s)\nFAIL\tshop/a\t0.1s\nno database\nFAIL\tshop/b\t0.1s\n"))
	if err != nil || len(got) != 2 || got[1].Package != "shop/b" || !got[1].Failed {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAFailedTestBeforeASuiteIsKept(t *testing.T) {
	got, err := parse(strings.NewReader(`--- FAIL: TestUnit (0.00s)
    unit_test.go:5: no
Running Suite: Shop - /shop
Summarizing 1 Failure:
  [FAIL] An order [It] is packed
  /shop/order_test.go:88
--- FAIL: TestShop (1.00s)
FAIL	shop	1.0s
`))
	if err != nil || len(got) != 2 || got[0].Name != "TestUnit" || got[1].Name != "An order [It] is packed" {
		t.Errorf("got %+v, %v", got, err)
	}
}
