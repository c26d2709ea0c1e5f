package engine

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// A test that retries reads its object again, makes the same change, and writes again. We have only its request,
// so the change is the difference between that and the version that it was made from.

// retryLimit is how long a refused write is tried again. It is the shortest limit that plans have.
const retryLimit = 10 * time.Second

func isRetry(h model.Hold) bool {
	return h.Until.State == model.StateRetried || h.Until.State == model.StateRetriedOnConflict
}

func (e *Engine) keepVersion(site model.Site, object model.Object, body []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.ContainsFunc(e.trial.Plan, isRetry) {
		e.world.versions[versionOfObject(site.GroupResource(), object)] = body
	}
}

// sendRetrying is send, but for a write of the test that the plan wants retried.
func (e *Engine) sendRetrying(c *call, req *http.Request, next http.RoundTripper) (resp *http.Response, answer model.Object, err error) {
	e.mu.Lock()
	retrying := e.trial.retrying
	e.mu.Unlock()
	if retrying == "" || c.site.Kind != model.KindTest || !c.site.IsWrite() {
		return e.send(c, req, next)
	}
	body, err := rereadable(&req.Body)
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
		// Once the conflict is past, a refusal is the answer to the change itself, which the spec may expect.
		isConflict := resp.StatusCode == http.StatusConflict && c.site.Verb != "create"
		conflicted = conflicted || isConflict
		return !isConflict && (conflicted || retrying == model.StateRetriedOnConflict)
	}
	e.await(retryLimit, done)
	return resp, answer, err
}

// asPatch turns an update, or a patch with a version, into a patch with none. It returns the new body.
func (e *Engine) asPatch(c *call, req *http.Request, body []byte) []byte {
	var wanted, had map[string]any
	if json.Unmarshal(e.world.json(body), &wanted) != nil {
		return body
	}
	metadata, _ := wanted["metadata"].(map[string]any)
	if c.site.Verb == "update" {
		version, _ := metadata["resourceVersion"].(string)
		e.mu.Lock()
		read := e.world.versions[versionKey{keyOf(c.site.GroupResource(), c.object), version}]
		e.mu.Unlock()
		if json.Unmarshal(e.world.json(read), &had) != nil {
			return body
		}
		wanted = mergePatch(had, wanted)
		delete(wanted, "kind")
		delete(wanted, "apiVersion")
		req.Method = http.MethodPatch
		req.Header.Set("Content-Type", "application/merge-patch+json")
	} else {
		delete(metadata, "resourceVersion")
	}
	patch, _ := json.Marshal(wanted) // it came from JSON
	return patch
}

// mergePatch returns the JSON merge patch that makes wanted of had.
func mergePatch(had, wanted map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range had {
		if _, kept := wanted[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range wanted {
		before, wasObject := had[key].(map[string]any)
		after, isObject := value.(map[string]any)
		switch {
		case reflect.DeepEqual(had[key], value):
		case wasObject && isObject:
			patch[key] = mergePatch(before, after)
		default:
			patch[key] = value
		}
	}
	return patch
}
