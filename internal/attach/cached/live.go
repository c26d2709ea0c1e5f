package cached

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An experiment may send a cached read to the API server, to show whether its staleness fails the spec. The cache is read
// too, since its first read of a kind starts that informer, and a later start would make other reads fresh as well.

func (c *heldCache) getLive(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	_ = c.Cache.Get(ctx, key, obj.DeepCopyObject().(client.Object), opts...)
	reader, err := client.New(c.config, client.Options{Scheme: c.scheme, Mapper: c.mapper})
	if err != nil {
		return err
	}
	return reader.Get(c.engine.Unseen(ctx), key, obj, opts...)
}

// IndexField keeps the index's function, since the API server does not know the field.
func (c *heldCache) IndexField(ctx context.Context, obj client.Object, field string, extract client.IndexerFunc) error {
	_, _, kind := c.names(obj)
	c.indexes.Store([2]string{kind, field}, extract)
	return c.Cache.IndexField(ctx, obj, field, extract)
}

func (c *heldCache) listLive(ctx context.Context, kind string, list client.ObjectList, opts ...client.ListOption) error {
	_ = c.Cache.List(ctx, list.DeepCopyObject().(client.ObjectList), opts...)
	reader, err := client.New(c.config, client.Options{Scheme: c.scheme, Mapper: c.mapper})
	if err != nil {
		return err
	}
	options := (&client.ListOptions{}).ApplyOptions(opts)
	selector := options.FieldSelector
	options.FieldSelector = nil
	if err := reader.List(c.engine.Unseen(ctx), list, options); err != nil || selector == nil {
		return err
	}
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	for _, want := range selector.Requirements() {
		extract, indexed := c.indexes.Load([2]string{kind, want.Field})
		items = slices.DeleteFunc(items, func(item runtime.Object) bool {
			return !indexed || !slices.Contains(extract.(client.IndexerFunc)(item.(client.Object)), want.Value)
		})
	}
	return meta.SetList(list, items)
}
