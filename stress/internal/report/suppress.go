package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/userfile"
)

const (
	// SuppressionsName is the file that is read if none is named.
	SuppressionsName = "unflake-suppressions.yaml"

	suppressionsVersion = 1
)

// Suppression keeps a finding from failing the job, up to and including a day.
type Suppression struct {
	ID      string `json:"id"`
	Reason  string `json:"reason"`
	Expires string `json:"expires"`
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
// returns a note for each suppression that would apply but has expired.
func (p Policy) Suppress(findings []Finding, now time.Time) (expired []string) {
	for i, f := range findings {
		findings[i].Suppressed = ""
		for _, s := range p.Suppressions {
			switch {
			case s.ID != f.ID:
			case now.UTC().Format(time.DateOnly) <= s.Expires:
				findings[i].Suppressed = fmt.Sprintf("%s (until %s)", s.Reason, s.Expires)
			default:
				expired = append(expired, fmt.Sprintf("the suppression of %s expired on %s", s.ID, s.Expires))
			}
		}
	}
	return expired
}
