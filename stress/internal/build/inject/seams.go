package inject

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The engine finds controllers and caches by reflection, and wraps informers by embedding. The compiler would not
// notice a release that broke these assumptions, and specs would look clean only because they had no injection points.

var (
	addsHandler = regexp.MustCompile(`\.(AddEventHandler\w*)\(`)
	wrappedAdds = []string{"AddEventHandler", "AddEventHandlerWithResyncPeriod", "AddEventHandlerWithOptions"}
	seams       = []struct {
		dir, what string
		pattern   *regexp.Regexp
	}{
		{"internal/controller", "a Controller with the field Name", regexp.MustCompile(`(?s)type Controller\b[^{]* struct \{.*\n\tName +string`)},
		{"internal/controller", "a Controller with the field Do", regexp.MustCompile(`(?s)type Controller\b[^{]* struct \{.*\n\tDo +reconcile\.`)},
		{"internal/controller", "a Controller with the field Queue", regexp.MustCompile(`(?s)type Controller\b[^{]* struct \{.*\n\tQueue +\w`)},
		{"cache", "its caches", regexp.MustCompile(`func \(\w+ \*\w+\) GetInformer\(`)},
		{"internal/source", "a source that asks the cache for an informer", regexp.MustCompile(`\.GetInformer\(ctx`)},
		{"internal/source", "a source that adds its handler to the informer", addsHandler},
	}
)

// checkSeams verifies those assumptions in controller-runtime's pkg folder. It returns the
// methods that its caches and sources call to add an event handler.
func checkSeams(pkg string) (methods []string, err error) {
	for _, seam := range seams {
		source, err := sourceOf(filepath.Join(pkg, seam.dir))
		if err != nil {
			return nil, err
		}
		if !seam.pattern.MatchString(source) {
			return nil, fmt.Errorf("pkg/%s no longer has %s", seam.dir, seam.what)
		}
		for _, call := range addsHandler.FindAllStringSubmatch(source, -1) {
			if !slices.Contains(wrappedAdds, call[1]) {
				return nil, fmt.Errorf("pkg/%s adds event handlers by %s, which unflake cannot hold", seam.dir, call[1])
			}
			methods = append(methods, call[1])
		}
	}
	return methods, nil
}

// sourceOf returns the concatenated source of a package, without its tests.
func sourceOf(dir string) (string, error) {
	entries, _ := os.ReadDir(dir) // a package that has moved yields no source, so its checks fail
	var all strings.Builder
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return "", err
			}
			all.Write(text)
		}
	}
	return all.String(), nil
}
