package harness

import (
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// created records which resource types were created in each namespace, so that emptying a namespace takes a few calls
// instead of one for every kind.
type created struct {
	mu         sync.Mutex
	namespaces map[string]*contents
}

// contents is what it takes to empty a namespace.
type contents struct {
	test      string
	resources sets.Set[schema.GroupVersionResource]
	// managers lists the managers that were running until the test's clean-up stopped them, before it removed the namespace.
	managers []*Manager
}

func (c *created) begin(namespace, test string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.namespaces[namespace] = &contents{test: test, resources: sets.New[schema.GroupVersionResource]()}
}

// outlived records that the test's remaining namespaces outlive m, so that their removal can restart it.
func (c *created) outlived(m *Manager, test string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ns := range c.namespaces {
		if ns.test == test {
			ns.managers = append(ns.managers, m)
		}
	}
}

func (c *created) end(namespace string) *contents {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.namespaces, namespace)
	return c.namespaces[namespace]
}

type creationRecorder struct {
	*created
	next http.RoundTripper
}

func (r creationRecorder) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r creationRecorder) RoundTrip(req *http.Request) (*http.Response, error) {
	// Server-side apply creates with a patch.
	if api, rest, ok := strings.Cut(req.URL.Path, "/namespaces/"); ok && (req.Method == http.MethodPost || req.Method == http.MethodPatch) {
		version, err := schema.ParseGroupVersion(strings.TrimPrefix(strings.TrimPrefix(api, "/apis/"), "/api/"))
		parts := strings.Split(rest, "/")
		r.mu.Lock()
		if own := r.namespaces[parts[0]]; own != nil && err == nil && len(parts) > 1 {
			own.resources.Insert(version.WithResource(parts[1]))
		}
		r.mu.Unlock()
	}
	return r.next.RoundTrip(req)
}
