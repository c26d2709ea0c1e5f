package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/judge/stats"
	"github.com/unflake/unflake/stress/internal/report/explain"
)

// narrative is all that is said of a finding. The terminal, the page, Markdown, SARIF and JUnit only lay it out.
type narrative struct {
	Story []explain.Line
	Rows  []Row
}

// Row is a labelled line of a finding.
type Row struct{ Label, Text string }

// Title says whose finding it is.
func (f Finding) Title() string {
	return cmp.Or(f.Spec, fmt.Sprintf("the suite of %s, in %s", f.Package, f.Node))
}

// narrative describes a group of the report in dir.
func (g group) narrative(dir string) narrative {
	n, f := narrative{Story: g.Story}, g.Finding
	add := func(label, text string) {
		if text != "" {
			n.Rows = append(n.Rows, Row{label, text})
		}
	}
	add("Fails at", f.Assertion)
	// A story has the cause in it wherever the finding has a blame.
	if len(f.Story) == 0 || f.Blame == "" && f.Polluter == "" {
		add("Cause", explain.Sentence(f.Changed))
	}
	add("Runs after", f.predecessors())
	add("Whose bug", f.whoseBug())
	add("To fix it", explain.Sentence(f.Try))
	add("Next step", f.nextStep(dir))
	if f.Remedy != nil && f.Remedy.Workaround {
		add("Caution", "This is a workaround. It may hide that "+f.Remedy.Reason+". Use it if that is acceptable in a real cluster, and otherwise mend the controller.")
	}
	add("Also", explain.Sentence(f.Also))
	add("How likely", f.howLikely())
	add("Evidence", f.evidence())
	for _, other := range g.Others {
		add("Also fails", fmt.Sprintf("%s (%s)", other.Title(), other.ID))
	}
	add("In CI", f.inCI())
	add("Worse", explain.Sentence(f.Worse))
	add("Suppressed", f.Suppressed)
	add("Id", strings.TrimSuffix(f.ID+", "+string(f.Status), ", "))
	if f.IsPatchable() {
		add("Fix", fixCommand(dir, f))
	}
	if f.NoPatch != "" {
		add("No patch", "`unflake fix` cannot write this change: "+f.NoPatch+".")
	}
	if f.Plan != "" {
		add("Reproduce", "unflake replay "+ShellWord(filepath.Join(dir, f.Plan)))
	}
	return n
}

func (f Finding) predecessors() string {
	switch n := len(f.After); n {
	case 0:
		return ""
	case 1:
		return f.After[0]
	default:
		return fmt.Sprintf("%d specs, of which the last is: %s", n, f.After[n-1])
	}
}

func (f Finding) whoseBug() string {
	switch {
	case f.Blame == judge.BlameController && strings.HasPrefix(f.BlameWhy, explain.Webhook):
		return "The webhook's. " + explain.Sentence(f.BlameWhy)
	case f.Polluter != "":
		return "The other spec's. " + explain.Sentence(f.Changed)
	case f.Blame != "":
		return strings.TrimSpace(fmt.Sprintf("The %s's. %s", f.Blame, explain.Sentence(f.BlameWhy)))
	case f.Verdict == judge.Race:
		return "Not known. No experiment so far has shown the spec or a controller to be at fault."
	}
	return ""
}

// nextStep is the advice for a finding that has no proved change.
func (f Finding) nextStep(dir string) string {
	switch {
	case f.Try != "":
	case f.Verdict == judge.Race && f.Blame == "" && !f.Fault:
		return "If this order can occur in a real cluster, make the controller cope with it. If not, make the test rule the order out " +
			"with a wait, or expect a state that lasts. `unflake fix " + ShellWord(dir) + "` goes on looking for such a change, and `unflake verify` checks your own."
	case f.Blame == judge.BlameController:
		return "No change is proved. Make the controller or webhook cope with the order above. If its result is acceptable in a real cluster, make the test wait until what is delayed has happened."
	case f.Verdict == judge.Flaky && f.Changed == "":
		return "No order of events was found that decides. Look for randomness, clocks and state outside the cluster."
	case f.Verdict == judge.Unconfirmed && f.Plan == "":
		return "Hunt this spec alone with a longer --budget."
	case f.Verdict == judge.Unconfirmed:
		return "Run the last command below with --count 20 to see how often it fails, or hunt this spec alone with a longer --budget."
	}
	return ""
}

