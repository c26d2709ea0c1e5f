//go:build slow

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestSlowVerify(t *testing.T) {
	for _, c := range []struct {
		name, old, new string
		code           int
		says           string
	}{
		{"a real fix", "time.Sleep(time.Second)", `Eventually(stamps, 8*time.Second).Should(HaveLen(2))`, 0, "fixed: no failure in 3 runs"},
		{"a longer sleep", "time.Sleep(time.Second)", "time.Sleep(4 * time.Second)", 1, "not fixed: the margin moved from 1 s to "},
		{"one of two causes", "Eventually(stamps).ShouldNot(BeEmpty())", `Eventually(stamps).Should(HaveKey("packer"))`, 1, "not fixed: it still fails when "},
		{"a timeout that the plan's hold outlasts", "time.Sleep(time.Second)", `Eventually(stamps, time.Second).Should(HaveLen(2))`, 0, "fixed: no failure in 3 runs"},
		{"an assertion that is not reached", "Expect(stamps()).To(HaveLen(2))", "if len(stamps()) == 2 {\nExpect(stamps()).To(HaveLen(2))\n}", 1, "or is not reached"},
		{"another assertion that is as strong", "Expect(stamps()).To(HaveLen(2))", `Eventually(func() int { return len(stamps()) }, "8s").Should(Equal(2))`, 2, "add --new-assertion"},
		{"a wait that is always satisfied", "Expect(stamps()).To(HaveLen(2))", `Eventually(stamps, "8s").ShouldNot(HaveLen(3))`, 1, "not fixed: the spec is weaker"},
		{"an Eventually with no Should", "Expect(stamps()).To(HaveLen(2))", `Eventually(func(g Gomega) { g.Expect(stamps()).To(HaveLen(2)) })`, 1, "or is not reached"},
		{"another assertion that is meant", "Expect(stamps()).To(HaveLen(2))", "Expect(len(stamps())).To(BeNumerically(`<`, 3))", 0, "fixed: no failure in 3 runs"},
		{"a timeout that needs our extra time", "time.Sleep(time.Second)", `began := time.Now(); Eventually(func() bool { return len(stamps()) == 2 && time.Since(began) > time.Second }, "500ms").Should(BeTrue())`, 1, "not fixed: the spec now fails with no delay"},
		{"no change", "", "", 1, "not fixed: the failure is still there"},
		{"a renamed controller", `"packer"`, `"wrapper"`, 2, `the hold at "start packer" never fired`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel() // most of its time goes to holds and sleeps
			p := newProject(t)
			p.write(".gitignore", "generated\n")
			p.env = append(p.env, "SHOP_GENERATED="+p.write("generated", ""))
			p.commit()
			plan := p.write("plan.yaml", "version: 1\npackage: example.com/shop/fix\nspec: is packed and billed\nmarginMs: 1000\nholds:\n- {kind: start, actor: packer, for: 3s}\n")
			p.edit("fix/fix_test.go", c.old, c.new)

			before := p.fingerprint()
			p.run(c.code, says(c.says), "unflake", "verify", plan, "--base", "HEAD", "--count", "3", fmt.Sprint("--new-assertion=", strings.HasSuffix(c.name, "is meant")), "--prepare", `touch "$SHOP_GENERATED" && test -e generated`)
			if p.fingerprint() != before {
				t.Error("verify changed the checkout or its git state")
			}
		})
	}
}
