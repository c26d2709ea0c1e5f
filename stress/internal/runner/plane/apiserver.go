package plane

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/network"
)

// cachePoll is roughly how long a change takes to get from etcd to the API server's watch cache.
const cachePoll = 5 * time.Millisecond

// apiServer is a client that checks whether an API server has caught up with a reset.
type apiServer struct {
	client *discovery.DiscoveryClient
	// served has the API paths of each kind's versions, as of the baseline.
	served    map[storedKind][]string
	groups    []string
	converted []string
}

// newAPIServer returns once discovery lists the resources, and the watch caches of the CRDs are ready. The first list of
// a CRD can take a second, a delay that trials on a reused control plane would not see.
func newAPIServer(ctx context.Context, started model.Started, in network.Network, resources []string) (*apiServer, error) {
	client, err := discovery.NewDiscoveryClientForConfig(&rest.Config{
		Host: started.Host, Dial: in.Dial, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: started.CA, CertData: started.Cert, KeyData: started.Key},
	})
	if err != nil {
		return nil, err
	}
	a := &apiServer{client: client, converted: started.Converted}
	if resources != nil {
		if err := a.awaitDiscovery(ctx, resources); err != nil {
			return nil, err
		}
	}
	if a.served, a.groups, err = a.discover(); err != nil {
		return nil, err
	}
	var caches errgroup.Group
	for _, resource := range started.Stored {
		caches.Go(func() error { return a.awaitCache(ctx, resource, 0) })
	}
	return a, caches.Wait()
}

func (a *apiServer) version() (string, error) {
	info, err := a.client.ServerVersion()
	if err != nil {
		return "", err
	}
	return info.GitVersion, nil
}

// discover returns the list paths of each watchable kind, and a sorted list of all such resources.
func (a *apiServer) discover() (served map[storedKind][]string, all []string, err error) {
	_, lists, err := a.client.ServerGroupsAndResources()
	served = map[storedKind][]string{}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // the API server's value is well formed
		root := "/apis"
		if version.Group == "" {
			root = "/api"
		}
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "watch") {
				kind := storedKind{Group: version.Group, Kind: resource.Kind}
				served[kind] = append(served[kind], path.Join(root, list.GroupVersion, resource.Name))
				all = append(all, path.Join(list.GroupVersion, resource.Name))
			}
		}
	}
	slices.Sort(all)
	return served, all, err
}

// awaitCaches waits until the watch cache of every version of each kind has reached that kind's revision.
func (a *apiServer) awaitCaches(ctx context.Context, revisions map[storedKind]int64) error {
	redefined := false
	for kind, revision := range revisions {
		redefined = redefined || kind.definesAPI()
		for _, resource := range a.served[kind] {
			if err := a.awaitCache(ctx, resource, revision); err != nil {
				return err
			}
		}
	}
	if !redefined {
		return nil
	}
	return a.awaitDiscovery(ctx, a.groups)
}

func (a *apiServer) awaitDiscovery(ctx context.Context, resources []string) error {
	return wait.PollUntilContextCancel(ctx, cachePoll, true, func(context.Context) (bool, error) {
		_, listed, err := a.discover()
		return err == nil && slices.Equal(listed, resources), nil
	})
}

// awaitConverted waits for the watch caches of converted CRD versions, which restart whenever a conversion fails.
func (a *apiServer) awaitConverted(ctx context.Context) error {
	for _, resource := range a.converted {
		if err := a.awaitCache(ctx, resource, 0); err != nil {
			return err
		}
	}
	return nil
}

func (a *apiServer) awaitCache(ctx context.Context, resource string, revision int64) error {
	err := wait.PollUntilContextCancel(ctx, cachePoll, true, func(ctx context.Context) (bool, error) {
		// resourceVersion=0 is served from the watch cache. The selector matches nothing, so no objects are sent.
		data, err := a.client.RESTClient().Get().AbsPath(resource).Param("resourceVersion", "0").
			Param("fieldSelector", "metadata.name=").MaxRetries(0).DoRaw(ctx)
		var list metav1.List
		if err != nil || json.Unmarshal(data, &list) != nil {
			return false, nil
		}
		cached, _ := strconv.ParseInt(list.ResourceVersion, 10, 64)
		return cached >= revision, nil
	})
	if err != nil {
		return fmt.Errorf("the API server's cache of %s did not catch up", resource)
	}
	return nil
}
