package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var env *Env

func TestMain(m *testing.M) { os.Exit(Main(m, func(t T) { env = Start(t, Options{}) })) }

// spy is a T that records failures without failing the real test.
type spy struct {
	suiteT
	mu   sync.Mutex
	said strings.Builder
}

func (s *spy) Logf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(&s.said, format+"\n", args...)
}

func (s *spy) Errorf(format string, args ...any) {
	s.failed.Store(true)
	s.Logf(format, args...)
}

func (s *spy) Fatalf(format string, args ...any) { s.Errorf(format, args...) }

func failsWith(t *testing.T, spec func(T), texts ...string) {
	t.Helper()
	s := &spy{}
	spec(s)
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	for _, text := range texts {
		if !s.Failed() || !strings.Contains(s.said.String(), text) {
			t.Errorf("want a failure that says %q, got:\n%s", text, &s.said)
		}
	}
}

// stamper sets a key on the ConfigMaps of a namespace to each of the values in turn.
func stamper(ns string, values ...string) Setup {
	return func(_ context.Context, mgr manager.Manager) error {
		c := mgr.GetClient()
		return ctrl.NewControllerManagedBy(mgr).Named("stamper").For(&corev1.ConfigMap{}).Complete(reconcile.AsReconciler(c, stamp{c, ns, values}))
	}
}

type stamp struct {
	client.Client
	ns     string
	values []string
}

func (s stamp) Reconcile(ctx context.Context, cm *corev1.ConfigMap) (ctrl.Result, error) {
	next := slices.Index(s.values, cm.Data["stamp"]) + 1
	if cm.Namespace != s.ns || next == len(s.values) {
		return ctrl.Result{}, nil
	}
	ctrl.LoggerFrom(ctx).Info("stamping")
	cm.Data = map[string]string{"stamp": s.values[next]}
	return ctrl.Result{}, s.Update(ctx, cm)
}

// create returns a function that waits for the ConfigMap to be stamped "done".
func create(t *testing.T, ns string) (await func()) {
	g, cm := gomega.NewWithT(t), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, GenerateName: "cm-"}}
	g.Expect(env.Client.Create(t.Context(), cm)).To(gomega.Succeed())
	return func() {
		g.Eventually(func() (map[string]string, error) {
			err := env.Client.Get(t.Context(), client.ObjectKeyFromObject(cm), cm)
			return cm.Data, err
		}, time.Minute).Should(gomega.HaveKeyWithValue("stamp", "done"))
	}
}

func TestManagersSideBySideRestartAndLeakNothing(t *testing.T) {
	a, b := env.Namespace(t), env.Namespace(t)
	first := env.Manager(t, stamper(a, "done"))
	env.Manager(t, stamper(b, "done"))
	create(t, a)()
	first.Stop(t)
	await := create(t, a)
	create(t, b)()
	first.Restart(t)
	await()
}

// guard takes its own finalizer off the ConfigMaps that are being deleted.
func guard(_ context.Context, mgr manager.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("guard").For(&corev1.ConfigMap{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		cm := &corev1.ConfigMap{}
		if err := mgr.GetClient().Get(ctx, req.NamespacedName, cm); err != nil || cm.DeletionTimestamp == nil || !controllerutil.RemoveFinalizer(cm, "example.com/guard") {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{}, mgr.GetClient().Update(ctx, cm)
	}))
}

func TestANamespaceIsEmptiedInEitherOrder(t *testing.T) {
	for _, managerFirst := range []bool{true, false} {
		g, s := gomega.NewWithT(t), &spy{}
		if managerFirst {
			env.Manager(s, guard)
		}
		ns := env.Namespace(s)
		if !managerFirst {
			env.Manager(s, guard)
		}
		for _, name := range []string{"guard", "nobody"} {
			g.Expect(env.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: name, Finalizers: []string{"example.com/" + name}}})).To(gomega.Succeed())
		}
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		var left corev1.ConfigMapList
		g.Expect(env.Client.List(t.Context(), &left, client.InNamespace(ns))).To(gomega.Succeed())
		g.Expect(left.Items).To(gomega.ConsistOf(gomega.HaveField("Name", "nobody")))
		g.Expect(s.said.String()).To(gomega.HaveSuffix(ns + ":\n  ConfigMap \"nobody\", with the finalizers [\"example.com/nobody\"]\n"))
		g.Expect(s.Failed()).To(gomega.BeFalse())
	}
}

// brief is a client whose watches time out after a second.
type brief struct {
	client.WithWatch
	opened chan struct{}
}

