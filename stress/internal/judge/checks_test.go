package judge

import (
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/judge/stats"
)

func TestASpecMustStillCheckWhatItDid(t *testing.T) {
	const failed = `Expect(cm.Data["packed"]).To(Equal("yes"))`
	checksOf := func(body string) []model.Check {
		source := "package a\nvar _ = It(\"Should pack\", func() {\n" + body + "\nExpect(cm.Data).NotTo(HaveKey(\"lost\"))\n})"
		all := gosrc.NewSources(map[string][]byte{"a_test.go": []byte(source)}).File("a_test.go").Checks()
		return slices.DeleteFunc(all, func(c model.Check) bool {
			return strings.Contains(body, "if false") && strings.Contains(c.Source, "packed")
		})
	}
	for _, c := range [][3]string{
		{failed, "Eventually(func(g Gomega) {\ng." + failed + "\n}).Should(Succeed())", "kept"},
		{failed, `Eventually(func() string { read(); return cm.Data["packed"] }, "5s").Should(gomega.Equal("yes"))`, "kept"},
		{failed, "util.WaitUntilPacked(cm)\n" + failed, "kept"},
		{failed, "", "not fixed"},
		{failed, "Expect(true).To(BeTrue())", "not fixed"},
		{failed, `Expect("yes").To(Equal("yes"))`, "not fixed"},
		{failed, `Expect(cm.Data["packed"]).To(Equal(cm.Data["packed"]))`, "not fixed"},
		{failed, "if false {\n" + failed + "\n}", "not fixed"},
		{failed, `fmt.Println(cm.Data["packed"])`, "not fixed"},
		{failed, `Expect(cm.Data["seen"]).To(Equal("yes"))`, "could not tell"},
		{failed, `Expect(cm.Data["packed"]).NotTo(Equal("yes"))`, "could not tell"},
		{failed, `Eventually(func() string { if late { return "yes" }; return cm.Data["packed"] }).Should(Equal("yes"))`, "could not tell"},
		{failed + "\n" + failed, failed, "not fixed"},
		{failed + "\nExpect(size).To(Equal(1))", failed, "not fixed"},
		{"Consistently(size).Should(Equal(1))", "Eventually(size).Should(Equal(1))", "could not tell"},
		{"Expect(size()).To(Equal(1))", "Eventually(size).Should(Equal(1))", "kept"},
		{"Expect(c.Update(ctx, cm)).To(Succeed())", "Eventually(func() error { read(); return c.Update(ctx, cm) }).Should(Succeed())", "kept"},
		{"require.True(t, isGone(cm))", "require.Eventually(t, func() bool { return isGone(cm) }, a, b)", "kept"},
		{"require.Equal(t, 1, size)", "require.EventuallyWithT(t, func(c *assert.CollectT) {\nassert.Equal(c, 1, size)\n}, a, b)", "kept"},
		{"require.Equal(t, 1, size)", "require.Equal(t, 1, 1)", "could not tell"},
		{"if size != 1 { t.Fatal(size) }", "if size != 1 { t.Log(size) }", "not fixed"},
		{"if size != 1 { t.Fatal(size) }", "poll(func() error {\nif size != 1 { return fmt.Errorf(`%d`, size) }\nreturn nil\n})", "kept"},
		{"s.Equal(1, size) // stretchr/testify", "require.EventuallyWithT(t, func(c *assert.CollectT) {\nassert.Equal(c, 1, size)\n}, a, b)", "kept"},
		{"util.ExpectPacked(cm)", "", "not fixed"},
	} {
		after := checksOf(c[1])
		got := "kept"
		if o := (Checks{Before: checksOf(c[0]), After: after, Always: after, Failed: []string{"a_test.go:3"}}).Kept(); o != nil {
			got = map[bool]string{true: "not fixed", false: "could not tell"}[o.Certain]
		}
		if got != c[2] {
			t.Errorf("%s\nto\n%s\ngot %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestARunThatFailsBeforeTheAssertionIsNoPass(t *testing.T) {
	check := model.Check{Mark: "m", File: "a_test.go", First: 3, Last: 3, Meanings: []string{"packed"}}
	checks := Checks{Before: []model.Check{check}, After: []model.Check{check}, Failed: []string{"a_test.go:3"}}
	for reached, want := range map[int]bool{0: false, 1: true} {
		m := FixEvidence{
			Plan: starve, Recorded: model.Failure{ID: "x", Statement: "x"}, Before: stats.Counts{Failed: Runs, Runs: Runs},
			IsOld: func(model.Failure) bool { return true }, Reaches: checks.Reaches, FixesLaterRaces: true,
		}
		for range Runs {
			m.After = m.After.Add(confirm, model.Outcome{Failure: &model.Failure{ID: "y"}, Statements: map[string]int{"m": reached}})
		}
		if got := m.UnderPlan(); (got == nil) != want {
			t.Errorf("with the assertion reached %d times: got %+v", reached, got)
		}
	}
}
