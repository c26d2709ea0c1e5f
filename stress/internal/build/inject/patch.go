package inject

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unflake/unflake/internal/attach"
	"github.com/unflake/unflake/internal/attach/cached"
	"github.com/unflake/unflake/internal/engine"
	"github.com/unflake/unflake/internal/engine/stacks"
	"github.com/unflake/unflake/internal/engine/wire"
	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build/gocmd"
)

//go:embed shims
var shims embed.FS

// patch describes the changes to one library package, the host. If the host lacks something that
// the patch needs, either apply or the compiler reports an error.
type patch struct {
	path string
	// shim is the name prefix of the files to add. The file with exactly this name redeclares
	// functions of the host, and the originals are renamed.
	shim string
	// sources lists the unflake packages whose code is copied into the host.
	sources []fs.FS
	// prologue instruments functions that a shim cannot redeclare, because their signatures differ between releases.
	prologue prologue
	// optional marks a patch that only adds detail to what the engine sees. It is skipped if it does not apply.
	optional bool
	// ifCalled, if set, must match source in the suite's own module. Otherwise the patch is not worth its build time.
	ifCalled *regexp.Regexp
}

var addsAnyHandler = regexp.MustCompile(`\.Add(Typed)?EventHandler`)

var patches = []patch{
	{path: gocmd.Envtest, shim: "envtest", sources: []fs.FS{engine.Source, wire.Source, stacks.Source, model.Source}},
	{path: controllerRuntime + "/pkg/manager", shim: "manager", sources: []fs.FS{attach.Source}},
	{path: controllerRuntime + "/pkg/cache", shim: "cache", sources: []fs.FS{cached.Source}},
	{path: controllerRuntime + "/pkg/internal/controller", shim: "controller", prologue: prologue{
		regexp.MustCompile(`(?m)^func \(c \*Controller(\[\w+\])?\) Start\(ctx context.Context\) error \{`), "ctx = unflakeStarting(ctx, c)",
	}},
	{path: controllerRuntime + "/pkg/source", prologue: prologue{
		regexp.MustCompile(`(?m)^func \(is \*(Typed)?Informer(\[[\w, ]+\])?\) Start\(ctx context.Context[^{]*\{`),
		"held := *is; held.Informer = cache.UnflakeHold(ctx, is.Informer); is = &held",
	}},
	// Patching client-go recompiles it with all of its clients, so this patch is applied only if needed.
	{path: "k8s.io/client-go/tools/cache", shim: "informer", sources: []fs.FS{cached.Gate}, ifCalled: addsAnyHandler, prologue: prologue{
		regexp.MustCompile(`(?m)^func \(s \*sharedIndexInformer\) AddEventHandler\w*\(handler ResourceEventHandler[^{]*\{`), "handler = unflakeHold(handler)",
	}},
	{path: controllerRuntime + "/pkg/client", shim: "client"},
	{path: controllerRuntime + "/pkg/internal/testing/process", shim: "process"},
	{path: controllerRuntime + "/pkg/webhook/admission", shim: "admission"},
	{path: ginkgo + "/internal", shim: "ginkgo"},
	{path: gomega + "/internal", shim: "gomega"},
	// Without this patch, the engine sees a testify wait as a plain polling loop.
	{path: "github.com/stretchr/testify/assert", shim: "testify", optional: true},
}

// isNeededBy reports whether a suite's build should have the patch.
func (p patch) isNeededBy(suite gocmd.Package) bool {
	if p.ifCalled == nil || !suite.Imports(p.path) {
		return suite.Imports(p.path)
	}
	return slices.ContainsFunc(suite.OwnFiles(), func(file string) bool {
		text, _ := os.ReadFile(file) // the compiler will report an unreadable file
		return p.ifCalled.Match(text)
	})
}

// apply returns the files of the host that are new or changed, by name.
func (p patch) apply(host gocmd.Package, suites []gocmd.Package) (map[string][]byte, error) {
	if err := checkNotTooOld(host.Module); err != nil {
		return nil, err
	}
	originals := map[string][]byte{}
	for _, name := range host.GoFiles {
		text, err := os.ReadFile(filepath.Join(host.Dir, name))
		if err != nil {
			return nil, err
		}
		originals[name] = text
	}
	added, err := p.shimFiles()
	if err != nil {
		return nil, err
	}
	files, err := p.prologue.insert(originals)
	if err != nil {
		return nil, err
	}
	if p.shim != "" {
		maps.Copy(originals, files)
		renamed, err := renameShadowed(originals, added["shim_"+p.shim+".go"])
		if err != nil {
			return nil, err
		}
		maps.Copy(files, renamed)
	}
	if p.sources != nil {
		transplanted, err := transplant(p.sources, host.ImportPath)
		if err != nil {
			return nil, err
		}
		maps.Copy(added, transplanted)
	}
	if slices.Contains(p.sources, fs.FS(cached.Source)) {
		methods, err := checkSeams(filepath.Dir(host.Dir))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(methods, "AddEventHandlerWithOptions") {
			delete(added, "cached_handler_options.go")
		}
	}
	if !slices.ContainsFunc(suites, func(suite gocmd.Package) bool {
		return suite.Imports(controllerRuntime + "/pkg/controller/priorityqueue")
	}) {
		delete(added, "attach_queue.go")
	}
	for name, text := range added {
		files[FilePrefix+name] = text
	}
	return files, nil
}

func (p patch) shimFiles() (map[string][]byte, error) {
	names, err := fs.Glob(shims, "shims/"+p.shim+"*.go.txt")
	files := map[string][]byte{}
	if err != nil || p.shim == "" {
		return files, err
	}
	for _, name := range names {
		if files["shim_"+strings.TrimSuffix(path.Base(name), ".txt")], err = shims.ReadFile(name); err != nil {
			return nil, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return files, nil
}
