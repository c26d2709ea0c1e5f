package runner

import (
	"context"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/plane"
)

// controlPlanePackage is in the suites that use the harness, which would build a plane unseen.
const controlPlanePackage = "github.com/unflake/unflake/internal/controlplane"

// Provide builds a control plane for a suite for which none was found. That takes minutes, so the
// suite is first run up to its Start, to see whether it brings its own.
func (p *Pool) Provide(ctx context.Context, suite *build.Suite) (err error) {
	if suite.Assets.Dir != "" {
		return nil
	}
	if !suite.Imports(controlPlanePackage) {
		loan := p.planes.Loan(plane.Terms{})
		defer loan.Close(false)
		probe := model.Request{Probe: true, Plain: true}
		if r, err := p.runProcess(ctx, suite, loan, probe, nil, firstLimit); err != nil || r.notes.OwnAssets || r.notes.Refused != "" {
			return err
		}
	}
	suite.Assets, err = controlplane.Ensure(ctx, suite.Home, p.options.Log)
	return err
}
