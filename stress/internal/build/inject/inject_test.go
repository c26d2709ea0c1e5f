package inject

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

func TestAFunctionThatIsGoneIsNamed(t *testing.T) {
	files := map[string][]byte{"a.go": []byte("package a\nfunc (t *T) match() {}\nfunc (t *T) newer[U any]() {}\nfunc start() {}\n")}
	changed, err := renameShadowed(files, []byte("package a\nfunc (t *T) match() {}\nfunc start() {}\nfunc unflakeOwn() {}"))
	if want := "package a\nfunc (t *T) unflakeMatch() {}\nfunc (t *T) newer[U any]() {}\nfunc unflakeStart() {}\n"; err != nil || string(changed["a.go"]) != want {
		t.Errorf("got %q, %v", changed["a.go"], err)
	}
	if _, err := renameShadowed(files, []byte("package a\nfunc (t *T) afterTimeout() {}")); err == nil || err.Error() != "it has no (*T).afterTimeout" {
		t.Errorf("got %v", err)
	}
}

func TestAChangeThatWouldLosePointsIsAnError(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", controllerRuntime).Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, want string }{
		{"", "", ""},
		{"\tDo reconcile.", "\tReconciler reconcile.", "no longer has a Controller with the field Do"},
		{".AddEventHandlerWithOptions(", ".AddEventHandlerAnew(", "adds event handlers by AddEventHandlerAnew"},
		{".GetInformer(ctx", ".Informer(ctx", "no longer has a source that asks the cache"},
	} {
		pkg := t.TempDir()
		for _, seam := range seams {
			source, err := sourceOf(filepath.Join(strings.TrimSpace(string(module)), "pkg", seam.dir))
			if err == nil {
				err = os.MkdirAll(filepath.Join(pkg, seam.dir), 0o700)
			}
			if err == nil {
				err = os.WriteFile(filepath.Join(pkg, seam.dir, "all.go"), []byte(strings.ReplaceAll(source, c.old, c.new)), 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if _, err := checkSeams(pkg); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestANewerReleaseIsNamed(t *testing.T) {
	for version, newer := range map[string]bool{"v1.47.9": false, "v1.48.0": true, "v1.30.0": false, "": false} {
		if got := newerThanKnown(&gocmd.Version{Path: gomega, Version: version}); got != newer {
			t.Errorf("%q: got %t", version, got)
		}
	}
}

func TestEachWayToAddAHandlerGetsTheInformerPatch(t *testing.T) {
	for code, want := range map[string]bool{"i.AddEventHandler(h)": true, "i.AddTypedEventHandler(h)": true, "i.AddIndexers(x)": false} {
		if addsAnyHandler.MatchString(code) != want {
			t.Errorf("%s: want %t", code, want)
		}
	}
}
