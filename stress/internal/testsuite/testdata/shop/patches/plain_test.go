package patches

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestInPlainGo(t *testing.T) {
	service := &corev1.Service{}
	if err := k8s.Create(ctx, service); err != nil {
		t.Fatal(err)
	}
	if err := k8s.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		t.Fatal(err)
	}
	if service.Spec.ClusterIP == "" {
		t.Errorf("%s has no address", service.Name)
	}
	service.Spec.Type = corev1.ServiceTypeNodePort
	if err := k8s.Update(ctx, service); err != nil {
		t.Fatal(err)
	}
	if err := k8s.Delete(ctx, service); err != nil {
		t.Fatal(err)
	}
}
