package plane

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/unflake/unflake/stress/internal/runner/network"
)

// relay is a proxy between an API server and its etcd that can delay a resource's watch events.
// Reads and writes pass through immediately, as they do when a real watch is slow.
type relay struct {
	url    string
	server *http.Server

	mu      sync.Mutex
	changed *sync.Cond
	// lagging counts, by resource, the writes that the API server must not see yet.
	lagging map[string]int
}

func newRelay(etcdURL string, in network.Network) (*relay, error) {
	target, err := url.Parse(etcdURL)
	if err != nil {
		return nil, err
	}
	listener, err := in.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{url: "http://" + listener.Addr().String(), lagging: map[string]int{}}
	r.changed = sync.NewCond(&r.mu)
	var grpc http.Protocols
	grpc.SetUnencryptedHTTP2(true)
	// Discard errors, because streams break whenever a control plane stops.
	silent := log.New(io.Discard, "", 0)
	r.server = &http.Server{Protocols: &grpc, ErrorLog: silent, Handler: &httputil.ReverseProxy{
		Rewrite:   func(req *httputil.ProxyRequest) { req.SetURL(target) },
		Transport: &http.Transport{Protocols: &grpc, DialContext: in.Dial}, FlushInterval: -1, ErrorLog: silent,
		ModifyResponse: func(resp *http.Response) error {
			if resp.Request.URL.Path == "/etcdserverpb.Watch/Watch" {
				resp.Body = laggingWatch{resp.Body, r}
			}
			return nil
		},
	}}
	go func() { _ = r.server.Serve(listener) }() // Serve returns when the relay is closed
	return r, nil
}

func (r *relay) lag(resource string, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lagging[resource] += change
	r.changed.Broadcast()
}

func (r *relay) catchUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.lagging)
	r.changed.Broadcast()
}

func (r *relay) close() {
	r.catchUp()
	_ = r.server.Close()
}

// keepsBack reports whether events has an etcd key of a lagging resource. The caller must hold r.mu.
func (r *relay) keepsBack(events []byte) bool {
	for resource, writes := range r.lagging {
		if writes > 0 && bytes.Contains(events, []byte("/"+resource+"/")) {
			return true
		}
	}
	return false
}

type laggingWatch struct {
	io.ReadCloser
	relay *relay
}

func (w laggingWatch) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.relay.mu.Lock()
	defer w.relay.mu.Unlock()
	for w.relay.keepsBack(p[:n]) {
		w.relay.changed.Wait()
	}
	return n, err
}
