package attach

import (
	"context"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// watchCache shows a cache's reads and event handlers to the engine. A cache of
// the suite's own type is left alone, since the suite may assert that type.
func watchCache(e Engine, c cache.Cache, options cache.Options) cache.Cache {
	if !strings.HasSuffix(reflect.Indirect(reflect.ValueOf(c)).Type().PkgPath(), "controller-runtime/pkg/cache") {
		return c
	}
	return &heldCache{Cache: c, engine: e, scheme: options.Scheme, mapper: options.Mapper}
}

type heldCache struct {
	cache.Cache
	engine Engine
	scheme *runtime.Scheme
	mapper meta.RESTMapper
}

// names returns empty names where the cache itself is about to return the error.
func (c *heldCache) names(obj runtime.Object) (resource, kind string) {
	gvk, err := apiutil.GVKForObject(obj, c.scheme)
	if err != nil {
		return "", ""
	}
	if meta.IsListType(obj) {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	mapping, err := c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return "", ""
	}
	return mapping.Resource.Resource, gvk.Kind
}

func (c *heldCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	resource, kind := c.names(obj)
	read := c.engine.CacheRead(ctx, "get", resource, kind, key.Namespace, key.Name)
	if err := c.Cache.Get(ctx, key, obj, opts...); err != nil {
		read("")
		return err
	}
	read(obj.GetResourceVersion())
	return nil
}

func (c *heldCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	resource, kind := c.names(list)
	defer c.engine.CacheRead(ctx, "list", resource, kind, "", "")("")
	return c.Cache.List(ctx, list, opts...)
}

func (c *heldCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, obj, opts...)
	if err != nil {
		return informer, err
	}
	resource, kind := c.names(obj)
	if gate := c.engine.Handler(ctx, resource, kind); gate != nil {
		return &heldInformer{Informer: informer, gate: gate}, nil
	}
	return informer, nil
}
