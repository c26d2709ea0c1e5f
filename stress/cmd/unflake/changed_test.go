package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

const addedSpec = `package mend

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = It("is new, at 100%", func() {
	order := &corev1.ConfigMap{ObjectMeta: named("new")}
	Expect(c.Create(ctx, order)).To(Succeed())
	time.Sleep(enough)
	Expect(c.Get(ctx, client.ObjectKeyFromObject(order), order)).To(Succeed())
	Expect(order.Finalizers).To(HaveLen(1))
})
`

func TestAPullRequestIsChecked(t *testing.T) {
	p := newProject(t)
	p.env = append(p.env, "GITHUB_ACTIONS=true")
	p.commit()
	check := []string{"./mend", "./specs", "--changed", "main", "--quick"}
	p.edit("mend/mend_test.go", "// The keeper has been here by now.", "\n// A comment.")
	if r := p.hunt(0, says(report.NothingChanged), check...); !r.NothingChanged || r.Unfinished {
		t.Errorf("got %+v", r)
	}
	p.run(0, nil, "unflake", "merge", p.out, "--out", t.TempDir())

	p.write("mend/new_test.go", addedSpec)
	r := p.hunt(1, says("::error file=mend/new_test.go,line=12,title=unflake%3A race::RACE  is new, at 100%25%0A"), check...)
	p.wantVerdicts(r, map[string][]judge.Verdict{"is new, at 100%": {judge.Race}})
	p.edit("mend/new_test.go", "Expect(order.Finalizers).To", "Eventually(func() []string { _ = c.Get(ctx, client.ObjectKeyFromObject(order), order); return order.Finalizers }).Should")
	p.wantVerdicts(p.hunt(0, nil, check...), map[string][]judge.Verdict{"is new, at 100%": {judge.Clean}})

	p.run(0, says("mend/new_test.go:12\tis new, at 100%\n"), "unflake", "hunt", "--list", "mend/new_test.go:15:3")
	p.run(2, says("no spec, container or table entry at line 3"), "unflake", "hunt", "mend/new_test.go:3")
	p.run(2, says("not a commit that shares history"), "unflake", "hunt", "--changed", "mian")
}

func TestAChangedControllerSelectsThePackagesThatImportIt(t *testing.T) {
	p := newProject(t)
	p.commit()
	p.hunt(0, nil, "./specs", "--focus", "has a fixed name", "--quick")
	p.edit("stamp/stamp.go", `"done"`, `"finished"`)
	list := []string{"hunt", "./specs", "./mend", "--list", "--changed", "HEAD"}
	if out := p.run(0, says("\tAn order has a fixed name\n", "\tA parcel is ordered\n"), "unflake", list...); strings.Contains(out, "mend") {
		t.Errorf("a package that does not import the change is named:\n%s", out)
	}
	p.run(0, says("\tAn order has a fixed name\n", "\tA parcel is ordered\n"), "unflake", append(list, "--previous", p.out)...)
	p.hunt(2, says("that the budget left untested", "the budget of 2s ended after"), "./specs", "--changed", "HEAD", "--focus", "has a|parcel", "--budget", "2s", "--workers", "1")

	p.commit()
	shallow := t.TempDir()
	p.run(0, nil, "git", "clone", "-q", "--depth=1", "file://"+p.dir, shallow)
	p.dir = shallow
	p.run(2, says("git fetch --unshallow"), "unflake", "hunt", "--changed", "HEAD~1")
}

func (p project) commit() {
	p.run(0, nil, "sh", "-c", "git init -q -b main && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a")
}

func (p project) edit(name, old, replacement string) {
	p.Helper()
	text := string(must(os.ReadFile(filepath.Join(p.dir, name))))
	if !strings.Contains(text, old) {
		p.Fatalf("%s has no %q", name, old)
	}
	p.write(name, strings.Replace(text, old, replacement, 1))
}
