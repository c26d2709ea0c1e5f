package engine

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/unflake/unflake/internal/model"
)

// secretWatcher tells the runner the values of the Secrets that pass, so that it can mask them.
type secretWatcher struct {
	engine *Engine
	next   http.RoundTripper
}

func isSecret(s model.Point) bool { return s.Group == model.CoreGroup && s.Resource == "secrets" }

// RoundTrip reads the request too, since a suite may print a Secret that was refused.
func (w secretWatcher) RoundTrip(req *http.Request) (*http.Response, error) {
	sent, err := rereadable(&req.Body)
	if err != nil {
		return nil, err
	}
	w.engine.noteSecrets(sent)
	resp, err := w.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	answer, err := rereadable(&resp.Body)
	if err != nil {
		return nil, err
	}
	w.engine.noteSecrets(answer)
	return resp, nil
}

// rereadable reads a body, and puts a fresh one in its place.
func rereadable(body *io.ReadCloser) ([]byte, error) {
	if *body == nil || *body == http.NoBody {
		return nil, nil
	}
	data, err := io.ReadAll(*body)
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}

func (e *Engine) noteSecrets(body []byte) {
	if values := secretValues(e.store.json(body)); len(values) > 0 {
		e.emit(model.Message{Secrets: values})
	}
}

type jsonSecret struct {
	Data       map[string][]byte
	StringData map[string]string
}

// secretValues returns what a Secret, a patch of one or a list of them holds.
func secretValues(body []byte) (values [][]byte) {
	var wire struct {
		jsonSecret
		Items []jsonSecret
	}
	_ = json.Unmarshal(body, &wire) // what is no Secret has no values
	for _, secret := range append(wire.Items, wire.jsonSecret) {
		for _, value := range secret.Data {
			values = append(values, value)
		}
		for _, value := range secret.StringData {
			values = append(values, []byte(value))
		}
	}
	return values
}
