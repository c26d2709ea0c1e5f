package engine

import (
	"net"
	"net/url"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// server is an API server that envtest started or reused in this process.
type server struct {
	stopped bool
	// watches holds the open watches.
	watches map[*watchBody]bool
}

// StartServer is called before a control plane starts. Call started with the API server's address, or with the error.
func (e *Engine) StartServer(ownAssets bool) (started func(address string, err error)) {
	if e.link.request.Probe {
		e.emit(model.Message{OwnAssets: ownAssets})
		os.Exit(0)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.starting++
	return func(address string, err error) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.starting--
		e.activity.moved = time.Now()
		if err != nil {
			e.emit(model.Message{Unstarted: err.Error()})
			return
		}
		e.servers[address] = &server{watches: map[*watchBody]bool{}}
	}
}

// Borrow returns the folder of a reusable control plane with these settings. If it is not running, the caller starts it.
func (e *Engine) Borrow(settings string) (dir string, running bool, err error) {
	answer, err := e.ask(model.Ask{Borrow: settings})
	return answer.Dir, answer.Running, err
}

// Keep tells the runner that a control plane is in the state from which later trials should reuse it.
func (e *Engine) Keep(plane model.Started) error {
	_, err := e.ask(model.Ask{Keep: &plane})
	return err
}

// Launch has the runner start a program, unless it is running.
func (e *Engine) Launch(dir, path string, args []string, health string, timeout time.Duration) error {
	workDir, err := os.Getwd()
	if err == nil {
		_, err = e.ask(model.Ask{Launch: &model.Program{Dir: dir, Path: path, WorkDir: workDir, Args: args, Env: os.Environ(), Health: health, Timeout: timeout}})
	}
	return err
}

// Halt has the runner stop the program with that folder.
func (e *Engine) Halt(dir string) error {
	_, err := e.ask(model.Ask{Halt: dir})
	return err
}

// Return gives a reused control plane back to the runner, and makes it look stopped to this process.
func (e *Engine) Return(dir, address string) error {
	if resource := e.openWatch(address); resource != "" {
		e.emit(model.Message{OpenWatch: resource})
	}
	e.mu.Lock()
	if s := e.servers[address]; s != nil {
		s.stopped = true
	}
	e.mu.Unlock()
	e.link.admitted.Delete(address)
	hangUpOn(address)
	_, err := e.ask(model.Ask{Return: dir})
	return err
}

// clusterAt numbers the API server at an address, since objects in different clusters can share a name and version.
func (e *Engine) clusterAt(address string) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.clusters, address) {
		e.clusters = append(e.clusters, address)
	}
	return slices.Index(e.clusters, address)
}

// admit reports whether the engine should observe a request. Under a runner, it exits the process rather than let a
// request reach a cluster that envtest did not start.
func (e *Engine) admit(target *url.URL) (ours bool, err error) {
	if e.link == nil {
		return true, nil
	}
	e.mu.Lock()
	s, starting := e.servers[target.Host], e.starting > 0
	stopped := s != nil && s.stopped
	e.mu.Unlock()
	// Dialing 0.0.0.0 reaches this machine.
	ip := net.ParseIP(target.Hostname())
	local := target.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
	switch {
	case stopped:
		return false, &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	case s != nil:
		return true, nil
	// Plain HTTP on loopback is a mock. TLS there may be a kind cluster, unless this process or nobody listens on the port.
	case local && (target.Scheme != "https" || starting || listensHere(target.Port()) || isDead(target.Host)):
		return false, nil
	}
	e.Refuse("the suite would use an existing cluster at " + target.Host + ", which envtest did not start")
	return false, nil
}

// Refuse exits the process, and ends the hunt of this package.
func (e *Engine) Refuse(reason string) {
	e.emit(model.Message{Refused: reason})
	os.Exit(2)
}
