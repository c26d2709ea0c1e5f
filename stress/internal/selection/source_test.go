package selection

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

const shop = `-- specs/specs_test.go --
package specs

import "time"

var _ = BeforeSuite(func() { start("plane") })

var _ = Describe("An order", func() {
	var size int
	weigh := func() int { return size * 2 }
	BeforeEach(func() { size = 1 })

	It("is packed", func() { pack(time.Second) })
	Context("when large", func() {
		JustBeforeEach(func() { size = 9 })
		It("is weighed", func() { weigh() })
	})
	DescribeTable("is priced", func(n int) { price(n) },
		Entry("cheap", 1),
		Entry("dear", 100),
	)
})

var _ = Describe("A parcel", func() {
	weigh := func() int { return 7 }
	It("is sent", func() { testutil.Send(weigh()) })
})
-- specs/plain_test.go --
package specs

func pack(time.Duration) { wrap("paper") }
func wrap(string)        {}

func TestTable(t *testing.T) {
	tests := []struct{ name string; n int }{
		{name: "one box", n: 1},
		{name: "two boxes", n: 2},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) { count(tc.n) })
	}
	t.Run("by hand", func(t *testing.T) { wrap("foil") })
}

func (s *Shop) SetupTest() { open("door") }
func (s *Shop) TestSell()  { sell("hat") }
-- go.mod --
module shop
-- config/crd.yaml --
kind: CustomResourceDefinition
-- config/deployment.yaml --
kind: Deployment
-- specs/testdata/order.yaml --
size: 3
-- specs/README.md --
Read me.
-- testutil/send.go --
package testutil

func Send(int) { stamp("first class") }
func stamp(string) {}
func Unused() {}
-- controller/packer.go --
package controller

func (p *Packer) Reconcile() { p.box("small") }
`

// listing pairs each spec's name with the text that begins its line.
var listing = [][2]string{
	{"packed", `It("is packed"`}, {"weighed", `It("is weighed"`}, {"cheap", `Entry("cheap"`}, {"dear", `Entry("dear"`}, {"sent", `It("is sent"`},
	{"new", `It("is new"`}, {"TestTable/one_box"}, {"TestTable/two_boxes"}, {"TestTable/by_hand"}, {"TestShop/TestSell"},
}

// checkout writes the edited shop module to dir, and returns its suite, its change from the original and its specs.
func checkout(t testing.TB, dir, edited string) (gocmd.Package, Change, []Spec) {
	change := Change{}
	for _, f := range txtar.Parse([]byte(shop)).Files {
		change[filepath.Join(dir, f.Name)] = f.Data
	}
	archive := txtar.Parse([]byte(edited))
	var all []Spec
	for _, f := range archive.Files {
		path := filepath.Join(dir, f.Name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, f.Data, 0o600) != nil {
			t.Fatal("cannot write", path)
		}
		if old, known := change[path]; !known {
			change[path] = nil
		} else if string(old) == string(f.Data) {
			delete(change, path)
		}
	}
	for _, l := range listing {
		if before, _, found := strings.Cut(string(archive.Files[0].Data), l[1]); l[1] == "" {
			all = append(all, Spec{Name: l[0]})
		} else if found {
			all = append(all, Spec{l[0], []string{fmt.Sprintf("%s:%d", filepath.Join(dir, archive.Files[0].Name), strings.Count(before, "\n")+1)}})
		}
	}
	return gocmd.Package{Dir: filepath.Join(dir, "specs"), Module: &gocmd.Version{Path: "shop", Dir: dir}, Deps: []string{"shop/testutil", "shop/controller"}}, change, all
}

func names(s Selection, all []Spec) string {
	var chosen []string
	for i, selected := range s.Of(all) {
		if selected {
			chosen = append(chosen, all[i].Name)
		}
	}
	return strings.Join(chosen, " ")
}