func (f Finding) howLikely() string {
	var sentences []string
	switch margin := explain.Length(time.Duration(f.MarginMs) * time.Millisecond); {
	case f.NeedsLongStall():
		sentences = append(sentences, "It takes a stall of "+margin+".")
	case f.Verdict == judge.Race && f.MarginMs > 0:
		sentences = append(sentences, "Delays of "+margin+" are enough.")
	}
	if f.Verdict == judge.Race && f.ControlFailed > 0 {
		sentences = append(sentences, fmt.Sprintf("%d of %d runs fail with no delay at all.", f.ControlFailed, f.ControlRuns))
	}
	switch {
	case f.JitterRuns == 0 || f.Verdict == judge.Slow:
	case f.JitterFailed == 0:
		sentences = append(sentences, fmt.Sprintf("Random delays, as on a busy machine, did not cause it in %d runs.", f.JitterRuns))
	default:
		sentences = append(sentences, fmt.Sprintf("Random delays, as on a busy machine, cause it in %d of %d runs.", f.JitterFailed, f.JitterRuns))
	}
	return strings.Join(sentences, " ")
}

func (f Finding) evidence() string {
	delay := "when that delay is forced"
	if len(f.Story) == 0 && f.FailsWhen != "" {
		delay = "when " + f.FailsWhen
	} else if len(f.Story) == 0 {
		delay = "with the delays in the file below"
	}
	counts := fmt.Sprintf("%d of %d runs fail %s, and %d of %d without.", f.Failed, f.Runs, delay, f.ControlFailed, f.ControlRuns)
	switch {
	case f.Verdict == judge.Flaky || f.Verdict == judge.Broken:
		low, high := stats.Wilson(f.Failed, f.Runs)
		return fmt.Sprintf("%d of %d runs fail with no delay, which is a rate of %.0f to %.0f %%.", f.Failed, f.Runs, 100*low, 100*high)
	case f.Verdict == judge.Polluted:
		return fmt.Sprintf("%d of %d runs fail with the other spec, and %d of %d without it. Nothing is delayed.", f.Failed, f.Runs, f.ControlFailed, f.ControlRuns)
	case f.Verdict == judge.Unconfirmed && f.Round == judge.SpecOrder:
		return fmt.Sprintf("%d of %d runs fail after those specs. That is too few to rule out chance.", f.Failed, f.Runs)
	case f.Verdict == judge.Unconfirmed && f.Runs == 0:
		return "It failed, and that was not confirmed."
	case f.Verdict == judge.Unconfirmed:
		return counts + " That is too few to rule out chance."
	case f.FailsWhen == "nothing is delayed":
		counts = fmt.Sprintf("%d of %d runs fail as the spec is.", f.Failed, f.Runs)
	}
	if f.ReversedRuns > 0 {
		return fmt.Sprintf("%s With the fix, %d of %d fail.", counts, f.ReversedFailed, f.ReversedRuns)
	}
	return counts
}

func (f Finding) inCI() string {
	switch {
	case f.SameAsCI == nil:
		return ""
	case *f.SameAsCI:
		return "This is the failure that CI had."
	}
	return "The spec failed at another statement, so this is not the failure that CI had."
}

func fixCommand(dir string, findings ...Finding) string {
	if slices.ContainsFunc(findings, func(f Finding) bool { return f.Remedy != nil && f.Remedy.Workaround }) {
		return "unflake fix " + ShellWord(dir) + " --workarounds"
	}
	return "unflake fix " + ShellWord(dir)
}
