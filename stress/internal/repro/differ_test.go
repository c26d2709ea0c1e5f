package repro

import (
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

func TestANewCallOfAHelperIsNotOldForReadingLikeOne(t *testing.T) {
	const before = "package a\nfunc one() {\n\tawaitReady()\n}\nfunc two() {\n\tcheck()\n}\n"
	const after = "package a\nfunc one() {\n\tawaitReady()\n}\nfunc two() {\n\tawaitReady()\n\tcheck()\n}\n"
	suite := func(dir, text string) *build.Suite {
		return &build.Suite{Package: gocmd.Package{Module: &gocmd.Version{Dir: dir}}, Sources: gosrc.NewSources(map[string][]byte{dir + "/a_test.go": []byte(text)})}
	}
	for line, want := range map[string]bool{"3": true, "6": false, "7": true} {
		failure := model.Failure{Statement: "a call", Lines: []string{"/tree/a_test.go:" + line}}
		if got := isUntouched(suite("/base", before), suite("/tree", after), failure); got != want {
			t.Errorf("line %s: got %t", line, got)
		}
	}
}
