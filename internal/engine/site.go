package engine

import (
	"fmt"
	"strings"
)

// Kind is the kind of a site.
type Kind string

// The kinds of site.
const (
	KindStart     Kind = "start"
	KindHandler   Kind = "handler"
	KindWatch     Kind = "watch"
	KindRequest   Kind = "request"
	KindReconcile Kind = "reconcile"
	KindTest      Kind = "test"
)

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
)

// Site is a place where something can be made to wait. In a plan, a field left
// out matches all.
type Site struct {
	Kind Kind `json:"kind,omitempty"`
	// Manager counts the managers that are alive at once, from 1.
	Manager int `json:"manager,omitempty"`
	// Start counts the starts of that manager within the trial, from 1.
	Start    int    `json:"start,omitempty"`
	Actor    string `json:"actor,omitempty"`
	Resource string `json:"resource,omitempty"`
	Verb     string `json:"verb,omitempty"`
	When     When   `json:"when,omitempty"`
	// Nth counts passages, from 1. The test's polls and retries of one call are
	// one passage.
	Nth int `json:"nth,omitempty"`
}

// Matches reports whether the passage p is at the site.
func (s Site) Matches(p Site) bool {
	return allows(s.Kind, p.Kind) && allows(s.Manager, p.Manager) && allows(s.Start, p.Start) &&
		allows(s.Actor, p.Actor) && allows(s.Resource, p.Resource) && allows(s.Verb, p.Verb) &&
		allows(s.When, p.When) && allows(s.Nth, p.Nth)
}

func allows[T comparable](want, got T) bool {
	var unset T
	return want == unset || want == got
}

// IsWrite reports whether the site is an API call that changes an object.
func (s Site) IsWrite() bool {
	return s.IsCall() && s.Verb != "get" && s.Verb != "list" && s.Verb != "watch"
}

// IsCall reports whether the site is an API call.
func (s Site) IsCall() bool { return s.Kind == KindRequest || s.Kind == KindTest }

// BaseResource is the resource without its subresource.
func (s Site) BaseResource() string {
	base, _, _ := strings.Cut(s.Resource, "/")
	return base
}

// String is the site's name, which is the same in every run.
func (s Site) String() string {
	words := []string{string(s.Kind), s.Actor, string(s.When), s.Verb, s.Resource}
	if s.Nth > 0 {
		words = append(words, fmt.Sprintf("#%d", s.Nth))
	}
	if s.Manager > 1 {
		words = append(words, fmt.Sprintf("manager=%d", s.Manager))
	}
	if s.Start > 1 {
		words = append(words, fmt.Sprintf("start=%d", s.Start))
	}
	if s.Kind == KindTest {
		words[1] = ""
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
