package explain

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/judge/causal"
)

// This file has the nouns and verbs that the others build sentences of.

// Length writes a duration as people say it.
func Length(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

// Sentence gives a clause its capital and its full stop.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(clause[size:], ".") + "."
}

// ordinal ends with a space, unless n is 0 and it is empty.
func ordinal(n int) string {
	if n == 0 {
		return ""
	}
	suffix := "th"
	if n%100/10 != 1 {
		suffix = cmp.Or(map[int]string{1: "st", 2: "nd", 3: "rd"}[n%10], suffix)
	}
	return fmt.Sprintf("%d%s ", n, suffix)
}

// Webhook is what a sentence calls an admission or conversion webhook.
const Webhook = "a webhook"

func actor(name string) string {
	switch name {
	case model.ActorTest:
		return "the test"
	case model.ActorBackground, model.ActorUnmanaged:
		return "a background goroutine"
	case model.ActorWebhook:
		return Webhook
	case model.ActorServer:
		return "the API server"
	case "":
		return "a controller"
	}
	return fmt.Sprintf("controller %q", name)
}

var presentTense = map[string]string{
	"create": "creates", "update": "updates", "patch": "patches", "delete": "deletes", "deletecollection": "deletes", "get": "reads", "list": "lists",
}

func kindOf(e model.Event) string { return cmp.Or(e.ObjectKind, e.BaseResource()) }

// objectOf names an object as kubectl does or, for a list, its kind.
func objectOf(e model.Event) string {
	switch {
	case e.Name != "":
		return strings.TrimSpace(kindOf(e) + " " + path.Join(e.Namespace, e.Name))
	case e.Verb == "create":
		return "a new " + kindOf(e)
	case e.ObjectKind != "":
		return "the " + e.ObjectKind + " objects"
	}
	return "the " + e.BaseResource()
}

func at(line string) string {
	if line == "" {
		return ""
	}
	return " at " + filepath.Base(line)
}

// state says what is true of an object after a change.
func state(c model.Change) string {
	switch {
	case c.Path == "" && c.Value == model.There:
		return "exists"
	case c.Path == "":
		return "is gone"
	case c.Condition() != "" && c.Value != "":
		return "has the condition " + c.Condition() + "=" + c.Value
	case c.Finalizer() != "" && c.Value != "":
		return "has the finalizer " + c.Finalizer()
	case c.Finalizer() != "":
		return "has no finalizer " + c.Finalizer()
	case c.Value == "":
		return "has no " + c.Path
	case c.Value == model.Set:
		return "has " + c.Path + " set"
	}
	return "has " + c.Path + " = " + c.Value
}

// effect says what a write does, by the changes that specs most often wait for.
func effect(all []model.Change) string {
	const most = 2
	all = slices.SortedStableFunc(slices.Values(all), func(a, b model.Change) int { return causal.Rank(a) - causal.Rank(b) })
	var each []string
	for _, c := range all[:min(len(all), most)] {
		switch {
		case causal.Rank(c) != causal.Rank(all[0]):
		case c.Path == "" && c.Value == model.Gone:
			each = append(each, "removes it")
		case c.Path == "":
		case c.Condition() != "" && c.Value != "":
			each = append(each, "sets the condition "+c.Condition()+"="+c.Value)
		case c.Finalizer() != "" && c.Value != "":
			each = append(each, "adds the finalizer "+c.Finalizer())
		case c.Finalizer() != "":
			each = append(each, "removes the finalizer "+c.Finalizer())
		case c.Value == "":
			each = append(each, "clears "+c.Path)
		case c.Value == model.Set:
			each = append(each, "sets "+c.Path)
		default:
			each = append(each, "sets "+c.Path+" to "+c.Value)
		}
	}
	return strings.Join(each, " and ")
}

// Public returns the changes without the values that a report must not have, such as a ConfigMap's data.
// By now a trace holds only values that stand in the project's source or in a condition.
func Public(all []model.Change, named []model.Postcondition) []model.Change {
	all = slices.Clone(all)
	for i, c := range all {
		if c.Value != "" && !c.IsPublic() && !strings.HasPrefix(c.Path, "spec.") && !slices.ContainsFunc(named, func(p model.Postcondition) bool { return p.Change == c }) {
			all[i].Value = model.Set
		}
	}
	return all
}
