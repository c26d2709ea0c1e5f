package gardener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Variant is a version of the scaler.
type Variant int

// The variants.
const (
	// Defective marks a machine that is still there, and lowers the count.
	Defective Variant = iota
	// Partial does not if the machine has Failed.
	Partial
	// Fixed only files a request, and leaves the count to the pool.
	Fixed
)

const bootTime = 50 * time.Millisecond

// Controllers is the lifecycle, the pool and the scaler.
type Controllers struct {
	Variant Variant
	// FailAfter is when a pool's first machine fails. ScaleAfter is when the scaler gives
	// up on a machine that is not Running.
	FailAfter, ScaleAfter time.Duration

	client client.Client
	live   client.Reader
}

// Setup adds the controllers to a manager.
func (c Controllers) Setup(_ context.Context, mgr ctrl.Manager) error {
	c.client, c.live = mgr.GetClient(), mgr.GetAPIReader()
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).Named("lifecycle").For(&Machine{}).Complete(reconcile.AsReconciler(c.client, lifecycle{c})),
		ctrl.NewControllerManagedBy(mgr).Named("pool").For(&Pool{}).Owns(&Machine{}).Complete(pool{c}),
		ctrl.NewControllerManagedBy(mgr).Named("scaler").For(&Machine{}).Complete(reconcile.AsReconciler(c.client, scaler{c})),
	)
}

type lifecycle struct{ Controllers }

func (c lifecycle) Reconcile(ctx context.Context, m *Machine) (ctrl.Result, error) {
	after, phase := bootTime, Running
	if m.Serial == 1 {
		after, phase = c.FailAfter, Failed
	}
	if m.Phase != "" {
		return ctrl.Result{}, nil
	}
	if wait := after - time.Since(m.Born.Time); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	m.Phase = phase
	return ctrl.Result{}, client.IgnoreNotFound(c.client.Update(ctx, m))
}

type scaler struct{ Controllers }

func (c scaler) Reconcile(ctx context.Context, m *Machine) (ctrl.Result, error) {
	// Only the first machine is slow; the others boot well within the scaler's patience.
	if m.Serial > 1 || m.Marked || c.Variant == Partial && m.Phase == Failed {
		return ctrl.Result{}, nil
	}
	if wait := c.ScaleAfter - time.Since(m.Born.Time); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	p := &Pool{}
	if err := c.live.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: metav1.GetControllerOf(m).Name}, p); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if c.Variant == Fixed {
		if slices.Contains(p.Removals, m.Name) {
			return ctrl.Result{}, nil
		}
		p.Removals = append(p.Removals, m.Name)
		return ctrl.Result{}, c.client.Update(ctx, p)
	}
	m.Marked = true
	if err := c.client.Update(ctx, m); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	lowered := p.DeepCopy()
	lowered.Replicas--
	return ctrl.Result{}, c.client.Patch(ctx, lowered, client.MergeFrom(p))
}

// pool reads from the API server, so that its own writes are never news to it.
type pool struct{ Controllers }

func (c pool) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	p, all := &Pool{}, &MachineList{}
	if err := errors.Join(c.live.Get(ctx, req.NamespacedName, p), c.live.List(ctx, all, client.InNamespace(req.Namespace))); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	var active []Machine
	serial := 0
	for _, m := range all.Items {
		serial = max(serial, m.Serial)
		if m.Phase != Failed && !slices.Contains(p.Granted, m.Name) {
			active = append(active, m)
		}
	}
	for _, m := range active {
		if slices.Contains(p.Removals, m.Name) {
			p.Replicas, p.Granted = p.Replicas-1, append(p.Granted, m.Name)
			return ctrl.Result{}, c.client.Update(ctx, p)
		}
	}
	// A replacement comes before the delete, which takes the last serial with it.
	if len(active) < p.Replicas {
		m := &Machine{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: fmt.Sprintf("machine-%d", serial+1)}, Serial: serial + 1, Born: metav1.NowMicro()}
		if err := controllerutil.SetControllerReference(p, m, c.client.Scheme()); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, c.client.Create(ctx, m)
	}
	slices.SortFunc(active, func(a, b Machine) int { return cmp.Or(rank(a)-rank(b), a.Serial-b.Serial) })
	kept := active[:max(0, p.Replicas)]
	for _, m := range all.Items {
		if !slices.ContainsFunc(kept, func(k Machine) bool { return k.Name == m.Name }) {
			return ctrl.Result{}, client.IgnoreNotFound(c.client.Delete(ctx, &m))
		}
	}
	return ctrl.Result{}, nil
}

// rank puts marked machines last, among those to remove.
func rank(m Machine) int {
	if m.Marked {
		return 1
	}
	return 0
}