func TestChange(t *testing.T) {
	const product = "the product"
	const everything = "packed weighed cheap dear sent TestTable/one_box TestTable/two_boxes TestTable/by_hand TestShop/TestSell"
	for _, c := range [][3]string{
		{`time.Second`, `time.Minute`, "packed"},
		{`	Context(`, "	var fresh int\n	It(\"is new\", func() { use(fresh) })\n	Context(", "new"},
		{`"dear", 100`, `"dear", 200`, "dear"},
		{`price(n)`, `price(-n)`, "cheap dear"},
		{`size = 9`, `size = 8`, "weighed"},
		{"		JustBeforeEach(func() { size = 9 })\n", "", "weighed"},
		{`size = 1`, `size = 2`, "packed weighed cheap dear"},
		{`size * 2`, `size * 3`, "weighed"},
		{`func wrap(string)        {}`, `func wrap(string) { tear() }`, "packed TestTable/by_hand"},
		{`first class`, `second class`, "sent"},
		{`func Unused() {}`, `func Unused() { panic(1) }`, ""},
		{`start("plane")`, `start("planes")`, everything},
		{`var _ = BeforeSuite(func() { start("plane") })`, ``, everything},
		{`import "time"`, `import time "example.com/clock"`, "packed"},
		{`n: 2`, `n: 3`, "TestTable/two_boxes"},
		{`count(tc.n)`, `count(-tc.n)`, "TestTable/one_box TestTable/two_boxes TestTable/by_hand"},
		{"		Entry(\"cheap\", 1),\n", "", ""},
		{`specs/specs_test.go`, `specs/moved_test.go`, ""},
		{`"hat"`, `"cap"`, "TestShop/TestSell"},
		{`"door"`, `"gate"`, everything},
		{`"small"`, `"large"`, product},
		{`module shop`, "module shop\ngo 1.25", product},
		{`kind: CustomResourceDefinition`, "kind: CustomResourceDefinition\nspec: {}", product},
		{`size: 3`, `size: 4`, product},
		{`kind: Deployment`, `kind: StatefulSet`, ""},
		{`Read me.`, `Read this.`, ""},
	} {
		suite, change, all := checkout(t, t.TempDir(), strings.Replace(shop, c[0], c[1], 1))
		touched := change.Touches(suite)
		got := names(touched.Selection, all)
		if len(touched.Product) > 0 {
			got += product
		}
		if got != c[2] {
			t.Errorf("%q to %q selects %q and the product's %q, want %q", c[0], c[1], got, touched.Product, c[2])
		}
	}
}

func TestCommentsAndLayoutSelectNothing(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		edited := shop
		for range 3 {
			edit := rapid.SampledFrom([][2]string{{"{ ", "{\n// why\n"}, {", ", ",\n\t"}, {"(", "( /* note */ "}, {" }", "\n\n}"}, {"})\n", "},\n)\n"}}).Draw(rt, "edit")
			from := rapid.IntRange(0, len(edited)).Draw(rt, "from")
			if i := strings.Index(edited[from:], edit[0]); i >= 0 && !strings.HasSuffix(edited[:from+i], "Reconcile") {
				edited = edited[:from+i] + edit[1] + edited[from+i+len(edit[0]):]
			}
		}
		suite, change, _ := checkout(t, dir, edited)
		if touched := change.Touches(suite); !touched.IsEmpty() || len(touched.Product) > 0 {
			rt.Fatalf("got %+v for\n%s", touched, edited)
		}
	})
}

func TestLine(t *testing.T) {
	suite, _, all := checkout(t, t.TempDir(), shop)
	for place, want := range map[string]string{
		"specs_test.go:12": "packed", "specs_test.go:14": "weighed", "specs_test.go:17": "cheap dear", "specs_test.go:19": "dear",
		"specs_test.go:9": "packed weighed cheap dear", "plain_test.go:8": "TestTable/one_box", "plain_test.go:14": "TestTable/by_hand", "plain_test.go:3": "",
	} {
		var s Selection
		err := s.Add(model.SplitLine(filepath.Join(suite.Dir, place)))
		if got := names(s, all); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", place, got, err, want)
		}
	}
	if !slices.Equal(Selection{}.Of(all), make([]bool, len(all))) {
		t.Error("an empty selection has specs")
	}
}
