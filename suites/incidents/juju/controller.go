package juju

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Deployer puts a bundle's units on machines.
type Deployer struct {
	// Fixed gives a unit without a placement a new machine, and not any that is empty.
	Fixed bool

	client client.Client
}

// Setup adds the deployer to a manager.
func (d Deployer) Setup(_ context.Context, mgr ctrl.Manager) error {
	d.client = mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).Named("deployer").For(&Bundle{}).Complete(reconcile.AsReconciler(d.client, d))
}

// Reconcile deploys a bundle.
func (d Deployer) Reconcile(ctx context.Context, b *Bundle) (ctrl.Result, error) {
	if b.Deployed {
		return ctrl.Result{}, nil
	}
	machines, units := slices.Clone(b.Machines), map[string][]string{}
	for _, app := range b.Applications {
		for n := range app.Units {
			machine := fmt.Sprint(len(machines))
			if empty := slices.IndexFunc(machines, func(m string) bool { return len(units[m]) == 0 }); n < len(app.To) {
				machine = app.To[n]
			} else if empty >= 0 && !d.Fixed {
				machine = machines[empty]
			} else {
				machines = append(machines, machine)
			}
			units[machine] = append(units[machine], fmt.Sprintf("%s/%d", app.Name, n))
		}
	}
	for _, name := range machines {
		m := &Machine{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: name}, Units: units[name]}
		if err := d.client.Create(ctx, m); client.IgnoreAlreadyExists(err) != nil {
			return ctrl.Result{}, err
		}
	}
	b.Deployed = true
	return ctrl.Result{}, d.client.Update(ctx, b)
}
