package harness_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/unflake/unflake/harness"
)

// noTests stands for the *testing.M of a TestMain.
type noTests struct{}

func (noTests) Run() int { return 0 }

// approver is a controller that approves the ConfigMaps of a namespace.
func approver(namespace string) harness.Setup {
	return func(_ context.Context, mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).Named("approver").For(&corev1.ConfigMap{}).Complete(
			reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				if req.Namespace != namespace {
					return ctrl.Result{}, nil
				}
				cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: req.Name}}
				return ctrl.Result{}, mgr.GetClient().Patch(ctx, cm, client.RawPatch("application/merge-patch+json", []byte(`{"data":{"approved":"yes"}}`)))
			}))
	}
}

// In a test, t is the *testing.T or GinkgoT().
func Example() {
	code := harness.Main(noTests{}, func(t harness.T) {
		env := harness.Start(t, harness.Options{})
		ns := env.Namespace(t)
		env.Manager(t, approver(ns))

		approvedBy := make(chan string, 1)
		env.Never(t, ns, "an approval is taken back", func(c harness.Change) bool {
			if c.Old == nil || c.New == nil {
				return false
			}
			approvedBy <- c.By
			return c.New.(*corev1.ConfigMap).Data["approved"] != "yes"
		}, &corev1.ConfigMap{})

		if err := env.Client.Create(context.Background(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "order"}}); err != nil {
			t.Fatalf("%v", err)
		}
		fmt.Println("approved by", <-approvedBy)
		env.Quiet(t)
	})
	fmt.Println("exit code", code)
	// Output:
	// approved by approver
	// exit code 0
}

// These stand in for a real test's t and m.
var (
	t *testing.T
	m *testing.M
)

func ExampleStart() {
	env := harness.Start(t, harness.Options{CRDs: []string{"../config/crd"}})
	ns := env.Namespace(t)
	env.Manager(t, approver(ns))
}

func ExampleMain() {
	os.Exit(harness.Main(m, func(t harness.T) {
		harness.Start(t, harness.Options{Setup: approver("default")})
	}))
}

func ExamplePin() {
	harness.Pin(t, "testdata/approver-starts-late.yaml")
	harness.Start(t, harness.Options{Setup: approver("default")})
}

// cfg is what the suite's own envtest.Environment returned from Start.
var cfg *rest.Config

func ExampleInstrument() {
	newManager := harness.Instrument(cfg)
	mgr, err := newManager(cfg, ctrl.Options{})
	if err != nil {
		t.Fatalf("making the manager: %v", err)
	}
	harness.Pin(t, "testdata/approver-is-starved.yaml")
	go func() { _ = mgr.Start(context.Background()) }()
}

func ExampleAdopt() {
	env := harness.Adopt(t, cfg, harness.Options{})
	env.Manager(t, approver(env.Namespace(t)))
}
