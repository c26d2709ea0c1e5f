// Package gocmd asks the go command about the user's packages, without letting
// it write to the user's tree.
package gocmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/unflake/unflake/internal/procgroup"
)

// Module is a module or workspace to build in. Unless it is vendored, the go
// command sees a private copy of its go.mod or go.work.
type Module struct {
	Dir       string
	GoVersion string
	ModCache  string
	Vendored  bool
	// Scratch is a private folder for this module's builds.
	Scratch string
	// Implied holds the flags from GOFLAGS.
	Implied Flags

	env       []string
	flags     []string
	private   string
	workspace bool
}

// Open opens the module that contains dir.
func Open(ctx context.Context, dir, scratch string, env, buildFlags []string) (*Module, error) {
	scratch, err := os.MkdirTemp(scratch, "module")
	if err != nil {
		return nil, err
	}
	m := &Module{Dir: dir, Scratch: scratch, env: append(slices.Clone(env), "GOTMPDIR="+scratch, "PWD="+dir)}
	out, err := m.Go(ctx, "env", "-json", "GOMOD", "GOWORK", "GOMODCACHE", "GOFLAGS", "GOVERSION")
	if err != nil {
		return nil, err
	}
	var goEnv struct{ GOMOD, GOWORK, GOMODCACHE, GOFLAGS, GOVERSION string }
	if err := json.Unmarshal(out, &goEnv); err != nil {
		return nil, err
	}
	m.GoVersion, m.ModCache, m.flags = goEnv.GOVERSION, goEnv.GOMODCACHE, slices.Clone(buildFlags)
	m.workspace = goEnv.GOWORK != "" && goEnv.GOWORK != "off"
	file := goEnv.GOMOD
	if m.workspace {
		file = goEnv.GOWORK
	} else if file == "" || file == os.DevNull {
		return nil, fmt.Errorf("%s is not in a Go module", dir)
	}

	if m.Implied, err = parseGOFLAGS(goEnv.GOFLAGS); err != nil {
		return nil, err
	}
	allFlags := slices.Concat(m.Implied.Build, buildFlags)
	// The cover tool reads the disk and not the overlay, so it fails on a library that we patch. No profile is written anyway.
	if lastValue(allFlags, "-coverpkg=") != "" {
		m.flags = append(m.flags, "-coverpkg=")
	}
	vendorList, err := os.ReadFile(filepath.Join(filepath.Dir(file), "vendor", "modules.txt"))
	mode := lastValue(allFlags, "-mod=")
	m.Vendored = mode == "vendor" || mode == "" && err == nil && m.workspace == strings.HasPrefix(string(vendorList), "## workspace")
	switch {
	case m.Vendored:
		return m, nil
	case m.workspace:
		return m, m.copyWorkspace(file)
	}
	if own := lastValue(allFlags, "-modfile="); own != "" {
		file = Absolute(dir, own)
	}
	m.private = filepath.Join(scratch, "go.mod")
	m.flags = append(m.flags, "-modfile="+m.private)
	return m, errors.Join(copyFile(m.private, file), copyFile(filepath.Join(scratch, "go.sum"), strings.TrimSuffix(file, ".mod")+".sum"))
}

func lastValue(flags []string, prefix string) (value string) {
	for _, f := range flags {
		if v, ok := strings.CutPrefix(f, prefix); ok {
			value = v
		}
	}
	return value
}

// Absolute resolves path relative to dir.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// copyFile copies a file, and does nothing if the source does not exist.
func copyFile(to, from string) error {
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

func readWorkspace(file string) (*modfile.WorkFile, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return modfile.ParseWork(file, data, nil)
}

func (m *Module) writeWorkspace(work *modfile.WorkFile) error {
	work.Cleanup()
	return os.WriteFile(m.private, modfile.Format(work.Syntax), 0o600)
}

func (m *Module) copyWorkspace(file string) error {
	work, err := readWorkspace(file)
	if err != nil {
		return err
	}
	var uses []*modfile.Use
	for _, use := range work.Use {
		uses = append(uses, &modfile.Use{Path: Absolute(filepath.Dir(file), use.Path)})
	}
	work.SetUse(uses)
	for _, r := range work.Replace {
		if r.New.Version == "" {
			if err := work.AddReplace(r.Old.Path, r.Old.Version, Absolute(filepath.Dir(file), r.New.Path), ""); err != nil {
				return err
			}
		}
	}
	m.private = filepath.Join(m.Scratch, "go.work")
	m.env = append(m.env, "GOWORK="+m.private)
	return errors.Join(m.writeWorkspace(work), copyFile(m.private+".sum", file+".sum"))
}

// Replace makes builds take a module from dir.
func (m *Module) Replace(ctx context.Context, path, dir string) error {
	if !m.workspace {
		_, err := procgroup.Output(ctx, m.command("mod", "edit", "-replace", path+"="+dir, m.private))
		return err
	}
	// go work edit would parse anything after an @ in the folder's name as a version, so edit the file directly.
	work, err := readWorkspace(m.private)
	if err == nil {
		err = work.AddReplace(path, "", dir, "")
	}
	if err != nil {
		return err
	}
	return m.writeWorkspace(work)
}

// Go runs a go command with the user's build flags.
func (m *Module) Go(ctx context.Context, verb string, args ...string) ([]byte, error) {
	return procgroup.Output(ctx, m.command(slices.Concat([]string{verb}, m.flags, args)...))
}

func (m *Module) command(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = m.Dir, m.env
	return cmd
}

// Redirection returns the environment and the flags that make a go command take the private go.mod or go.work.
func (m *Module) Redirection() (env, flags []string) {
	switch {
	case m.private == "":
		return nil, nil
	case m.workspace:
		return []string{"GOWORK=" + m.private}, nil
	}
	return nil, []string{"-modfile=" + m.private}
}

// Settings returns the environment and flags that the go command gets for this module.
func (m *Module) Settings() (env, flags []string) { return m.env, slices.Clone(m.flags) }
