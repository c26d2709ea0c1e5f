package controlplane

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

// Wanted returns the minor version of Kubernetes, such as v1.33, that the k8s.io/api of the module around dir is from.
// API servers differ in their defaults, so a project is tested on that one. It is "" if the module does not say.
func Wanted(dir string) string {
	dir, _ = filepath.Abs(dir) // then there is no module
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		if dir == filepath.Dir(dir) {
			return ""
		}
		return Wanted(filepath.Dir(dir))
	}
	module, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return "" // the go command will say what is wrong with it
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