func (b brief) Watch(ctx context.Context, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
	b.opened <- struct{}{}
	opts[0].(*client.ListOptions).Raw.TimeoutSeconds = ptr.To[int64](1)
	return b.WithWatch.Watch(ctx, list, opts...)
}

func TestAnInvariantOutlivesItsWatch(t *testing.T) {
	g, ns := gomega.NewWithT(t), env.Namespace(t)
	c, seen := brief{env.Client, make(chan struct{}, 1000)}, make(chan string, 10)
	stop, err := watchKind(context.Background(), c, ns, &corev1.ConfigMap{}, func(o observed) { seen <- o.name })
	g.Expect(err).NotTo(gomega.HaveOccurred())
	for range 2 {
		g.Eventually(c.opened, time.Minute).Should(gomega.Receive())
		create(t, ns)
	}
	g.Expect(stop()).To(gomega.Succeed())
	g.Expect(seen).To(gomega.HaveLen(2))
}

func TestAStuckWorkQueueIsNoLeak(t *testing.T) {
	env.Manager(t, func(context.Context, manager.Manager) error {
		t.Cleanup(priorityqueue.New[string]("").ShutDown)
		return nil
	}).Stop(t)
}

func forgotten(stop chan struct{}) { <-stop }

func TestLeakAndLogsAreShown(t *testing.T) {
	stop := make(chan struct{})
	defer close(stop)
	failsWith(t, func(s T) {
		ns := env.Namespace(s)
		env.Manager(s, func(ctx context.Context, mgr manager.Manager) error {
			go forgotten(stop)
			return stamper(ns, "done")(ctx, mgr)
		})
		create(t, ns)()
	}, "harness.forgotten", "stamping")
}

func TestInvariantSeesAPassingStateAndItsAuthor(t *testing.T) {
	failsWith(t, func(s T) {
		ns := env.Namespace(s)
		env.Manager(s, stamper(ns, "wrong", "done"))
		env.Always(s, ns, "stamps are right", func(c Change) error {
			then := &corev1.ConfigMap{}
			if err := c.Reader.Get(context.Background(), client.ObjectKeyFromObject(c.New), then); err != nil || then.Data["stamp"] != "wrong" {
				return err
			}
			return errors.New("a wrong stamp by " + c.By)
		}, &corev1.ConfigMap{})
		create(t, ns)()
	}, "a wrong stamp by stamper", "created, by test", "data.stamp=wrong")
}

func TestQuietNamesALoop(t *testing.T) {
	failsWith(t, func(s T) {
		ns := env.Namespace(s)
		env.Manager(s, stamper(ns, "done", "again", "done"))
		create(t, ns)()
		env.quietWithin(s, 300*time.Millisecond)
	}, "stamper has reconciled spec-")
}

func pin(t *testing.T, spec T, hold string) {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	if err := os.WriteFile(path, []byte("{version: 2, holds: ["+hold+"]}"), 0o600); err != nil {
		t.Fatal(err)
	}
	Pin(spec, path)
}

func TestPinHolds(t *testing.T) {
	pin(t, t, "{kind: start, actor: stamper, for: 1s}")
	began, ns := time.Now(), env.Namespace(t)
	env.Manager(t, stamper(ns, "done"))
	if create(t, ns)(); time.Since(began) < time.Second {
		t.Error("the controller was not held")
	}
}

func TestPinStarvesUntilTheTestWaits(t *testing.T) {
	ns := env.Namespace(t)
	env.Manager(t, stamper(ns, "first", "done"))
	pin(t, t, "{actor: stamper, until: waiting, for: 10m}")
	await := create(t, ns)
	time.Sleep(time.Second)
	var all corev1.ConfigMapList
	if err := env.Client.List(t.Context(), &all, client.InNamespace(ns)); err != nil || len(all.Items[0].Data) > 0 {
		t.Errorf("after a sleep: got %v, %v", all.Items, err)
	}
	await()
}

func TestPinThatNeverFiresFails(t *testing.T) {
	failsWith(t, func(s T) { pin(t, s, "{kind: start, actor: renamed, for: 1s}") }, "guards nothing")
}

func TestControllersRecoverFromFaults(t *testing.T) {
	for _, fault := range []string{"conflict", "error", "lost-answer", "restart"} {
		t.Run(fault, func(t *testing.T) {
			pin(t, t, "{actor: stamper, fault: "+fault+"}")
			ns := env.Namespace(t)
			env.Manager(t, stamper(ns, "first", "done"))
			create(t, ns)()
		})
	}
}
