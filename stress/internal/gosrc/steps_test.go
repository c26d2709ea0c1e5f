package gosrc

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const spec = `package a

var _ = Describe("An order", func() {
	var order *Order
	BeforeEach(func() { order = create("hunter2") })
	It("is packed", func() {
		By("packing", func() {
			pack(order)
		})
		if order.Large {
			weigh(order)
		}
		Eventually(func() { poll(order) }).Should(Succeed())
		for range 3 { turn(order) }; for i := 0; i < 3; i++ { if ready() { break } }; for i := 0; i < 3 && !ready(); i++ { nap() }
		go func() { aside(order) }()
		DeferCleanup(func() { remove(order) })
	})
	DescribeTable("is priced", func(n int) { pack(order); pack(order) }, Entry("cheap", 1))
})

func helper() { inner() }

func TestOrder(t *testing.T) {
	t.Helper()
	t.Run("sub", func(t *testing.T) { send() })
}

func (s *Shop) TestSell() { sell() }
`

func parse(text string) *File {
	return NewSources(map[string][]byte{"a_test.go": []byte(text)}).File("a_test.go")
}

func names(text string) (all []string) {
	for _, step := range parse(text).Steps() {
		all = append(all, step.Name)
	}
	return all
}

func TestSteps(t *testing.T) {
	want := []string{
		`BeforeEach: order = create("…")`, "It: pack(order)", "It: if order.Large {", "It: weigh(order)", "It: Eventually(func() { poll(order) }).Should(Succeed())",
		"It: for range 3 { turn(order) }", "It: turn(order)", "It: for i := 0; i < 3; i++ { if ready() { break } }", "It: for i := 0; i < 3 && !ready(); i++ { nap() }",
		"It: go func() { aside(order) }()", "DeferCleanup: remove(order)", "DescribeTable: pack(order)", "DescribeTable: pack(order)",
		`TestOrder: t.Run("…", func(t *testing.T) { send() })`, "TestOrder: send()", "TestSell: sell()",
	}
	got := names(spec)
	if unique := slices.Compact(slices.Sorted(slices.Values(got))); len(unique) != len(got) {
		t.Errorf("two steps have one name: %q", got)
	}
	if !slices.EqualFunc(got, want, func(name, text string) bool { return strings.HasPrefix(name, text+" #") }) {
		t.Errorf("got %q", got)
	}
}

func TestMarksMoveNoLineAndNamesOutliveEditsElsewhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := strings.Split(spec, "\n")
		at := rapid.SampledFrom([]int{6, 7, 9, 12, 16, 23}).Draw(t, "line")
		added := rapid.SampledFrom([]string{"", "// why", "other()", "switch { case true: other() }", "again: for { break again }", "x := `a\nb`", "select { default: other() }"}).Draw(t, "added")
		f := parse(strings.Join(slices.Insert(lines, at, added), "\n"))
		marked := parse(string(Apply(f.Text, append(f.StepMarks(), f.ReachMarks()...))))
		if f.Err != nil || marked.Err != nil || bytes.Count(marked.Text, []byte("\n")) != bytes.Count(f.Text, []byte("\n")) {
			t.Fatalf("got %v, %v for\n%s", f.Err, marked.Err, marked.Text)
		}
		for _, name := range names(spec) {
			if !slices.Contains(names(string(f.Text)), name) {
				t.Fatalf("%s has changed", name)
			}
		}
	})
}
