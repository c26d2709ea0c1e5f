package hunt

import (
	"context"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/patch"
)

// foreseePatches notes which remedies fix has no patch for, so that the report does not offer one. Whether a wait can be
// written depends on what the spec's variables hold, which only fix finds out.
func (l *ledger) foreseePatches(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	programs := map[*build.Suite]*gosrc.Program{}
	for id, e := range l.entries {
		if !e.IsPatchable() {
			continue
		}
		for _, edit := range e.Remedy.Edits() {
			if edit.Kind == model.RemedyWait && !edit.At.IsInHelper() {
				continue
			}
			program, loaded := programs[e.from.Suite]
			if !loaded {
				var err error
				if program, err = e.from.Suite.Types(ctx); err != nil {
					program = nil // fix will say what is wrong
				}
				programs[e.from.Suite] = program
			}
			if program == nil && !edit.At.IsInHelper() {
				continue
			}
			if _, err := patch.Propose(program, patch.Problem{Edit: edit, Comment: e.Remedy.Reason}); err != nil {
				e.NoPatch = err.Error()
				l.entries[id] = e
			}
		}
	}
}
