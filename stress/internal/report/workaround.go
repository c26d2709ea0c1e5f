package report

import (
	"slices"

	"github.com/unflake/unflake/internal/model"
)

// ShareWorkaround makes a remedy a workaround if it edits code that is one for any of the other findings. The specs
// then share the edit, and it hides from that one whatever it would.
func (f *Finding) ShareWorkaround(others []Finding) {
	for _, other := range others {
		if f.Remedy != nil && !f.Remedy.Workaround && other.Remedy != nil && other.Remedy.Workaround && f.sharesAnEdit(other) {
			shared := *f.Remedy
			shared.Workaround, shared.Reason = true, other.Remedy.Reason
			f.Remedy = &shared
		}
	}
}

func (f Finding) sharesAnEdit(other Finding) bool {
	return f.Package == other.Package && (f.Group == other.Group || slices.ContainsFunc(f.Remedy.Edits(), func(edit model.Edit) bool {
		return slices.ContainsFunc(other.Remedy.Edits(), func(theirs model.Edit) bool { return theirs.Kind == edit.Kind && theirs.At.Name == edit.At.Name })
	}))
}
