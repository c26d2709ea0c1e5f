package selection

import (
	"fmt"
	"testing"

	"github.com/unflake/unflake/stress/internal/gosrc"
)

func TestAllSpecsThatRunAPatchedLineAreFound(t *testing.T) {
	const source = `package a
var _ = DescribeTable("table",
	func(n int) {
		patched()
	},
	Entry("one", 1),
	Entry("two", 2),
)
var _ = Describe("container", func() {
	BeforeEach(setUp)
	It("three", func() {})
})
func setUp() {
	patched()
}
func TestPlain(t *testing.T) {
	for _, name := range names() {
		t.Run(name, func(t *testing.T) {
			patched()
		})
	}
}`
	files := []*gosrc.File{gosrc.NewSources(map[string][]byte{"a_test.go": []byte(source)}).File("a_test.go")}
	specs := []Spec{
		{"table one", []string{"a_test.go:2", "a_test.go:6"}}, {"table two", []string{"a_test.go:2", "a_test.go:7"}},
		{"container three", []string{"a_test.go:9", "a_test.go:10", "a_test.go:11"}}, {Name: "TestPlain/a"}, {Name: "TestPlain/b"},
	}
	for line, want := range map[int]string{4: "[true true false false false]", 14: "[false false true false false]", 19: "[false false false true true]"} {
		if got := fmt.Sprint(Running(files, []string{fmt.Sprint("a_test.go:", line)}).Of(specs)); got != want {
			t.Errorf("line %d: got %s", line, got)
		}
	}
}
