package hunt

import (
	"context"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/gosrc/checkout"
	"github.com/unflake/unflake/stress/internal/triage"
)

// base is the revision of --base.
type base struct {
	commit string
	// differing has the files that differ from it, with the old text of Go files and manifests.
	differing map[string][]byte
	// clone is made once a suite needs it.
	clone  func() (checkout.Clone, error)
	suites map[*build.Suite]baseSuite
}

// baseSuite is a suite as the base has it. suite is nil unless the relation is Different, and it could be built.
type baseSuite struct {
	relation triage.Base
	suite    *build.Suite
	err      error
}

// byproduct matches the files that no test reads, and that a CI job leaves in the checkout.
var byproduct = regexp.MustCompile(`\.(md|log|out|xml)$`)

func (h *hunt) readBase(ctx context.Context) (err error) {
	if h.Base == "" {
		return nil
	}
	top := checkout.Top(h.Dir)
	if h.base.commit, err = checkout.Resolve(ctx, top, h.Base); err != nil {
		return err
	}
	h.base.differing, err = checkout.DifferingFiles(ctx, top, h.base.commit)
	maps.DeleteFunc(h.base.differing, func(path string, _ []byte) bool {
		return path == gocmd.Absolute(h.Dir, h.From) || byproduct.MatchString(path) && !strings.Contains(path, "/testdata/")
	})
	return err
}

// buildBase builds the base's version of each suite. One that cannot be built leaves its failures unknown.
func (h *hunt) buildBase(ctx context.Context, suites []*build.Suite, scratch string) {
	if h.Base == "" {
		return
	}
	h.base.suites = map[*build.Suite]baseSuite{}
	h.base.clone = sync.OnceValues(func() (checkout.Clone, error) {
		return checkout.NewClone(ctx, checkout.Top(h.Dir), h.base.commit, scratch, h.Prepare, h.Log)
	})
	for _, suite := range suites {
		b := baseSuite{relation: triage.Different}
		isOld := func(f *gosrc.File) bool {
			old, differs := h.base.differing[f.Path]
			return !differs || old != nil
		}
		switch {
		case len(h.base.differing) == 0:
			b.relation = triage.Identical
		case !slices.ContainsFunc(suite.TestFiles(), isOld):
			b.relation = triage.Lacking
		default:
			h.say("building %s at %s", suite.ImportPath, h.Base)
			b.suite, b.err = h.buildAtBase(ctx, suite, scratch)
		}
		h.base.suites[suite] = b
	}
}

// buildAtBase builds in place if only Go files differ. A clone has other paths, so all its packages miss the build cache.
func (h *hunt) buildAtBase(ctx context.Context, suite *build.Suite, scratch string) (*build.Suite, error) {
	if old, possible := h.base.asOverlay(suite); possible {
		if built, err := suite.Rebuild(ctx, build.Variant{Patched: old}); err == nil {
			return built, nil
		}
	}
	clone, err := h.base.clone()
	if err != nil {
		return nil, err
	}
	return build.One(ctx, build.Options{
		Dir: clone.Path(suite.Home), Patterns: []string{suite.ImportPath}, Flags: h.Flags, Env: clone.Env, Scratch: scratch, Assets: suite.Assets, Log: io.Discard,
	})
}

// asOverlay returns the base's text of the files that differ. A new file is left with its package clause.
func (b base) asOverlay(suite *build.Suite) (files map[string][]byte, possible bool) {
	files = maps.Clone(b.differing)
	for path, old := range files {
		if !strings.HasSuffix(path, ".go") || strings.Contains(path, "/vendor/") || strings.Contains(path, "/testdata/") {
			return nil, false
		}
		now := suite.Sources.File(path)
		if now.Tree == nil {
			return nil, false
		}
		if old == nil {
			files[path] = []byte("package " + now.Tree.Name.Name + "\n")
		}
	}
	return files, true
}
