package attach

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Engine is the engine in standard types.
type Engine interface {
	NewManager(base context.Context) context.Context
	RunManager(base, ctx context.Context, start func(context.Context) error) error
	Transport(base context.Context, next http.RoundTripper) http.RoundTripper
	Runnable(base context.Context, name string, controller bool) func(context.Context) context.Context
	Reconcile(ctx context.Context, namespace, name string, priorityQueue bool, enqueue func()) (context.Context, func(time.Duration, bool))
	Delayed(ctx context.Context, namespace, name string, delay time.Duration)
}

// Manager makes a manager with create, so that it runs under the engine.
func Manager(e Engine, config *rest.Config, options manager.Options, create func(*rest.Config, manager.Options) (manager.Manager, error)) (manager.Manager, error) {
	if config == nil {
		return create(config, options)
	}
	base := context.Background()
	if options.BaseContext != nil {
		base = options.BaseContext()
	}
	base = e.NewManager(base)
	options.BaseContext = func() context.Context { return base }

	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return e.Transport(base, next) })

	m, err := create(config, options)
	if err != nil {
		return nil, err
	}
	return &heldManager{Manager: m, engine: e, base: base}, nil
}

type heldManager struct {
	manager.Manager
	engine Engine
	base   context.Context
}

func (m *heldManager) Add(r manager.Runnable) error {
	return m.Manager.Add(holdRunnable(m.base, m.engine, r))
}

func (m *heldManager) Start(ctx context.Context) error {
	return m.engine.RunManager(m.base, ctx, m.Manager.Start)
}
