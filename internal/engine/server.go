package engine

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"syscall"
	"time"
)

// crdWindow is how long after a CRD is established the API server delays the
// creation of its objects. That delay would hide a short hold.
const crdWindow = 2 * time.Second

// server is a control plane that envtest started in this process.
type server struct {
	addresses []string
	stopping  bool
}

// StartServer is passed before a control plane starts. The function it returns
// takes the error or else the API server's and etcd's addresses.
func (e *Engine) StartServer() (started func(err error, withCRDs bool, addresses ...string)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.starting++
	return func(err error, withCRDs bool, addresses ...string) {
		e.mu.Lock()
		e.starting--
		if err == nil {
			e.servers[addresses[0]] = &server{addresses: addresses}
		}
		e.mu.Unlock()
		e.link.signal(SignalBooted)
		if err != nil {
			e.emit(Message{Unstarted: err.Error()})
			return
		}
		go func() {
			for e.checkServer(addresses[0]) {
				time.Sleep(2 * time.Second)
			}
		}()
		if withCRDs {
			time.Sleep(crdWindow)
		}
	}
}

// StopServer is passed before the control plane with that address stops.
func (e *Engine) StopServer(address string) {
	e.awaitLeakChecks()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.servers {
		s.stopping = s.stopping || slices.Contains(s.addresses, address)
	}
}

// checkServer ends the process if a control plane has died, so that the spec is
// not blamed. It reports whether the control plane is still meant to be up.
func (e *Engine) checkServer(address string) bool {
	wanted := func() *server {
		e.mu.Lock()
		defer e.mu.Unlock()
		if s := e.servers[address]; s != nil && !s.stopping {
			return s
		}
		return nil
	}
	s := wanted()
	if s == nil {
		return false
	}
	for _, a := range s.addresses {
		conn, err := net.DialTimeout("tcp", a, time.Second)
		if err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) && wanted() != nil {
			e.abort(Message{Trouble: "the worker lost its control plane"})
		}
	}
	return true
}

// admit reports whether a request is one for the engine to see. Under a runner it
// ends the process rather than let one reach a cluster that envtest did not start.
func (e *Engine) admit(target *url.URL) bool {
	if e.link == nil {
		return true
	}
	e.mu.Lock()
	known, starting := e.servers[target.Host] != nil, e.starting > 0
	e.mu.Unlock()
	if known {
		return true
	}
	local := target.Hostname() == "localhost" || net.ParseIP(target.Hostname()).IsLoopback()
	// Plain HTTP on loopback is a mock; TLS there may be a kind cluster.
	if !local || target.Scheme == "https" && !starting {
		e.Refuse("the suite would use an existing cluster at " + target.Host + ", which envtest did not start")
	}
	return false
}

// Refuse ends the process, and with it the hunt of this package.
func (e *Engine) Refuse(reason string) { e.abort(Message{Refused: reason}) }

// ServerVersion notes the API server's version for the plan.
func (e *Engine) ServerVersion(version string) { e.emit(Message{Server: version}) }
