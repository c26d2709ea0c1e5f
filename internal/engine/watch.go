package engine

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/unflake/unflake/internal/engine/wire"
	"github.com/unflake/unflake/internal/model"
)

// watch opens an informer's watch, whose events are then held one by one.
func (e *Engine) watch(m *managed, about model.Point, req *http.Request, next http.RoundTripper) (*http.Response, error) {
	listing := req.URL.Query().Get("sendInitialEvents") == "true"
	e.mu.Lock()
	point := model.Point{Kind: model.KindWatch, Manager: m.number, Start: m.start, Group: about.Group, Resource: about.Resource}
	e.mu.Unlock()
	if broken := e.endRelist(m, point); broken && !listing {
		return refusal(req, http.StatusGone, "Expired"), nil
	}

	opened := e.moving()
	resp, err := next.RoundTrip(req)
	opened()
	if err != nil || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	var read wire.FrameReader
	switch contentType := resp.Header.Get("Content-Type"); {
	case strings.HasPrefix(contentType, "application/json"):
		read = wire.ReadJSONFrame
	case strings.HasPrefix(contentType, "application/vnd.kubernetes.protobuf"):
		read = wire.ReadProtobufFrame
	case strings.HasPrefix(contentType, "application/cbor") && e.link != nil:
		e.Refuse("its clients speak CBOR, which unflake cannot read; turn client-go's feature ClientsAllowCBOR off")
	default:
		return resp, nil
	}
	selective := req.URL.Query().Get("labelSelector")+req.URL.Query().Get("fieldSelector") != ""
	ctx, cancel := context.WithCancel(req.Context())
	w := &heldWatch{engine: e, manager: m, point: point, cluster: e.clusterAt(req.URL.Host), listing: listing, selective: selective, ctx: ctx, cancel: cancel, body: resp.Body}
	w.more = sync.NewCond(&w.mu)
	go w.pump(read)
	resp.Body = w
	return resp, nil
}

// endRelist ends a relist fault, once the informer's watch has been refused or the informer lists again by itself.
func (e *Engine) endRelist(m *managed, point model.Point) (wasBroken bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	wasBroken = m.broken[point.GroupResource()]
	delete(m.broken, point.GroupResource())
	return wasBroken
}

// watchFrame is one event as it came off the wire.
type watchFrame struct {
	wire.Frame
	object  model.Object
	arrived time.Time
}

// heldWatch is the body of a watch. It reads ahead, to know when each event
// really arrived.
type heldWatch struct {
	engine  *Engine
	manager *managed
	point   model.Point
	cluster int
	// selective is set if the watch has a selector, and so also reports DELETED for an object that stops matching.
	selective bool
	ctx       context.Context
	cancel    context.CancelFunc
	body      io.ReadCloser

	mu     sync.Mutex
	more   *sync.Cond
	frames []watchFrame

	// listing is set while the watch streams the initial list. Those events are not held, so that a hold means the same
	// with every version of client-go.
	listing bool
	current watchFrame
}

func (w *heldWatch) pump(read wire.FrameReader) {
	r := bufio.NewReader(w.body)
	for {
		f := watchFrame{Frame: read(r)}
		f.arrived = time.Now()
		f.object = wire.ObjectOf(f.Body)
		f.object.Cluster = w.cluster
		if f.Change == "DELETED" && (!w.selective || f.object.Deleting) {
			w.engine.observeDeleted(w.point, f.object)
		}
		if isSecret(w.point) {
			w.engine.noteSecrets(f.Body)
		}
		w.mu.Lock()
		w.frames = append(w.frames, f)
		w.mu.Unlock()
		w.more.Signal()
		if f.Err != nil {
			return
		}
	}
}

func (w *heldWatch) Read(p []byte) (int, error) {
	for len(w.current.Raw) == 0 {
		if w.current.Err != nil {
			return 0, w.current.Err
		}
		w.mu.Lock()
		for len(w.frames) == 0 {
			w.more.Wait()
		}
		f := w.frames[0]
		w.frames[0], w.frames = watchFrame{}, w.frames[1:]
		w.mu.Unlock()
		w.current = w.deliver(f)
	}
	n := copy(p, w.current.Raw)
	w.current.Raw = w.current.Raw[n:]
	return n, nil
}

// deliver returns the frame once its hold is over, or EOF if a relist fault breaks the watch.
func (w *heldWatch) deliver(f watchFrame) watchFrame {
	e, m := w.engine, w.manager
	if !w.listing && f.object.Name == "" {
		return f
	}
	defer e.working(watchOf(w.point.Resource))()
	if w.listing {
		e.moving()()
		w.listing = f.Change != "BOOKMARK"
		return f
	}
	e.mu.Lock()
	point := w.point
	point.Start = m.start
	point = e.trial.number(point, f.object)
	e.mu.Unlock()
	// The number of events before an object's deletion differs from run to run, so a plan can also match it by verb.
	if f.Change == "DELETED" {
		point.Verb = "delete"
	}
	broken := e.injectFault(point, f.object, m) == model.FaultRelist
	e.hold(w.ctx, point, f.object, f.arrived)

	e.mu.Lock()
	defer e.mu.Unlock()
	if broken {
		m.broken[point.GroupResource()] = true
		return watchFrame{Frame: wire.Frame{Err: io.EOF}}
	}
	e.noteDelivery(point, f.object)
	e.activity.changed = time.Now()
	e.recordLocked(model.Event{Type: model.Passed, Point: point, Object: f.object, Text: strings.ToLower(f.Change)}, time.Now())
	return f
}

func (w *heldWatch) Close() error {
	w.cancel()
	return w.body.Close()
}

func watchOf(resource string) string { return "the " + resource + " watch" }

// isDelivering reports whether a watch of the resource has an event that its cache lacks.
func (e *Engine) isDelivering(resource string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.activity.work[watchOf(resource)] > 0
}
