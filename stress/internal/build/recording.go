package build

import (
	"context"
	"errors"
	"slices"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/build/inject"
)

// harnessPackage brings an engine of its own, whose pinned plans must hold as they do under go test.
const harnessPackage = "github.com/unflake/unflake/harness"

// Recorder is what a go command needs to build suites that record their failures.
type Recorder struct {
	// Dirs has the folders of those suites. If it is empty, nothing need be changed.
	Dirs       []string
	Env, Flags []string
	Overlay    string
}

// ForRecording instruments the libraries of the Ginkgo suites that use envtest. It changes none of the user's files, not
// even in the overlay, so what compiles under go test compiles with it. coverPackages is the user's -coverpkg.
func ForRecording(ctx context.Context, o Options, coverPackages string) (r Recorder, err error) {
	m, err := gocmd.Open(ctx, o.Dir, o.Scratch, o.Env, o.Flags.Build)
	if err != nil {
		return r, err
	}
	suites, err := m.Suites(ctx, o.Patterns)
	suites = slices.DeleteFunc(suites, func(p gocmd.Package) bool {
		return p.Problem() != "" || !p.Imports(gocmd.Envtest) || !p.Imports("github.com/onsi/ginkgo/v2") || p.Imports(harnessPackage)
	})
	if err != nil || len(suites) == 0 {
		return r, err
	}
	if slices.ContainsFunc(slices.Concat(m.Implied.Build, o.Flags.Build), enablesRaceDetector) {
		return r, errors.New("the locks of a recording would hide data races from -race")
	}
	overlay, err := inject.Prepare(ctx, m, suites)
	if err != nil {
		return r, err
	}
	if r.Overlay, err = overlay.With(nil); err != nil {
		return r, err
	}
	check := []string{"-overlay", r.Overlay}
	if coverPackages != "" {
		check = append(check, "-coverpkg="+coverPackages)
	}
	if _, err := m.Go(ctx, "build", append(check, overlay.Packages...)...); err != nil {
		return Recorder{}, errors.New(compileError(err, overlay))
	}
	r.Env, r.Flags = m.Redirection()
	for _, suite := range suites {
		r.Dirs = append(r.Dirs, suite.Dir)
	}
	return r, nil
}
