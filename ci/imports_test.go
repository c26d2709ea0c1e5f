package ci_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/unflake/unflake/"

// mayImport says which of the runner's packages each may import, with their subpackages. Data goes one way.
var mayImport = map[string][]string{
	"gosrc":     {},
	"judge":     {},
	"build":     {"gosrc"},
	"selection": {"gosrc", "build"},
	"runner":    {"gosrc", "build"},
	"search":    {"judge", "build", "runner"},
	"triage":    {"judge", "search"},
	"gotest":    {"build", "runner", "report"},
	"report":    {"gosrc", "judge", "triage"},
	"hunt":      {"gosrc", "build", "runner", "judge", "search", "report", "selection", "triage"},
	"repro":     {"gosrc", "build", "runner", "judge", "search", "report", "selection"},
	"cli":       {"gosrc", "build", "runner", "report", "hunt", "repro", "gotest", "triage"},
}

func layerOf(pkg string) string {
	inside, ok := strings.CutPrefix(pkg, module+"stress/internal/")
	if layer, _, _ := strings.Cut(inside, "/"); ok {
		return layer
	}
	return ""
}

func isAllowed(pkg, imported string) bool {
	standard := !strings.Contains(strings.Split(imported, "/")[0], ".")
	switch from, to := layerOf(pkg), layerOf(imported); {
	case pkg == module+"internal/model":
		return standard
	case strings.HasPrefix(pkg, module+"internal/engine"):
		return standard || imported == module+"internal/model" || strings.HasPrefix(imported, module+"internal/engine/")
	case from == "":
		return to == "" || strings.HasPrefix(pkg, module+"stress/")
	case imported == module+"internal/engine":
		return from == "build" // which puts its source into the test process
	default:
		return to == "" || to == from || slices.Contains(mayImport[from], to)
	}
}

func TestWhoMayImportWhom(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil || len(out) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		packages := strings.Fields(line)
		for _, imported := range packages[1:] {
			if !isAllowed(packages[0], imported) {
				t.Errorf("%s imports %s", packages[0], imported)
			}
		}
	}
}
