package cached

import (
	"context"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Engine is the engine in standard types.
type Engine interface {
	Handler(ctx context.Context, address, group, resource, kind string) func(verb, namespace, name, version string, listed bool)
	CacheRead(ctx context.Context, address, verb, group, resource, kind, namespace, name string) (done func(version string), live bool)
	Unseen(ctx context.Context) context.Context
}

// New makes a cache with create, so that the engine sees its reads and event handlers.
func New(e Engine, config *rest.Config, options cache.Options, create cache.NewCacheFunc) (cache.Cache, error) {
	c, err := create(config, options)
	// A cache of the suite's own type is left alone, since the suite may assert that type.
	if err != nil || !strings.HasSuffix(reflect.Indirect(reflect.ValueOf(c)).Type().PkgPath(), "controller-runtime/pkg/cache") {
		return c, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	held := &heldCache{Cache: c, engine: e, config: config, address: server.Host, scheme: options.Scheme, mapper: options.Mapper}
	if held.scheme == nil {
		held.scheme = scheme.Scheme
	}
	if held.mapper != nil {
		return held, nil
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	held.mapper, err = apiutil.NewDynamicRESTMapper(config, httpClient)
	return held, err
}

type heldCache struct {
	cache.Cache
	engine Engine
	config *rest.Config
	// indexes has the function of each index, by its kind and field.
	indexes sync.Map
	address string
	scheme  *runtime.Scheme
	mapper  meta.RESTMapper
}

// names returns empty names where the cache itself is about to return the error.
func (c *heldCache) names(obj runtime.Object) (group, resource, kind string) {
	gvk, err := apiutil.GVKForObject(obj, c.scheme)
	if err != nil {
		return "", "", ""
	}
	if meta.IsListType(obj) {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	mapping, err := c.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return "", "", ""
	}
	return gvk.Group, mapping.Resource.Resource, gvk.Kind
}

func (c *heldCache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	group, resource, kind := c.names(obj)
	read, live := c.engine.CacheRead(ctx, c.address, "get", group, resource, kind, key.Namespace, key.Name)
	get := c.Cache.Get
	if live {
		get = c.getLive
	}
	if err := get(ctx, key, obj, opts...); err != nil {
		read("")
		return err
	}
	read(obj.GetResourceVersion())
	return nil
}

func (c *heldCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	group, resource, kind := c.names(list)
	read, live := c.engine.CacheRead(ctx, c.address, "list", group, resource, kind, "", "")
	defer read("")
	if live {
		return c.listLive(ctx, kind, list, opts...)
	}
	return c.Cache.List(ctx, list, opts...)
}

func (c *heldCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, obj, opts...)
	if err != nil {
		return informer, err
	}
	group, resource, kind := c.names(obj)
	return Hold(ctx, c.engine, informer, c.address, group, resource, kind), nil
}
