package engine

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/engine/wire"
	"github.com/unflake/unflake/internal/model"
)

// A test that retries reads its object again, makes the same change, and writes again. The engine sees only the
// request, so it takes the change to be the difference between the request and the version that it was based on.

// retryLimit is how long a refused write is retried. It equals the shortest limit that plans use.
const retryLimit = 10 * time.Second

func isRetry(h model.Hold) bool {
	return h.Until.State == model.StateRetried || h.Until.State == model.StateRetriedOnConflict
}

// keepVersion stores an object's body for asPatch, if the plan retries any write.
func (e *Engine) keepVersion(point model.Point, object model.Object, body []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.ContainsFunc(e.trial.Plan, isRetry) {
		e.store.versions[versionOfObject(point.GroupResource(), object)] = body
	}
}

// sendRetrying is like send, but retries a refused write by the test if the plan says so.
func (e *Engine) sendRetrying(c *call, req *http.Request, next http.RoundTripper) (resp *http.Response, answer model.Object, err error) {
	e.mu.Lock()
	retrying := e.trial.retrying
	e.mu.Unlock()
	if retrying == "" || c.point.Kind != model.KindTest || !c.point.IsWrite() {
		return e.send(c, req, next)
	}
	body, err := wire.Rereadable(&req.Body)
	if err != nil {
		return nil, answer, err
	}
	var sent time.Time
	conflicted := false
	done := func() bool {
		if time.Since(sent) < watchDelay {
			return false
		}
		again := req.Clone(req.Context())
		sending := body
		if conflicted {
			sending = e.asPatch(c, again, body)
		}
		again.Body, again.ContentLength, again.GetBody = io.NopCloser(bytes.NewReader(sending)), int64(len(sending)), nil
		resp, answer, err = e.exchange(c, again, next)
		sent = time.Now()
		if err != nil || resp.StatusCode < http.StatusBadRequest {
			return true
		}
		// After a conflict, any other refusal is a response to the change itself, which the spec may expect.
		isConflict := resp.StatusCode == http.StatusConflict && c.point.Verb != "create"
		conflicted = conflicted || isConflict
		return !isConflict && (conflicted || retrying == model.StateRetriedOnConflict)
	}
	e.await(retryLimit, done)
	return resp, answer, err
}

// asPatch turns an update, or a patch with a resourceVersion, into a patch without one. It returns the new body.
func (e *Engine) asPatch(c *call, req *http.Request, body []byte) []byte {
	sent := e.store.json(body)
	var read []byte
	if c.point.Verb == "update" {
		e.mu.Lock()
		read = e.store.versions[versionKey{keyOf(c.point.GroupResource(), c.object), wire.ObjectOf(body).Version}]
		e.mu.Unlock()
		if read == nil {
			return body
		}
		change, err := e.store.MergePatch(e.store.json(read), sent)
		if err != nil {
			return body
		}
		sent = change
	}
	var patch, metadata map[string]json.RawMessage
	if json.Unmarshal(sent, &patch) != nil {
		return body
	}
	if read != nil {
		// A client may send an object without the kind that it was read with.
		delete(patch, "kind")
		delete(patch, "apiVersion")
		req.Method = http.MethodPatch
		req.Header.Set("Content-Type", "application/merge-patch+json")
	} else if json.Unmarshal(patch["metadata"], &metadata) == nil {
		delete(metadata, "resourceVersion")
		patch["metadata"], _ = json.Marshal(metadata) // it came from JSON
	}
	sent, _ = json.Marshal(patch)
	return sent
}
