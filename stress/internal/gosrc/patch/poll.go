package patch

import (
	"go/token"
	"slices"

	"github.com/dave/dst"
)

// pollRead polls a read together with the assertion that failed, and with those right after it.
func (f *file) pollRead(readLine, failureLine string) bool {
	failed := f.placesOf(failureLine)
	if len(failed) == 0 {
		return false
	}
	at := failed[0]
	if consistently := callTo(at.statement(), "Consistently"); consistently != nil {
		return f.awaitFirst(at)
	}
	from := at.index
	if reading := f.placesOf(readLine); len(reading) > 0 && reading[0].block == at.block {
		from = min(from, reading[0].index)
	} else {
		for from > 0 && callTo(at.block.List[from], reads...) == nil {
			from--
		}
	}
	to := at.index + 1
	if read, ok := f.clientCallIn(at.block.List[from], reads...); ok {
		for to < len(at.block.List) && f.onlyAsserts(at.block.List[to], read.variable()) {
			to++
		}
	}
	return f.repeatable(at.block.List[from:to]) && f.poll(at.block, from, to, nil)
}

// onlyAsserts reports whether a statement is an assertion on a variable, with no call of the client.
func (f *file) onlyAsserts(s dst.Stmt, variable string) bool {
	_, plain := s.(*dst.ExprStmt)
	_, asserts := f.styleAt(s)
	return plain && asserts && mentions(s, variable) && callTo(s, slices.Concat(reads, writes, waits)...) == nil
}

// awaitFirst puts before a Consistently an Eventually of the same.
func (f *file) awaitFirst(at place) bool {
	first := dst.Clone(at.statement()).(dst.Stmt)
	call := callTo(first, "Consistently")
	for name := range all[*dst.Ident](call.Fun) {
		if name.Name == "Consistently" {
			name.Name = "Eventually"
		}
	}
	first.Decorations().After = dst.NewLine
	first.Decorations().End = nil
	at.statement().Decorations().Before = dst.NewLine
	at.statement().Decorations().Start = nil
	at.block.List = slices.Insert(at.block.List, at.index, first)
	return true
}

// retryUpdate retries an update together with its change and a read.
func (f *file) retryUpdate(line string) bool {
	places := f.placesOf(line)
	if len(places) == 0 {
		return false
	}
	block, last := places[0].block, places[0].index
	at := last
	update, found := f.clientCallIn(block.List[at], "Update")
	if !found && at > 0 {
		// The error may be checked on the line after the call.
		at--
		update, found = f.clientCallIn(block.List[at], "Update")
	} else if _, asserts := f.styleAt(block.List[at]); !asserts && at+1 < len(block.List) {
		last++
	}
	if !found {
		return false
	}
	changes := at
	for from := at - 1; from >= 0 && f.repeatable(block.List[from:at]); from-- {
		if read, ok := f.clientCallIn(block.List[from], "Get"); ok && read.variable() == update.variable() {
			return f.poll(block, from, last+1, nil)
		}
		if changesObject(block.List[from], update.variable()) {
			changes = from
		}
	}
	// The test had the object from a wait, or from a write of its own.
	return changes < at && f.poll(block, changes, last+1, func(s style) string { return s.succeeds(f.get(update, update.object)) })
}

// changesObject reports whether a statement sets a field of the variable, or hands it to a function for that.
func changesObject(s dst.Stmt, variable string) bool {
	switch s := s.(type) {
	case *dst.AssignStmt:
		_, whole := s.Lhs[0].(*dst.Ident)
		return s.Tok != token.DEFINE && !whole && mentions(s.Lhs[0], variable)
	case *dst.IncDecStmt:
		return mentions(s, variable)
	case *dst.ExprStmt:
		return mentions(s, variable) && callTo(s, expects...) == nil && callTo(s, setters...) != nil
	}
	return false
}

var setters = []string{"SetLabels", "SetAnnotations", "SetFinalizers", "SetOwnerReferences", "SetStatusCondition", "AddFinalizer", "RemoveFinalizer", "delete"}

// poll puts statements of a block into a poll, after the code that first returns.
func (f *file) poll(block *dst.BlockStmt, from, to int, first func(style) string) bool {
	body := slices.Clone(block.List[from:to])
	s, ok := f.styleAt(&dst.BlockStmt{List: body})
	if !ok {
		return false
	}
	if first != nil {
		added := statements(first(s))
		outer, inner := added[0].Decorations(), body[0].Decorations()
		outer.Before, inner.Before = inner.Before, dst.NewLine
		body = append(added, body...)
	}
	block.List = slices.Replace(block.List, from, to, s.poll(body))
	return true
}
