package engine

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/engine/wire"
	"github.com/unflake/unflake/internal/model"
)

// objectStore holds the state of each object after the writes that the engine has seen. Engine.mu guards its maps.
type objectStore struct {
	// Codec is zero if no runner needs postconditions.
	Codec
	objects map[objectKey]state
	// versions keeps the full body of each version, if the plan may have to retry a write that was based on one.
	versions map[versionKey][]byte
	// kinds maps each kind to the source in which it last changed, since a lister knows only the Go type.
	kinds map[string]source
}

// Codec holds the library functions that the engine needs. The engine may import only the standard library, so the code
// that injects it passes them in.
type Codec struct {
	// AsJSON converts the protobuf of a built-in kind. It returns nil for any other.
	AsJSON func(protobuf []byte) []byte
	// MergePatch returns the JSON merge patch between two objects.
	MergePatch func(before, after []byte) ([]byte, error)
}

// state is the latest known state of one object. Its fields are nil once the object is gone.
type state struct {
	version int64
	// born is when the object was created, and maker is the trial that was running then.
	born   time.Time
	maker  *trial
	fields wire.Fields
}

func newObjectStore(codec Codec) objectStore {
	return objectStore{codec, map[objectKey]state{}, map[versionKey][]byte{}, map[string]source{}}
}

func (w objectStore) json(body []byte) []byte {
	if bytes.HasPrefix(body, wire.ProtobufMagic) && w.AsJSON != nil {
		return w.AsJSON(body)
	}
	return body
}

// hasPostconditions reports whether changes at the point are tracked. It excludes resources that every controller
// writes and no spec waits for, and subresources that have a different kind.
func hasPostconditions(s model.Point) bool {
	incidental := s.Resource == "events" || s.Resource == "leases" || s.BaseResource() == "customresourcedefinitions"
	return !incidental && (s.Resource == s.BaseResource() || strings.HasSuffix(s.Resource, "/status"))
}

// observe updates the store from the response to a successful call.
func (e *Engine) observe(c *call, req *http.Request, code int, answer model.Object, body []byte) {
	if e.store.AsJSON == nil || !hasPostconditions(c.point) || req.URL.Query().Has("dryRun") {
		return
	}
	e.keepVersion(c.point, answer, body)
	if !c.point.IsWrite() {
		return
	}
	var now state
	now.version, _ = strconv.ParseInt(answer.Version, 10, 64) // the response to a delete may have no version
	if answer.Name == "" {
		answer = c.object
	} else {
		now.fields = wire.FieldsOf(e.store.json(body))
	}
	if c.point.Verb == "delete" && !answer.Deleting || answer.Deleting && !now.fields.KeepsItThere() {
		now.fields = nil
	}
	by := c.point
	// Server-side apply makes an object with a patch.
	if code == http.StatusCreated {
		by.Verb = "create"
	}
	e.noteState(by, answer, now, c.reconcile)
}

// observeDeleted updates the store from a watch's DELETED event. The response to the write that removed the last
// finalizer may still have listed that finalizer.
func (e *Engine) observeDeleted(watch model.Point, object model.Object) {
	if e.store.AsJSON != nil && hasPostconditions(watch) {
		version, _ := strconv.ParseInt(object.Version, 10, 64)
		e.noteState(watch, object, state{version: version}, 0)
	}
}

func (e *Engine) noteState(by model.Point, object model.Object, now state, reconcile int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	key := keyOf(by.GroupResource(), object)
	before, known := e.store.objects[key]
	// Responses can arrive out of order.
	if object.Name == "" || now.version > 0 && now.version < before.version {
		return
	}
	if len(e.store.objects) >= maxRemembered {
		clear(e.store.objects)
	}
	now.version, now.born, now.maker = cmp.Or(now.version, before.version), before.born, before.maker
	if by.Verb == "create" && e.trial.armed {
		now.born, now.maker = time.Now(), e.trial
	}
	e.store.objects[key] = now
	e.store.kinds[object.ObjectKind] = source{object.Cluster, by.Group, by.BaseResource(), object.ObjectKind}

	var changes []model.Change
	switch {
	case now.fields == nil && (before.fields != nil || !known):
		changes = []model.Change{{Value: model.Gone}}
	case by.Verb == "create":
		changes = []model.Change{{Value: model.There}}
	default:
		changes = now.fields.ChangesFrom(before.fields, by.GroupResource() == "secrets")
	}
	if len(changes) > 0 && e.trial.armed {
		point := model.Point{Actor: by.Actor, Manager: by.Manager, Group: by.Group, Resource: by.BaseResource(), Ordinal: e.trial.ordinal(by, object)}
		owners := strings.Join(now.fields.Owners(), " ")
		e.recordLocked(model.Event{Type: model.Changed, Point: point, Object: object, Changes: changes, Text: owners, Reconcile: reconcile}, time.Now())
	}
}

// leftovers returns the names of the objects that earlier specs made and left.
func (w objectStore) leftovers() map[objectKey]bool {
	names := map[objectKey]bool{}
	for key, object := range w.objects {
		if object.maker != nil && object.fields != nil {
			names[objectKey{namespace: key.namespace, name: key.name}] = true
		}
	}
	return names
}

// isTrue checks a postcondition against the newest object of that name, since an earlier spec may have left another.
func (e *Engine) isTrue(f model.Postcondition) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	var found state
	known, resource := false, f.GroupResource()
	for key, object := range e.store.objects {
		named := f.Ordinal == 0 && key.name == f.Name || f.Ordinal > 0 && e.trial.ordinals[key] == f.Ordinal
		if key.resource == resource && named && !object.born.Before(found.born) {
			found, known = object, true
		}
	}
	value := found.fields[f.Path]
	switch {
	case !known:
		return false
	case f.Path == "":
		return (found.fields == nil) == (f.Value == model.Gone)
	}
	return found.fields != nil && (value == f.Value || f.Value == model.Set && value != "")
}
