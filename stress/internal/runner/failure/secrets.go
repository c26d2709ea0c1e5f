package failure

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// minSecret keeps values such as "1" from blotting out every log.
const minSecret = 4

// Secrets is the values of the Secrets that a trial saw, in each way that they get printed.
type Secrets struct{ forms map[string]bool }

// Add adds the values of a Secret.
func (s *Secrets) Add(values [][]byte) {
	if s.forms == nil {
		s.forms = map[string]bool{}
	}
	for _, value := range values {
		if len(value) < minSecret || s.forms[string(value)] {
			continue
		}
		decimal := strings.Trim(fmt.Sprintf("%d", value), "[]")
		forms := []string{
			string(value), strings.Trim(strconv.Quote(string(value)), `"`), base64.RawStdEncoding.EncodeToString(value),
			decimal, strings.ReplaceAll(decimal, " ", ", "), strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%#v", value), "[]byte{"), "}"),
		}
		// Gomega indents each line of a key or a certificate.
		for _, form := range append(forms, strings.Split(string(value), "\n")...) {
			if form = strings.TrimSpace(form); len(form) >= minSecret {
				s.forms[form] = true
			}
		}
	}
}

// Mask returns text without the values.
func (s Secrets) Mask(text string) string { return s.replacer().Replace(text) }

func (s Secrets) replacer() *strings.Replacer {
	// One value may begin with another.
	longestFirst := slices.SortedFunc(maps.Keys(s.forms), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range longestFirst {
		pairs = append(pairs, form, "[secret]")
	}
	return strings.NewReplacer(pairs...)
}

// MaskOutcome masks the failure and the steps of an outcome. The failure's ID stays as it is.
func (s Secrets) MaskOutcome(o *model.Outcome) {
	if len(s.forms) == 0 {
		return
	}
	replacer := s.replacer()
	if f := o.Failure; f != nil {
		f.Message = replacer.Replace(f.Message)
		f.Says = Summary(f.Message)
	}
	for i, e := range o.Trace {
		if e.Type == model.Stepped || e.Type == model.Violated {
			o.Trace[i].Text = replacer.Replace(e.Text)
		}
	}
}
