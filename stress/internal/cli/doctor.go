package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unflake/unflake/internal/controlplane"
	"github.com/unflake/unflake/internal/usercache"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
	"github.com/unflake/unflake/stress/internal/build/inject"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/runner/machine"
	"github.com/unflake/unflake/stress/internal/runner/network"
	"github.com/unflake/unflake/stress/internal/runner/scratch"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor [packages] [-- go test flags]",
		Short:   "Say what a hunt would use here, and what stands in its way",
		Long:    "Say what a hunt would use here, and what stands in its way.\n\nExit code: 0 nothing does; 2 something does.",
		Example: "  unflake doctor\n  unflake doctor ./test/... -- -tags integration",
		RunE: func(cmd *cobra.Command, args []string) error {
			patterns, given := splitArgs(cmd, args)
			flags, err := gocmd.ParseFlags(given)
			if err != nil {
				return err
			}
			if len(patterns) == 0 {
				patterns = []string{"./..."}
			}
			dir, err := os.Getwd()
			if err != nil {
				return err
			}
			var d doctor
			for home, patterns := range gocmd.ByModule(dir, patterns) {
				d.module(cmd.Context(), home, patterns, flags)
			}
			d.controlPlane(dir)
			d.machine()
			d.namespaces()
			d.cache()
			if d.blocked {
				return exitCode(2)
			}
			return nil
		},
	}
}

type doctor struct{ blocked bool }

func (d *doctor) ok(what, found string) { fmt.Printf("ok       %-14s %s\n", what, found) }

func (d *doctor) problem(what, cause, remedy string) {
	d.blocked = true
	fmt.Printf("problem  %-14s %s\n         %-14s %s\n", what, cause, "remedy", remedy)
}

func (d *doctor) module(ctx context.Context, dir string, patterns []string, flags gocmd.Flags) {
	tmp, err := scratch.New()
	if err != nil {
		d.problem("scratch space", err.Error(), "set TMPDIR to a folder that you can write to")
		return
	}
	defer tmp.Remove()
	m, err := gocmd.Open(ctx, dir, tmp.Path, os.Environ(), flags.Build)
	if err != nil {
		d.problem("Go", err.Error(), "install Go, and run unflake inside your module")
		return
	}
	d.ok("Go", m.GoVersion)
	all, err := m.Suites(ctx, patterns)
	if err != nil {
		d.problem("packages", err.Error(), "make go list ./... work")
		return
	}
	var suites []gocmd.Package
	for _, p := range all {
		if p.Problem() != "" {
			d.problem("package", p.ImportPath+": "+p.Problem(), "make go vet "+p.ImportPath+" work")
		} else if p.Imports(gocmd.Envtest) {
			suites = append(suites, p)
		}
	}
	if len(suites) == 0 {
		d.problem("suites", "no test here imports envtest", "name the packages, or add their build tag: -- -tags TAG")
		return
	}
	d.ok("suites", fmt.Sprintf("%d with envtest, such as %s", len(suites), suites[0].ImportPath))
	overlay, err := inject.Prepare(ctx, m, suites)
	var file string
	if err == nil {
		file, err = overlay.With(nil)
	}
	if err == nil {
		_, err = m.Go(ctx, "build", append([]string{"-overlay", file}, overlay.Packages...)...)
	}
	if err != nil {
		d.problem("libraries", err.Error(), "use "+inject.Known())
		return
	}
	for _, module := range overlay.Modules {
		if slices.Contains(overlay.Untried, module) {
			module += " compiles, and is newer than the releases that unflake knows"
		}
		d.ok("library", module)
	}
}

func (d *doctor) controlPlane(dir string) {
	if assets, err := controlplane.Find(dir); err != nil {
		d.problem("control plane", err.Error(), "unset "+controlplane.EnvAssets+" to have one built")
	} else {
		d.ok("control plane", cmp.Or(strings.TrimPrefix(assets.Origin+": "+assets.Dir, ": "), "none yet; the first hunt, or unflake assets, fetches that of Kubernetes "+controlplane.Wanted(dir)))
	}
	if strings.EqualFold(os.Getenv("USE_EXISTING_CLUSTER"), "true") {
		d.problem("cluster", "USE_EXISTING_CLUSTER is set, so suites will be refused", "unset it")
	}
}

func (d *doctor) machine() {
	limits, err := machine.Measure()
	if err != nil {
		d.problem("memory", err.Error(), "mount /proc")
		return
	}
	found := fmt.Sprintf("%d MiB free and %g CPUs", limits.Memory>>20, limits.CPUs)
	if limits.Memory < runner.AssumedMemory {
		d.problem("memory", found, fmt.Sprintf("one worker needs about %d MiB; free some, or raise the container's limit", runner.AssumedMemory>>20))
		return
	}
	free, err := machine.FreeSpace(os.TempDir())
	if err != nil || free < 2*runner.PlaneSpace {
		d.problem("temporary", fmt.Sprintf("%s has %d MiB free", os.TempDir(), free>>20), "free some, or set TMPDIR to a larger disk")
		return
	}
	space := runner.Space(limits, free)
	d.ok("memory", fmt.Sprintf("%s: room for %d workers", found, runner.Room(limits, runner.AssumedMemory, space)))
	d.ok("temporary", fmt.Sprintf("%s has %d MiB free; a hunt takes up to %d MiB for control planes, and a test binary for each package", os.TempDir(), free>>20, space>>20))
}

// namespaces is no problem either way, since trials can take turns.
func (d *doctor) namespaces() {
	own, err := network.New()
	if err != nil {
		d.ok("namespaces", fmt.Sprintf("none, so a suite with a fixed port runs one trial at a time: %v", err))
		return
	}
	own.Close()
	d.ok("namespaces", "trials with a fixed port can each have a network of their own")
}

func (d *doctor) cache() {
	dir, err := usercache.Path()
	if err != nil {
		d.problem("cache", err.Error(), "set XDG_CACHE_HOME or HOME")
		return
	}
	d.ok("cache", fmt.Sprintf("%s has %d MiB; a hunt removes what has not been used for %.0f days", dir, usercache.Size()>>20, usercache.MaxAge.Hours()/24))
}
