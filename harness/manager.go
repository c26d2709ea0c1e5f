package harness

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// Setup adds controllers and webhooks to a new manager. It runs again at each restart, including a restart for the
// clean-up of [Env.Namespace]. ctx ends when that manager stops.
type Setup func(ctx context.Context, mgr manager.Manager) error

// Manager is a manager that can be stopped and started afresh.
type Manager struct {
	env       *Env
	setup     Setup
	configure []func(*manager.Options)

	mu sync.Mutex
	// stop is nil while the manager is stopped.
	stop  func() error
	cache cache.Cache
	// crashErr is the error from a restart that an injected fault triggered.
	crashErr error
}

// Manager starts a manager, which stops when t ends. It returns once the manager's caches
// have synced and its webhooks answer; as in production, its controllers may start later.
// Of the managers that run at once, only one can serve webhooks.
func (e *Env) Manager(t T, setup Setup, configure ...func(*manager.Options)) *Manager {
	t.Helper()
	showLogs(t)
	m := &Manager{env: e, setup: setup, configure: configure}
	t.Cleanup(func() {
		t.Helper()
		if m.running() {
			e.created.outlived(m, nameOf(t))
		}
		m.Stop(t)
	})
	m.Restart(t)
	return m
}

// Cache returns the manager's cache, which is a new one after each restart.
func (m *Manager) Cache() cache.Cache {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cache
}

func (m *Manager) running() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stop != nil
}

// Stop stops the manager if it runs, and fails t if it leaves goroutines behind.
func (m *Manager) Stop(t T) {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	err := errors.Join(m.crashErr, m.halt())
	if m.crashErr = nil; err != nil {
		t.Errorf("%v", err)
	}
}

// Restart stops the manager if it runs, and starts a new one with empty caches.
func (m *Manager) Restart(t T) {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.restart(); err != nil {
		t.Fatalf("%v", err)
	}
}

// revive restarts a manager whose test has ended, so that it can remove finalizers.
func (m *Manager) revive() (stop func(), err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		_ = m.halt() // the first stop has already reported any problem
	}, m.restart()
}

func (m *Manager) crash() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stop != nil {
		m.crashErr = errors.Join(m.crashErr, m.restart())
	}
}

func (m *Manager) restart() error {
	if err := m.halt(); err != nil {
		return err
	}
	if err := m.start(); err != nil {
		return errors.Join(fmt.Errorf("starting the manager: %w", err), m.halt())
	}
	return nil
}

func (m *Manager) halt() error {
	stop := m.stop
	if m.stop = nil; stop == nil {
		return nil
	}
	return stop()
}

func (m *Manager) start() (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	hooks := m.env.webhooks
	server := &webhookServer{Server: webhook.NewServer(webhook.Options{
		Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir,
		TLSOpts: []func(*tls.Config){hangUpWith(ctx)},
	})}
	options := manager.Options{
		Scheme: m.env.Client.Scheme(), Logger: logger(), WebhookServer: server,
		Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: ptr.To(true)},
	}
	for _, configure := range m.configure {
		configure(&options)
	}

	var mgr manager.Manager
	var runErr error
	ended := make(chan struct{})
	checkLeaks := watchGoroutines(ctx, func(ctx context.Context) {
		if mgr, err = newHeldManager(m.env.Config, options, m.crash); err == nil {
			err = m.setup(ctx, mgr)
		}
		if err != nil {
			return
		}
		go func() {
			defer close(ended)
			defer cancel()
			runErr = mgr.Start(ctx)
		}()
	})
	if err != nil {
		cancel()
		return err
	}
	m.cache = mgr.GetCache()
	m.stop = func() error {
		cancel()
		if <-ended; runErr != nil {
			return fmt.Errorf("the manager ended with an error: %w", runErr)
		}
		return checkLeaks()
	}
	return wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		return mgr.GetCache().WaitForCacheSync(ctx) && (!server.used.Load() || server.StartedChecker()(nil) == nil), nil
	})
}
