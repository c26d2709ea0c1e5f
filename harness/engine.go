package harness

import (
	"context"
	"expvar"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/unflake/unflake/internal/attach"
	"github.com/unflake/unflake/internal/attach/cached"
	"github.com/unflake/unflake/internal/engine"
)

// runningEngine is the part of the engine that the harness uses. The unflake command may inject one from another release.
type runningEngine interface {
	Unseen(ctx context.Context) context.Context
	Author(resource, namespace, name, version string) string
	Violation(invariant, line, kind, namespace, name, version string)
	Busy(window time.Duration) string
	Wait(timeout time.Duration) (done func(passed bool))
	Restartable(restart func())
	ReconcileAgain() (busy func() []string)
}

// own is the engine that runs when none was injected.
var own = sync.OnceValue(engine.New)

func currentEngine() (e runningEngine, injected bool) {
	published := expvar.Get(engine.Name)
	if published == nil {
		return own(), false
	}
	e, fits := published.(runningEngine)
	if !fits {
		panic("the unflake command is from another release than the harness in go.mod; install the same one")
	}
	return e, true
}

// underEngine routes the test's own API calls through the engine.
func underEngine(config *rest.Config) {
	if _, injected := currentEngine(); !injected {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return own().Transport(context.Background(), next) })
	}
}

// creating serialises newHeldManager, since Restartable applies to the manager that was created last.
var creating sync.Mutex

func newHeldManager(config *rest.Config, options manager.Options, restart func()) (m manager.Manager, err error) {
	creating.Lock()
	defer creating.Unlock()
	e, injected := currentEngine()
	if injected {
		m, err = manager.New(config, options)
	} else {
		options.NewCache = heldCaches(options.NewCache)
		m, err = attach.Manager(own(), config, options, manager.New)
	}
	e.Restartable(restart)
	return m, err
}

// heldCaches wraps new caches so that the harness's own engine can hold them. An injected engine wraps every cache itself.
func heldCaches(create cache.NewCacheFunc) cache.NewCacheFunc {
	if create == nil {
		create = cache.New
	}
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		return cached.New(own(), config, options, create)
	}
}
