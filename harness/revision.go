package harness

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// revisionReader reads the cluster as it was at one revision of etcd.
type revisionReader struct {
	client  client.Client
	version string
}

func (r revisionReader) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	eng, _ := currentEngine()
	exact := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: r.version, ResourceVersionMatch: metav1.ResourceVersionMatchExact}}
	return r.client.List(eng.Unseen(ctx), list, append(slices.Clip(opts), exact)...)
}

// Get uses a list request, since only a list can ask for an exact revision.
func (r revisionReader) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	gvk, err := r.client.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(gvk)
	if err := r.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name}); err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: strings.ToLower(gvk.Kind)}, key.Name)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(list.Items[0].Object, obj)
}
