package controlplane

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

// Wanted returns the Kubernetes minor version, such as v1.33, that matches k8s.io/api in the module containing dir,
// or "" if it is unknown. API server defaults differ between versions, so a project is tested on its own version.
func Wanted(dir string) string {
	dir, _ = filepath.Abs(dir) // on error, no module is found
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		if dir == filepath.Dir(dir) {
			return ""
		}
		return Wanted(filepath.Dir(dir))
	}
	module, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return "" // the go command will report the syntax error
	}
	const api = "k8s.io/api"
	version := ""
	for _, required := range module.Require {
		if required.Mod.Path == api {
			version = required.Mod.Version
		}
	}
	for _, replaced := range module.Replace {
		if replaced.Old.Path == api && replaced.New.Version != "" {
			version = replaced.New.Version
		}
	}
	if minor, ok := strings.CutPrefix(semver.MajorMinor(version), "v0."); ok && minor != "0" {
		return "v1." + minor
	}
	return ""
}
