package wire

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/unflake/unflake/internal/model"
)

// ParseRequest reads a request as the API server does. The resource is empty for
// discovery, health checks and streams.
func ParseRequest(req *http.Request) (about model.Point, object model.Object) {
	parts := strings.Split(strings.Trim(req.URL.Path, "/"), "/")
	switch {
	case len(parts) > 2 && parts[0] == "api":
		about.Group, parts = model.CoreGroup, parts[2:]
	case len(parts) > 3 && parts[0] == "apis":
		about.Group, parts = parts[1], parts[3:]
	default:
		return model.Point{}, model.Object{}
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		object.Namespace, parts = parts[1], parts[2:]
	}
	about.Resource = parts[0]
	if len(parts) > 1 {
		object.Name = parts[1]
	}
	if len(parts) > 2 {
		switch parts[2] {
		case "log", "exec", "attach", "portforward", "proxy":
			return model.Point{}, model.Object{}
		}
		about.Resource += "/" + parts[2]
	}
	about.Verb = verbOf(req, object.Name != "")
	return about, object
}

func verbOf(req *http.Request, named bool) string {
	switch req.Method {
	case http.MethodPost:
		return "create"
	case http.MethodPut:
		return "update"
	case http.MethodPatch:
		return "patch"
	case http.MethodDelete:
		if named {
			return "delete"
		}
		return "deletecollection"
	}
	if w := req.URL.Query().Get("watch"); w == "true" || w == "1" {
		return "watch"
	}
	if named {
		return "get"
	}
	return "list"
}

// Rereadable reads a body, and puts a fresh one in its place.
func Rereadable(body *io.ReadCloser) ([]byte, error) {
	if *body == nil || *body == http.NoBody {
		return nil, nil
	}
	data, err := io.ReadAll(*body)
	_ = (*body).Close()
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}
