package report

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

func TestTheAssertionInsideAnEventuallyIsQuoted(t *testing.T) {
	const source = "package a\nfunc f() {\n\tEventually(func(g Gomega) {\n\t\tg.Expect(ready).\n\t\t\tTo(BeTrue())\n\t}).Should(Succeed())\n}\n"
	origin := Origin{Sources: gosrc.NewSources(map[string][]byte{"/a_test.go": []byte(source)})}
	for message, want := range map[string]string{
		"The function passed to Eventually failed at /a_test.go:4 with:\nExpected false": "g.Expect(ready). To(BeTrue())",
		"Timed out": "Eventually(func(g Gomega) { g.Expect(ready). To(BeTrue()) }).Should(Succeed())",
	} {
		if got := origin.assertion(model.Failure{Message: message, Lines: []string{"/a_test.go:6"}}, nil); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
