package runner

import (
	"context"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/runner/plane"
)

// controlPlanePackage is imported by suites that use the harness. They would otherwise build a
// control plane inside a trial, with no visible progress.
const controlPlanePackage = "github.com/unflake/unflake/internal/controlplane"

// Provide downloads or builds control plane binaries for a suite that has none. That can take minutes,
// so it first runs the suite up to envtest's Start, to see whether the suite supplies its own.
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
