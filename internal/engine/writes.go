package engine

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/unflake/unflake/internal/engine/wire"
	"github.com/unflake/unflake/internal/model"
)

// reportWrite sends the object's state after a write to a runner that compares two versions of a spec. Values are
// hashed, since any of them may be a secret.
func (e *Engine) reportWrite(c *call, req *http.Request, code int, answer model.Object, body []byte) {
	if e.link == nil || !e.link.request.Writes || !c.point.IsWrite() || req.URL.Query().Has("dryRun") {
		return
	}
	byTest, deletes := c.point.Kind == model.KindTest, strings.HasPrefix(c.point.Verb, "delete")
	// A delete that finds nothing counts too, since whether the object still exists at clean-up depends on timing.
	accepted := code < http.StatusMultipleChoices || deletes && code == http.StatusNotFound
	if !accepted || !byTest && !hasPostconditions(c.point) {
		return
	}
	w := model.Write{ByTest: byTest, Verb: c.point.Verb, Resource: c.point.GroupResource(), Object: answer}
	if subresource := strings.TrimPrefix(c.point.Resource, c.point.BaseResource()); subresource != "/status" {
		w.Resource += subresource
	}
	if answer.Name == "" {
		w.Object = c.object
	}
	if !deletes {
		w.Fields = wire.FieldsOf(e.store.json(body))
	}
	for path, value := range w.Fields {
		sum := sha256.Sum256([]byte(value))
		w.Fields[path] = fmt.Sprintf("%x", sum[:6])
	}
	e.emit(model.Message{Write: &w})
}
