package hunt

import (
	"context"
	"slices"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/triage"
)

// base is the revision of --base.
type base struct {
	*build.Base
	suites map[*build.Suite]baseSuite
}

// baseSuite is a suite as the base has it. suite is nil unless the relation is Different, and it could be built.
type baseSuite struct {
	relation triage.Base
	suite    *build.Suite
	err      error
}

func (h *hunt) readBase(ctx context.Context) (err error) {
	if h.Base != "" {
		h.base.Base, err = build.ReadBase(ctx, h.Dir, h.Base, h.Prepare, h.From)
	}
	return err
}

// buildBase builds the base's version of each suite. One that cannot be built leaves its failures unknown.
func (h *hunt) buildBase(ctx context.Context, suites []*build.Suite) {
	if h.Base == "" {
		return
	}
	h.base.suites = map[*build.Suite]baseSuite{}
	for _, suite := range suites {
		b := baseSuite{relation: triage.Different}
		isOld := func(f *gosrc.File) bool {
			old, differs := h.base.Differing[f.Path]
			return !differs || old != nil
		}
		switch {
		case len(h.base.Differing) == 0:
			b.relation = triage.Identical
		case !slices.ContainsFunc(suite.TestFiles(), isOld):
			b.relation = triage.Lacking
		default:
			h.say("building %s at %s", suite.ImportPath, h.Base)
			b.suite, b.err = h.base.Build(ctx, suite, build.Variant{}, h.Log)
		}
		h.base.suites[suite] = b
	}
}
