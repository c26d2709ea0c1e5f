package explain

import (
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

func TestOnlyASpecThatNeverPassesIsSaidToLackItsCRD(t *testing.T) {
	missing := model.Failure{Message: `no matches for kind "Certificate" in version "cert-manager.io/v1"`}
	for verdict, lacks := range map[judge.Verdict]bool{judge.Broken: true, judge.Flaky: false} {
		if cause := Finding(judge.Finding{Verdict: verdict, Failure: missing}).Cause; strings.Contains(cause, "lacks that CRD") != lacks {
			t.Errorf("%s: got %q", verdict, cause)
		}
	}
}

func TestAHoldOnAllStartsIsPutIntoWords(t *testing.T) {
	plan := model.Plan{{Point: model.Point{Kind: model.KindStart, Start: 2}, Until: model.Until{State: model.StateQuiet}}}
	if got, want := FailsWhen(plan), "the start of each controller comes only when all others are done, after the manager's 2nd start"; got != want {
		t.Errorf("got %q", got)
	}
}
