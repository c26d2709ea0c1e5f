package explain

import (
	"fmt"
	"slices"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// ofPollution explains a failure that another spec causes.
func (r run) ofPollution() Explanation {
	l, other := r.Leftover, fmt.Sprintf("spec %q", r.Polluter)
	named := WithKinds(model.Trace{l.Origin, l.Use}, r.trace)
	origin, use := named[0], named[1]
	var x Explanation
	tell := func(clause, place string) { x.Story = append(x.Story, lineOf(clause, place)) }
	switch l.Kind {
	case causal.LeftObject:
		x.Cause, x.Remedy = aboutObject(l, objectOf(origin))
		tell(fmt.Sprintf("%s runs first, and %s %s", other, didTo(origin), objectOf(origin)), l.Step.Line)
		tell("during this spec, "+event(use), use.Line)
	case causal.LeftManager:
		x.Cause = "it leaves a manager running, with " + actor(origin.Actor)
		x.Remedy = "when the other spec ends, cancel its manager's context, and wait until Start has returned"
		tell(fmt.Sprintf("%s runs first, starts a manager, and ends without stopping it", other), l.Step.Line)
		tell("during this spec, "+event(use), use.Line)
	case causal.LeftReconcile:
		x.Cause = fmt.Sprintf("it ends while %s is still reconciling", actor(origin.Actor))
		x.Remedy = "before the other spec ends, wait for the result of that reconcile"
		tell(fmt.Sprintf("%s runs first, and ends during a reconcile of %s", other, actor(origin.Actor)), l.Step.Line)
		tell("during this spec, "+event(use), use.Line)
	default:
		x.Cause = "this spec meets none of its objects or controllers, so look for a variable, a mock or a file that it changes and does not restore"
		tell(other+" runs first", "")
	}
	x.Story = append(x.Story, r.ending())
	return x
}

func didTo(change model.Event) string {
	switch {
	case slices.Contains(change.Changes, model.Change{Value: model.There}):
		return "creates"
	case slices.Contains(change.Changes, model.Change{Value: model.Gone}):
		return "deletes"
	}
	return "changes"
}

func aboutObject(l causal.Leftover, object string) (cause, remedy string) {
	switch {
	case l.Deleted && didTo(l.Origin) == "creates":
		return "its " + object + " is not gone yet when this spec runs", "give each spec's object a name or a namespace of its own"
	case didTo(l.Origin) == "creates":
		return "it leaves " + object + " behind", "when the other spec ends, delete " + object + ", and wait until it is gone"
	}
	return fmt.Sprintf("it %s %s, which the specs share", didTo(l.Origin), object), "when the other spec ends, put " + object + " back as it was"
}
