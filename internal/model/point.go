package model

import (
	"fmt"
	"strings"
)

// Kind is the kind of an injection point.
type Kind string

// The kinds of injection point.
const (
	KindStart     Kind = "start"
	KindHandler   Kind = "handler"
	KindWatch     Kind = "watch"
	KindRequest   Kind = "request"
	KindReconcile Kind = "reconcile"
	KindTest      Kind = "test"
	KindRead      Kind = "read"
	KindServer    Kind = "server"
	KindStep      Kind = "step"
)

// Kinds lists every kind of injection point.
var Kinds = []Kind{KindStart, KindHandler, KindWatch, KindRequest, KindReconcile, KindTest, KindRead, KindServer, KindStep}

// CoreGroup stands for the core API group. Its real name is empty, but an empty field matches anything.
const CoreGroup = "core"

// When says on which side of an API call a hold waits.
type When string

// The two sides of a call.
const (
	Before When = "before"
	After  When = "after"
)

// The actors that are not a manager's runnables.
const (
	ActorTest       = "test"
	ActorBackground = "background"
	ActorWebhook    = "webhook"
	ActorServer     = "apiserver"
	// ActorUnmanaged, in a plan, matches ActorBackground and every controller that has no manager.
	ActorUnmanaged = "(unmanaged)"
)

// NumberedActor names the nth controller that a process makes, for one whose own name is generated.
func NumberedActor(n int) string { return fmt.Sprintf("#%d", n) }

// Point is an injection point: a place where an actor can be delayed. With its counts set, it names one hit of that
// point. In a plan, an empty field matches anything.
type Point struct {
	Kind Kind `json:"kind,omitempty"`
	// Manager numbers the managers that are alive at the same time, from 1.
	Manager int `json:"manager,omitempty"`
	// Start counts the starts of that manager within the trial, from 1.
	Start    int    `json:"start,omitempty"`
	Actor    string `json:"actor,omitempty"`
	Group    string `json:"group,omitempty"`
	Resource string `json:"resource,omitempty"`
	Verb     string `json:"verb,omitempty"`
	When     When   `json:"when,omitempty"`
	// Step names a statement of the spec.
	Step string `json:"step,omitempty"`
	// Nth counts the point's hits, from 1. The test's polls and retries of one call count as one hit.
	Nth int `json:"nth,omitempty"`
	// Ordinal numbers the objects of one resource in the order in which the trial first sees them, since names may be
	// generated. Time counts the point's hits for that object.
	Ordinal int `json:"object,omitempty"`
	Time    int `json:"time,omitempty"`
}

// Matches reports whether the hit p matches the pattern s.
func (s Point) Matches(p Point) bool {
	// A hold on a whole actor skips its cache reads and steps. Starving those too would take ten times as long.
	if (p.Kind == KindRead || p.Kind == KindStep) && s.Kind != p.Kind {
		return false
	}
	return allows(s.Kind, p.Kind) && allows(s.Manager, p.Manager) && allows(s.Start, p.Start) &&
		s.allowsActor(p) && allows(s.Step, p.Step) && allows(s.Group, p.Group) && allows(s.Resource, p.Resource) &&
		allows(s.Verb, p.Verb) && (allows(s.When, p.When) || p.Kind == KindStep) &&
		allows(s.Nth, p.Nth) && allows(s.Ordinal, p.Ordinal) && allows(s.Time, p.Time)
}

func (s Point) allowsActor(p Point) bool {
	if s.Actor == ActorUnmanaged {
		return p.Kind == KindRequest && p.Manager == 0 && p.Actor != ActorWebhook
	}
	return allows(s.Actor, p.Actor)
}

// Hit returns the point with only the counts that are stable from run to run.
func (s Point) Hit() Point {
	if s.Ordinal > 0 && s.Kind != KindTest {
		s.Nth = 0
	} else {
		s.Ordinal, s.Time = 0, 0
	}
	return s
}

// Uncounted returns the injection point of a hit, without its counts.
func (s Point) Uncounted() Point {
	s.Nth, s.Ordinal, s.Time = 0, 0, 0
	return s
}

// At returns the point before or after an API call. It returns other kinds of point unchanged.
func (s Point) At(when When) Point {
	if s.IsCall() {
		s.When = when
	}
	return s
}

func allows[T comparable](want, got T) bool {
	var unset T
	return want == unset || want == got
}

// IsWrite reports whether the point is an API call that changes an object.
func (s Point) IsWrite() bool {
	return s.IsCall() && !s.IsReview() && s.Verb != "get" && s.Verb != "list" && s.Verb != "watch"
}

// IsReview reports whether the point is an access or token review, which is a create that stores nothing.
func (s Point) IsReview() bool {
	return s.Group == "authorization.k8s.io" || s.Group == "authentication.k8s.io"
}

// IsCall reports whether the point is an API call.
func (s Point) IsCall() bool { return s.Kind == KindRequest || s.Kind == KindTest }

// BaseResource is the resource without its subresource.
func (s Point) BaseResource() string {
	base, _, _ := strings.Cut(s.Resource, "/")
	return base
}

// GroupResource returns the point's resource as resource.group, without any subresource.
func (s Point) GroupResource() string {
	if s.Group == "" || s.Group == CoreGroup {
		return s.BaseResource()
	}
	return s.BaseResource() + "." + s.Group
}

// String returns the point's name, which is the same in every run.
func (s Point) String() string {
	resource := s.GroupResource() + strings.TrimPrefix(s.Resource, s.BaseResource())
	words := []string{string(s.Kind), s.Actor, string(s.When), s.Verb, resource, s.Step}
	if s.Nth > 0 {
		words = append(words, fmt.Sprintf("#%d", s.Nth))
	}
	if s.Ordinal > 0 {
		words = append(words, fmt.Sprintf("object=%d", s.Ordinal))
	}
	if s.Time > 0 {
		words = append(words, fmt.Sprintf("time=%d", s.Time))
	}
	if s.Manager > 1 {
		words = append(words, fmt.Sprintf("manager=%d", s.Manager))
	}
	if s.Start > 1 {
		words = append(words, fmt.Sprintf("start=%d", s.Start))
	}
	if s.Kind == KindTest || s.Kind == KindStep {
		words[1] = ""
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
