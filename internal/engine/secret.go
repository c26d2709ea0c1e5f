package engine

import (
	"net/http"

	"github.com/unflake/unflake/internal/engine/wire"
	"github.com/unflake/unflake/internal/model"
)

// secretWatcher tells the runner the values of the Secrets in API calls, so that the runner can mask them.
type secretWatcher struct {
	engine *Engine
	next   http.RoundTripper
}

func isSecret(s model.Point) bool { return s.Group == model.CoreGroup && s.Resource == "secrets" }

// RoundTrip reads the request too, since a suite may print a Secret that was refused.
func (w secretWatcher) RoundTrip(req *http.Request) (*http.Response, error) {
	sent, err := wire.Rereadable(&req.Body)
	if err != nil {
		return nil, err
	}
	w.engine.noteSecrets(sent)
	resp, err := w.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	answer, err := wire.Rereadable(&resp.Body)
	if err != nil {
		return nil, err
	}
	w.engine.noteSecrets(answer)
	return resp, nil
}

func (e *Engine) noteSecrets(body []byte) {
	if values := wire.SecretValues(e.store.json(body)); len(values) > 0 {
		e.emit(model.Message{Secrets: values})
	}
}
