// Package explain puts plans, events and remedies into words. It says only what an experiment has shown.
package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge"
)

// Explanation is what decides a failure, and what to do about it.
type Explanation struct {
	Cause, Remedy string
	// Why is the reason for the blame, and Workaround what the remedy may hide.
	Why, Workaround string
	// Also is a controller's lapse where the spec is to blame, or the states that an assertion can meet.
	Also string
}

// Finding explains a finding.
func Finding(f judge.Finding) (x Explanation) {
	failing := withKinds(f.Failing.Trace, f.Passing.Trace)
	switch {
	case f.Remedy != nil:
		x = ofRemedy(f, failing)
	case f.Failure.NonConvergence == model.NeverIdle:
		x.Why = "it keeps writing after the spec's body has ended, and does not in the controls" + at(f.Failure.Line())
	case f.Failure.Outside && f.Failure.NonConvergence == "" && f.Blame != "":
		x.Why = "it crashes, races or breaks an invariant in an order that nothing rules out" + at(crashSite(f.Failure))
	case f.Blame == judge.BlameController:
		x.Why, x.Remedy = strings.TrimPrefix(missedChange(f, failing), "the controller "), repairs(f, failing)
	case f.Verdict == judge.Broken && strings.Contains(f.Failure.Message, "no matches for kind"):
		x.Cause = "the control plane lacks that CRD; if the project's own test command fetches or generates CRDs, run that step first"
	case f.Plan.AwaitsSecond():
		x.Cause = "a whole second begins between two writes, so their timestamps differ; Kubernetes keeps no fractions of a second"
	case f.Failure.Late && f.Verdict != judge.Race:
		x.Cause = "the timeout is too short for what it waits for"
	}
	if len(f.Tried) > 0 {
		x.Also = "a wait did not help for any of these: " + strings.ReplaceAll(Postconditions(f.Tried), " and ", "; ")
	}
	if f.Partial != nil {
		x.Also = "the statement has another race too, and its plan has that one's remedy on: " + edits(f.Partial)
	}
	if f.DrainAt != (model.Step{}) {
		x.Cause = fmt.Sprintf("%s before the controllers have caught up, and no object shows when they have", doing(f.DrainAt, failing))
	}
	if hold, struck := firstOf(failing, func(e model.Event) bool { return e.Type == model.Held && e.Text != "" }); struck {
		x.Cause = fmt.Sprintf("the fault %q struck %s at %s", hold.Text, actor(hold.Actor), objectOf(hold))
	}
	if v, broken := firstOf(failing, func(e model.Event) bool { return e.Type == model.Violated }); broken {
		x.Cause = strings.TrimPrefix(x.Cause+"; "+violation(failing, v), "; ")
	}
	return x
}

var userFrame = regexp.MustCompile(`(?m)^([^\s(]*[./].*)\(.*\)\n\t(\S.*\.go:\d+)`)

// crashSite is the first line of a crash's stack that is not in Go's runtime or in the libraries.
func crashSite(f model.Failure) string {
	for _, frame := range userFrame.FindAllStringSubmatch(f.Message, -1) {
		if !strings.HasPrefix(frame[1], "runtime.") && !strings.Contains(frame[1], "k8s.io/controller-runtime/") && !strings.HasPrefix(frame[1], "k8s.io/") {
			return frame[2]
		}
	}
	return f.Line()
}

// RaisedAt is the function and line that raised a panic, or "".
func RaisedAt(f model.Failure) string {
	for _, frame := range userFrame.FindAllStringSubmatch(f.Message, -1) {
		// controller-runtime recovers a panic, and raises it again.
		if strings.HasPrefix(f.Message, "panic:") && !strings.HasPrefix(frame[1], "runtime.") && !strings.Contains(frame[1], "k8s.io/") {
			return frame[1] + " " + filepath.Base(frame[2])
		}
	}
	return ""
}

// culprit names the controller that a finding is about, as far as its evidence does.
func culprit(f judge.Finding) string {
	name := cmp.Or(f.MissedChange.Reconcile.Actor, f.MissedChange.Read.Actor, f.Failing.HeldActor())
	if write, wrote := firstOf(f.Passing.Trace, func(e model.Event) bool { return e.Reconcile > 0 && e.Wrote() }); wrote && len(f.Passing.Controllers) == 1 {
		name = cmp.Or(name, write.Actor)
	}
	if name == "" {
		return "a controller"
	}
	return actor(name)
}

