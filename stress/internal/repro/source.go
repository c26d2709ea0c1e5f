package repro

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/failure"
)

// statements counts the calls that stand as statements in the subject's test files, by their tokens.
func (s subject) statements() map[string]int {
	counts := map[string]int{}
	for _, name := range slices.Concat(s.suite.TestGoFiles, s.suite.XTestGoFiles) {
		path := filepath.Join(s.suite.Dir, name)
		source, _ := os.ReadFile(cmp.Or(s.patched[path], path)) // it compiled a moment ago
		fset := token.NewFileSet()
		file, _ := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
		for n := range ast.Preorder(file) {
			if statement, ok := n.(*ast.ExprStmt); ok {
				counts[failure.Tokens(source[fset.Position(statement.Pos()).Offset:fset.Position(statement.End()).Offset])]++
			}
		}
	}
	return counts
}

// has reports whether the subject has the statement of a failure.
func (s subject) has(f model.Failure) bool { return s.statements()[f.Statement] > 0 }

// assertionRemoved reports whether the statement that failed is gone, and no assertion is new.
func assertionRemoved(f model.Failure, base, work subject) bool {
	before, after := base.statements(), work.statements()
	if after[f.Statement] >= before[f.Statement] {
		return false
	}
	for statement, count := range after {
		// A container's text has changed with anything inside it.
		head, _, _ := strings.Cut(statement, "func (")
		if count > before[statement] && failure.Asserts(head) {
			return false
		}
	}
	return true
}
