//go:build slow

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

// TestSlowFromCI goes from a CI failure of a plain Go test to a finding, and then through a second night.
func TestSlowFromCI(t *testing.T) {
	p := newProject(t)
	ci := p.write("ci.json", `{"Action":"output","Package":"example.com/shop/plain","Test":"TestOrder/after_a_sleep","Output":"    plain_test.go:38: not packed\n"}
{"Action":"fail","Package":"example.com/shop/plain","Test":"TestOrder/after_a_sleep"}
{"Action":"fail","Package":"example.com/shop/plain","Test":"TestOrder/with_polling"}
{"Action":"fail","Package":"example.com/shop/plain","Test":"TestOrder"}
`)
	r := p.hunt(1, says("This is the failure that CI had"), "--from", ci)
	p.wantVerdicts(r, map[string][]judge.Verdict{"TestOrder/after_a_sleep": {judge.Race}, "TestOrder/with_polling": {judge.Clean, judge.Slow}})

	source := string(must(os.ReadFile(filepath.Join(p.dir, "plain/plain_test.go"))))
	p.write("plain/plain_test.go", "// This moves every line.\n\n"+source)
	p.write(report.SuppressionsName, fmt.Sprintf("version: 1\nsuppressions:\n- {id: %s, reason: being fixed, expires: 2999-01-01}\n", r.Findings[0].ID))
	next := p.hunt(0, says("being fixed"), "./plain", "--run", "TestOrder/after", "--previous", p.out)
	if len(next.Findings) != 1 || next.Findings[0].Status != report.StillThere || next.Findings[0].At != "plain_test.go:40" {
		t.Errorf("the second night found %+v", next.Findings)
	}
	must(os.Stat(filepath.Join(p.out, r.Findings[0].Plan)))
}

func TestSlowFromCIAfterEarlierSpecs(t *testing.T) {
	p := newProject(t)
	ci := p.write("junit.xml", `<testsuite package="/ci/shop/specs"><testcase name="[It] One customer leaves a mess"/>
<testcase name="[It] The next finds none"><failure>In [It] at: /ci/shop/specs/mess_test.go:13</failure></testcase></testsuite>`)
	r := p.hunt(1, says("This is the failure that CI had", "One customer leaves a mess"), "--from", ci)
	p.wantVerdicts(r, map[string][]judge.Verdict{"The next finds none": {judge.Polluted}})
}
