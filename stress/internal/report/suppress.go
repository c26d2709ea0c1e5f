package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/userfile"
	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	// SuppressionsName is the file that is read if none is named.
	SuppressionsName = "unflake-suppressions.yaml"

	suppressionsVersion = 2
)

// Suppression keeps a finding from failing the job, up to and including a day.
type Suppression struct {
	ID      string `json:"id"`
	Reason  string `json:"reason"`
	Expires string `json:"expires"`
	// Broken says that the spec is known to fail in every run.
	Broken bool `json:"broken,omitempty"`
}

// covers reports whether the finding is still what the suppression was written for.
func (s Suppression) covers(f Finding) bool {
	if f.Verdict == judge.Broken {
		return s.Broken || f.Status == StillThere && f.Worse == ""
	}
	return f.Worse == ""
}

// ReadSuppressions reads and checks a file of suppressions.
func ReadSuppressions(path string) ([]Suppression, error) {
	text, err := userfile.Read(path, userfile.MiB)
	if err != nil {
		return nil, err
	}
	all, err := parseSuppressions(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all, nil
}

func parseSuppressions(text []byte) ([]Suppression, error) {
	file, err := userfile.DecodeYAML[struct {
		Version      int           `json:"version"`
		Suppressions []Suppression `json:"suppressions"`
	}](text, suppressionsVersion)
	if err != nil {
		return nil, err
	}
	for i, s := range file.Suppressions {
		if err := s.check(); err != nil {
			return nil, userfile.InEntry(text, "suppressions", i, "suppression", err)
		}
	}
	return file.Suppressions, nil
}

func (s Suppression) check() error {
	switch _, err := time.Parse(time.DateOnly, s.Expires); {
	case !findingID.MatchString(s.ID):
		return userfile.Mistake{Field: "id", Text: fmt.Sprintf(`"id" is %q, which is not a finding's id: an f and 11 hex digits`, s.ID)}
	case strings.TrimSpace(s.Reason) == "":
		return userfile.Mistake{Field: "reason", Text: `needs a "reason"`}
	case err != nil:
		return userfile.Mistake{Field: "expires", Text: fmt.Sprintf(`"expires" must be a date such as 2030-01-31, not %q`, s.Expires)}
	}
	return nil
}

// Suppress marks the findings that are suppressed on the day of now, in UTC. It
// returns a note for each suppression that has expired, or whose finding has got worse.
func (p Policy) Suppress(findings []Finding, now time.Time) (notes []string) {
	for i, f := range findings {
		findings[i].Suppressed = ""
		for _, s := range p.Suppressions {
			switch {
			case s.ID != f.ID:
			case !s.covers(f) && f.Verdict == judge.Broken:
				notes = append(notes, fmt.Sprintf(`%s now fails in every run, which its suppression covers only with "broken: true"`, s.ID))
			case !s.covers(f):
				notes = append(notes, fmt.Sprintf("the suppression of %s does not apply, since %s", s.ID, f.Worse))
			case now.UTC().Format(time.DateOnly) <= s.Expires:
				findings[i].Suppressed = fmt.Sprintf("%s (until %s)", s.Reason, s.Expires)
			default:
				notes = append(notes, fmt.Sprintf("the suppression of %s expired on %s", s.ID, s.Expires))
			}
		}
	}
	return notes
}
