package hunt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/report/cireport"
	"github.com/unflake/unflake/stress/internal/runner"
)

func TestFailuresFindTheirSpecs(t *testing.T) {
	all := []string{"first", "entry", "entry #2", "TestA/x", "TestA/y", "TestB/x", "TestB/y"}
	var specs []runner.Spec
	for _, name := range all {
		specs = append(specs, runner.Spec{Name: name})
	}
	var log strings.Builder
	h := &hunt{Options: Options{From: "junit.xml", Log: &log}, matched: map[cireport.Case]bool{}, ci: []cireport.Case{{Name: "[It] first"}}}
	for _, name := range []string{"[It] entry", "TestA", "TestB", "TestB/y", "renamed"} {
		h.ci = append(h.ci, cireport.Case{Name: name, Failed: true})
	}
	got := ""
	for _, t := range h.narrow(&build.Suite{Package: gocmd.Package{Module: &gocmd.Version{}}}, specs, newNames(all)) {
		got += fmt.Sprintf("%s%v ", t.Spec.Name, t.ranBeforeInCI)
	}
	if want := "entry[first] entry #2[first] TestA/x[first] TestA/y[first] TestB/y[first] "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if h.nameUnmatched(); log.String() != "not hunted, since no spec here has its name: renamed\n" {
		t.Errorf("said %q", &log)
	}
}

func TestGotestsumsOrderIsNotThatOfRunning(t *testing.T) {
	cases := []cireport.Case{{Name: "TestB", Failed: true, Unordered: true}, {Name: "TestC", Unordered: true}, {Name: "TestA", Unordered: true}}
	all := []*target{{}, {}, {}}
	names := []string{"TestA", "TestB", "TestC"}
	for i, name := range names {
		all[i].Spec.Name = name
	}
	h := &hunt{ci: cases, matched: map[cireport.Case]bool{}}
	if h.assignCases(gocmd.Package{}, all, newNames(names)); fmt.Sprint(all[1].ranBeforeInCI) != "[TestA]" {
		t.Errorf("got %v before TestB", all[1].ranBeforeInCI)
	}
}

func TestATestThatTheJobLeftOutIsNoPredecessor(t *testing.T) {
	earlier := []string{"TestA", "TestB"}
	specs := selectedBy("TestB|TestC/[yz]", []runner.Spec{
		{Name: "TestC/x", Plain: true, EarlierTests: earlier},
		{Name: "TestC/z", Plain: true, EarlierTests: earlier, Predecessors: []string{"TestC/x", "TestC/y"}},
		{Name: "a Ginkgo spec", Predecessors: []string{"another"}},
	})
	got := ""
	for _, s := range specs {
		got += fmt.Sprint(s.Name, s.EarlierTests, s.Predecessors, ";")
	}
	if want := "TestC/z[TestB] [TestC/y];a Ginkgo spec[] [another];"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
