package gosrc

import (
	"cmp"
	"fmt"
	"go/ast"
)

// ReachMarks returns the edits that make each statement tell the engine when it runs. They preserve line numbers.
func (f *File) ReachMarks() (edits []Edit) {
	for n := range ast.Preorder(f.Tree) {
		for _, s := range Statements(n) {
			edits = append(edits, f.Before(s, fmt.Sprintf("unflakeReach(%q); ", f.mark(s))))
		}
	}
	return edits
}

// Before returns the edit that puts text before a node.
func (f *File) Before(n ast.Node, text string) Edit {
	return Edit{f.Offset(n.Pos()), f.Offset(n.Pos()), text}
}

// StepMarks returns the edits that make each step an injection point and report the end of each spec's body. They
// preserve line numbers.
func (f *File) StepMarks() (edits []Edit) {
	found := f.findSteps()
	for _, step := range found.steps {
		edits = append(edits, f.Before(step.Statement, fmt.Sprintf("unflakeStep(%q, %s); ", step.Name, cmp.Or(step.test, "nil"))))
	}
	for _, body := range found.ends {
		edits = append(edits, Edit{f.Offset(body.Rbrace), f.Offset(body.Rbrace), "; unflakeEnd() "})
	}
	return edits
}
