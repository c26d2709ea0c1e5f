package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// Checked returns the checks that ran in any of the trials.
func (s Evidence) Checked(all []model.Check) []model.Check {
	return slices.DeleteFunc(slices.Clone(all), func(c model.Check) bool {
		return c.Mark != "" && !slices.ContainsFunc(s, func(r Record) bool { return r.Statements[c.Mark] > 0 })
	})
}

// AlwaysChecked returns the checks that ran in every passing trial.
func (s Evidence) AlwaysChecked(all []model.Check) []model.Check {
	return slices.DeleteFunc(slices.Clone(all), func(c model.Check) bool {
		return c.Mark != "" && slices.ContainsFunc(s.Passing(), func(r Record) bool { return r.Statements[c.Mark] == 0 })
	})
}

// Checks holds a spec's assertions before and after a code change.
type Checks struct {
	// The checks in Before and After ran at least once. Those in Always ran in every run of the plan.
	Before, After, Always []model.Check
	// Failed holds the source lines of the recorded failure, in the code before the change.
	Failed []string
}

var writeCall = regexp.MustCompile(`\.(Create|Update|Patch)\(`)

// Kept returns an objection if the changed spec no longer checks everything that it did before.
func (c Checks) Kept() *Objection {
	var failing, others []string
	for _, check := range c.Before {
		switch failed := c.failed(check); {
		case check.Routine && writeCall.MatchString(check.Source):
			// The comparison of the writes already shows that a write succeeds, however it is retried.
		case failed && isLost(check, c.Before, c.After), failed && len(check.Meanings) > 0 && !slices.ContainsFunc(c.Always, means(check)):
			failing = append(failing, check.Source)
		case !check.Opaque && !check.Routine && isLost(check, c.Before, c.After):
			others = append(others, check.Source)
		}
	}
	var added []string
	for _, check := range c.After {
		if !check.Opaque && isLost(check, c.After, c.Before) {
			added = append(added, check.Source)
		}
	}
	lost := slices.Concat(failing, others)
	switch {
	case len(lost) == 0:
		return nil
	case len(added) > 0:
		return cannotTell(fmt.Sprintf("the spec now asserts something else\nit asserted:%s\nit asserts:%s", indented(lost), indented(added)), nil)
	case len(failing) > 0:
		return notFixed("the assertion that failed was removed, made trivial or is not reached, and none took its place"+indented(failing), nil)
	}
	return notFixed("the spec no longer checks all that it did"+indented(others), nil)
}

// Reaches reports whether a run of the changed spec reached a check equivalent to the failing one, or none is left.
func (c Checks) Reaches(r Record) bool {
	same := slices.DeleteFunc(slices.Clone(c.After), func(check model.Check) bool {
		return check.Mark == "" || !slices.ContainsFunc(c.Before, func(old model.Check) bool { return c.failed(old) && means(old)(check) })
	})
	return len(same) == 0 || len(Evidence{r}.Checked(same)) > 0
}

// failed reports whether a check is at one of the failure's lines, or is nested in a check that is.
func (c Checks) failed(check model.Check) bool {
	return slices.ContainsFunc(c.Before, func(outer model.Check) bool {
		around := outer.File == check.File && outer.First <= check.First && check.Last <= outer.Last
		return around && slices.ContainsFunc(c.Failed, func(place string) bool {
			file, line := model.SplitLine(place)
			return file == outer.File && outer.First <= line && line <= outer.Last
		})
	})
}

// means returns a predicate that matches the checks that assert the same thing as check.
func means(check model.Check) func(model.Check) bool {
	return func(other model.Check) bool {
		return slices.ContainsFunc(check.Meanings, func(meaning string) bool { return slices.Contains(other.Meanings, meaning) })
	}
}

// isLost reports whether to has fewer equivalents of check than from. A spec may assert the same thing several times.
func isLost(check model.Check, from, to []model.Check) bool {
	count := func(all []model.Check) (n int) {
		for _, other := range all {
			if means(check)(other) {
				n++
			}
		}
		return n
	}
	return count(to) < count(from)
}

func indented(statements []string) (text string) {
	for _, statement := range slices.Compact(statements) {
		text += "\n    " + strings.ReplaceAll(statement, "\n", "\n    ")
	}
	return text
}
