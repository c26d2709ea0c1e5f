package metal3

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	bootTime = 100 * time.Millisecond
	// missingAfter is how long a running host may be without a Node.
	missingAfter = time.Second
)

// Controllers is health, power and the remediator.
type Controllers struct {
	// Fixed makes the remediator remember that it has fenced a host.
	Fixed bool

	client client.Client
	live   client.Reader
}

// step is one controller's look at a host and its Node, which is nil if there is none.
type step func(context.Context, *Host, *Node) (time.Duration, error)

// Setup adds the controllers to a manager.
func (c Controllers) Setup(_ context.Context, mgr ctrl.Manager) (err error) {
	c.client, c.live = mgr.GetClient(), mgr.GetAPIReader()
	remediate := c.remediateDraft
	if c.Fixed {
		remediate = c.remediate
	}
	for name, s := range map[string]step{"health": c.health(timers{}), "power": c.power(timers{}), "remediator": remediate} {
		err = errors.Join(err, ctrl.NewControllerManagedBy(mgr).Named(name).For(&Host{}).Watches(&Node{}, &handler.EnqueueRequestForObject{}).Complete(c.reconciler(s)))
	}
	return err
}

// reconciler reads the host first: a write to it then fails if it has changed since the Node was read.
func (c Controllers) reconciler(s step) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		host, node := &Host{}, &Node{}
		if err := c.live.Get(ctx, req.NamespacedName, host); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		if err := c.live.Get(ctx, req.NamespacedName, node); client.IgnoreNotFound(err) != nil {
			return ctrl.Result{}, err
		} else if err != nil {
			node = nil
		}
		wait, err := s(ctx, host, node)
		return ctrl.Result{RequeueAfter: wait}, err
	}
}

// timers is since when a controller has seen each host in some state.
type timers map[client.ObjectKey]time.Time

// left returns how much of d is left, and starts anew once the state has ended.
func (t timers) left(host *Host, inState bool, d time.Duration) time.Duration {
	key := client.ObjectKeyFromObject(host)
	if !inState {
		delete(t, key)
		return 0
	}
	if t[key].IsZero() {
		t[key] = time.Now()
	}
	return max(0, d-time.Since(t[key]))
}

func (c Controllers) health(missing timers) step {
	return func(ctx context.Context, host *Host, node *Node) (time.Duration, error) {
		wait := missing.left(host, node == nil && !host.Unhealthy, missingAfter)
		if host.Unhealthy || wait > 0 || node != nil && node.Ready {
			return wait, nil
		}
		host.Unhealthy = true
		return 0, c.client.Update(ctx, host)
	}
}

func (c Controllers) power(booting timers) step {
	return func(ctx context.Context, host *Host, node *Node) (time.Duration, error) {
		boots := host.PoweredOn && node == nil
		wait := booting.left(host, boots, bootTime)
		switch {
		case host.PoweredOn == host.OffRequested:
			host.PoweredOn = !host.OffRequested
			return 0, c.client.Update(ctx, host)
		case boots && wait == 0:
			return 0, c.client.Create(ctx, &Node{ObjectMeta: metav1.ObjectMeta{Namespace: host.Namespace, Name: host.Name}, Ready: true})
		}
		return wait, nil
	}
}

// remediateDraft has no memory: it calls the host healthy before it is back.
func (c Controllers) remediateDraft(ctx context.Context, host *Host, node *Node) (time.Duration, error) {
	switch {
	case host.Unhealthy && !host.OffRequested:
		host.OffRequested = true
	case !host.OffRequested || host.PoweredOn:
		return 0, nil
	case node != nil:
		return 0, client.IgnoreNotFound(c.client.Delete(ctx, node))
	default:
		host.Unhealthy, host.OffRequested = false, false
	}
	return 0, c.client.Update(ctx, host)
}

func (c Controllers) remediate(ctx context.Context, host *Host, node *Node) (time.Duration, error) {
	switch {
	case !host.Unhealthy:
		return 0, nil
	case host.Fenced && host.OffRequested:
		host.OffRequested = false
	case host.Fenced && node != nil:
		host.Unhealthy, host.Fenced = false, false
	case host.Fenced:
		return 0, nil
	case !host.OffRequested:
		host.OffRequested = true
	case host.PoweredOn:
		return 0, nil
	case node != nil:
		// No event need follow: a broken watch may have missed the Node's whole life.
		return time.Millisecond, client.IgnoreNotFound(c.client.Delete(ctx, node))
	default:
		host.Fenced = true
	}
	return 0, c.client.Update(ctx, host)
}