// repairs lists the changes to a controller with which the plan has passed.
func repairs(f judge.Finding, trace model.Trace) string {
	read := withKinds(model.Trace{f.MissedChange.Read}, trace)[0]
	kind := cmp.Or(read.ObjectKind, read.BaseResource())
	var each []string
	if f.WatchRepairs {
		each = append(each, fmt.Sprintf("make %s watch each %s", culprit(f), kind))
	}
	if f.MissedWakeUp {
		each = append(each, "requeue the object while its work is not done")
	}
	if f.LiveReadRepairs {
		each = append(each, fmt.Sprintf("read the %s%s from the API server, as the manager's APIReader does", kind, at(read.Line)))
	}
	return strings.Join(each, ", or ")
}

// missedChange says what a controller overlooked.
func missedChange(f judge.Finding, trace model.Trace) string {
	l, who := f.MissedChange, culprit(f)
	read := withKinds(model.Trace{l.Read}, trace)[0]
	switch {
	case f.MissedWakeUp && l.Late.Type != "":
		return fmt.Sprintf("%s does not recover: it reads %s%s and last ran before %s had heard of that; nothing in this suite woke it then", who, objectOf(read), at(read.Line), actor(l.Late.Actor))
	case f.MissedWakeUp && read.Type != "":
		return fmt.Sprintf("%s does not recover: it read %s%s; later %s, and in this suite no %s wakes it", who, objectOf(read), at(read.Line), told(l.Change), cmp.Or(read.ObjectKind, read.BaseResource()))
	case f.MissedWakeUp && l.Corrected.Type != "":
		return fmt.Sprintf("%s does not recover: nothing in this suite woke it, and after a second reconcile of %s, %s", who, l.Reconcile.Name, told(l.Corrected))
	case f.MissedWakeUp:
		return "a controller does not recover: nothing in this suite woke it, and a second reconcile makes the spec pass"
	case l.Late.Type != "":
		return fmt.Sprintf("%s read %s%s and acted before %s had heard that %s; the state stays wrong", who, objectOf(read), at(read.Line), actor(l.Late.Actor), told(l.Change))
	case read.Type != "" && !f.LiveReadRepairs:
		return fmt.Sprintf("the state stays wrong once the cache of %s has lagged; no single read was shown to be the cause", read.BaseResource())
	case read.Type != "":
		return fmt.Sprintf("%s%s, while by then %s; the state stays wrong", staleView(read), at(read.Line), told(l.Change))
	}
	return "the state stays wrong once " + who + " has been late, and nothing would have told the test to wait"
}

// told says what a change was, without the values that a report must not have.
func told(change model.Event) string {
	if change.Type != model.Changed {
		return objectOf(change) + " had changed"
	}
	return objectOf(change) + " " + changes(Public(change.Changes, nil))
}

func staleView(read model.Event) string {
	switch {
	case read.Verb == "list":
		return fmt.Sprintf("%s acted on a list of %s from its cache", actor(read.Actor), read.BaseResource())
	case read.Version == "":
		return fmt.Sprintf("%s acted on its cache, which had no %s", actor(read.Actor), objectOf(read))
	}
	return fmt.Sprintf("%s acted on an old version of %s from its cache", actor(read.Actor), objectOf(read))
}

// withKinds gives a kind to the events whose answer had none, such as a delete's.
func withKinds(trace, other model.Trace) model.Trace {
	kinds := map[string]string{}
	for _, e := range slices.Concat(trace, other) {
		if e.ObjectKind != "" && e.Resource == e.BaseResource() {
			kinds[e.GroupResource()] = e.ObjectKind
		}
	}
	trace = slices.Clone(trace)
	for i, e := range trace {
		if e.Resource != "" {
			trace[i].ObjectKind = cmp.Or(e.ObjectKind, kinds[e.GroupResource()])
		}
	}
	return trace
}

func firstOf(trace model.Trace, is func(model.Event) bool) (model.Event, bool) {
	if i := slices.IndexFunc(trace, is); i >= 0 {
		return trace[i], true
	}
	return model.Event{}, false
}

// violation names the write that broke an invariant.
func violation(trace model.Trace, v model.Event) string {
	text := Event(v)
	for _, e := range trace {
		if !e.Wrote() || e.Name != v.Name || e.Namespace != v.Namespace {
			continue
		}
		if e.Version == v.Version {
			return "the invariant broke when " + Event(e)
		}
		if e.Verb == "delete" && e.Sent() < v.At {
			text = "the invariant broke when " + Event(e)
		}
	}
	return text
}
