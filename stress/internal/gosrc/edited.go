package gosrc

import (
	"go/ast"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/unflake/unflake/internal/model"
)

// Lines is a set of a file's lines, counted from 1.
type Lines map[int]bool

var hunkHead = regexp.MustCompile(`^@@ -(\d+),\d+ \+(\d+),\d+ @@`)

// EditedLines returns the lines of a text that a change has removed, and those of the new text that it has added.
func EditedLines(before, after []byte) (removed, added Lines) {
	removed, added, _ = editedLines(before, after)
	return removed, added
}

// TouchedLines returns the lines of the new text that a change has added, or that follow lines which it has removed.
func TouchedLines(before, after []byte) Lines {
	_, _, touched := editedLines(before, after)
	return touched
}

func editedLines(before, after []byte) (removed, added, touched Lines) {
	removed, added, touched = Lines{}, Lines{}, Lines{}
	inHunk, old, now := false, 0, 0
	for line := range strings.Lines(string(diff.Diff("a", before, "b", after))) {
		if head := hunkHead.FindStringSubmatch(line); head != nil {
			inHunk = true
			old, _ = strconv.Atoi(head[1]) // the pattern has only digits
			now, _ = strconv.Atoi(head[2])
			continue
		}
		switch {
		case !inHunk:
		case line[0] == '-':
			removed[old], touched[now] = true, true
			old++
		case line[0] == '+':
			added[now], touched[now] = true, true
			now++
		case line[0] == ' ':
			old++
			now++
		}
	}
	return removed, added, touched
}

// HasAny reports whether any line from first to last is in the set.
func (l Lines) HasAny(first, last int) bool {
	for line := first; line <= last; line++ {
		if l[line] {
			return true
		}
	}
	return false
}

// CallsOn returns the calls that begin on those lines.
func (f *File) CallsOn(lines Lines) (calls []model.Call) {
	if f.Tree == nil {
		return nil
	}
	for n := range ast.Preorder(f.Tree) {
		for _, s := range Statements(n) {
			ast.Inspect(s, func(inner ast.Node) bool {
				if call, ok := inner.(*ast.CallExpr); ok && lines[f.Line(call.Pos())] {
					source, _, _ := strings.Cut(f.Source(call), "\n")
					calls = append(calls, model.Call{Code: f.Tokens(call), Mark: f.mark(s), File: f.Path, Source: source, Line: f.Line(call.Pos()), Offset: f.Offset(call.Lparen)})
				}
				// The statements of an inner block have marks of their own.
				return Statements(inner) == nil
			})
		}
	}
	return calls
}
