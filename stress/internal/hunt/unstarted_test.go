package hunt

import (
	"errors"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc"
)

func TestASuiteThatCannotStartIsToldWhichVariablesItLacks(t *testing.T) {
	source := "package p\nvar a, b, c, d, e = os.Getenv(`VERSION`), os.Getenv(\"DIR\"), os.Getenv(\"SET\"), os.Getenv(a), os.Getenv(\"DIR\")"
	suite := &build.Suite{
		Package: gocmd.Package{Dir: "/p", TestGoFiles: []string{"a_test.go"}}, Env: []string{"SET=1", "DIRT=1"},
		Sources: gosrc.NewSources(map[string][]byte{"/p/a_test.go": []byte(source)}),
	}
	if got := whyUnstarted(suite, errors.New("no version")); !strings.HasPrefix(got, "no version\n") || !strings.HasSuffix(got, "does: DIR, VERSION") {
		t.Errorf("got %q", got)
	}
	suite.Env = append(suite.Env, "DIR=", "VERSION=1")
	if got := whyUnstarted(suite, errors.New("no version")); got != "no version" {
		t.Errorf("got %q", got)
	}
}
