package harness

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/unflake/unflake/internal/controlplane"
)

// patience is how long the control plane and managers get to start and stop.
const patience = 2 * time.Minute

// Options configures a control plane. The zero value gives one with the built-in kinds.
type Options struct {
	// CRDs and Webhooks are files or folders of manifests.
	CRDs, Webhooks []string
	// AddToScheme adds the suite's own types to the built-in ones.
	AddToScheme func(*runtime.Scheme) error
	// Install may change the environment before it starts, such as to add an operator's
	// CRDs, webhooks and types.
	Install func(*envtest.Environment) error
	// Setup, if set, starts a manager that lives as long as the control plane.
	Setup Setup
}

// Env is a running control plane.
type Env struct {
	// Config has administrator rights.
	Config *rest.Config
	// Client has no cache.
	Client client.WithWatch

	webhooks envtest.WebhookInstallOptions
	created  created
}

// Start starts etcd and kube-apiserver, which stop when t ends. It uses the binaries in
// KUBEBUILDER_ASSETS, the project's bin/k8s or setup-envtest's store, and else builds them
// once into the user cache. It never uses an existing cluster.
func Start(t T, options Options) *Env {
	t.Helper()
	environment, err := options.environment()
	if err == nil {
		err = findBinaries(environment)
	}
	if err != nil {
		t.Fatalf("preparing the control plane: %v", err)
	}
	showLogs(t)
	config, err := environment.Start()
	t.Cleanup(func() {
		// A failed start may leave a process to stop, but only the start error is worth reporting.
		if stopErr := environment.Stop(); stopErr != nil && err == nil {
			t.Errorf("stopping the control plane: %v", stopErr)
		}
	})
	if err != nil {
		t.Fatalf("starting the control plane: %v", err)
	}
	return newEnv(t, config, environment, options.Setup)
}

// Adopt is [Start] for a control plane that the suite has started itself, and stops itself. It leaves config as it is.
// Of the options, it takes AddToScheme, Setup, and the types that Install adds; the suite installs its own manifests.
// For a manager to serve webhooks, set the environment's WebhookInstallOptions to the suite's in Install.
func Adopt(t T, config *rest.Config, options Options) *Env {
	t.Helper()
	if len(options.CRDs)+len(options.Webhooks) > 0 {
		t.Fatalf("Adopt installs nothing, so it takes no CRDs or Webhooks; give them to the suite's own envtest")
	}
	environment, err := options.environment()
	if err != nil {
		t.Fatalf("adopting the control plane: %v", err)
	}
	showLogs(t)
	return newEnv(t, rest.CopyConfig(config), environment, options.Setup)
}

func newEnv(t T, config *rest.Config, environment *envtest.Environment, setup Setup) *Env {
	t.Helper()
	underEngine(config)
	e := &Env{Config: config, webhooks: environment.WebhookInstallOptions}
	e.created.namespaces = map[string]*contents{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return creationRecorder{&e.created, next} })
	var err error
	if e.Client, err = client.NewWithWatch(config, client.Options{Scheme: environment.Scheme}); err != nil {
		t.Fatalf("making a client: %v", err)
	}
	if setup != nil {
		e.Manager(t, setup)
	}
	return e
}

func (o Options) environment() (*envtest.Environment, error) {
	e := &envtest.Environment{
		Scheme: runtime.NewScheme(), CRDDirectoryPaths: o.CRDs, ErrorIfCRDPathMissing: true,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: o.Webhooks, LocalServingHost: "127.0.0.1"},
		ControlPlaneStartTimeout: patience, ControlPlaneStopTimeout: patience,
		CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: patience},
	}
	if err := clientgoscheme.AddToScheme(e.Scheme); err != nil {
		return nil, err
	}
	if o.AddToScheme != nil {
		if err := o.AddToScheme(e.Scheme); err != nil {
			return nil, fmt.Errorf("in AddToScheme: %w", err)
		}
	}
	if o.Install != nil {
		if err := o.Install(e); err != nil {
			return nil, fmt.Errorf("in Install: %w", err)
		}
	}
	e.UseExistingCluster = ptr.To(false)
	return e, nil
}

func findBinaries(e *envtest.Environment) error {
	if e.BinaryAssetsDirectory != "" {
		return nil
	}
	assets, err := controlplane.Ensure(context.Background(), ".", os.Stderr)
	e.BinaryAssetsDirectory = assets.Dir
	return err
}
