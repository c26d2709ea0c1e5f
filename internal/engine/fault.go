package engine

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// faultRecovery is how long a fault counts as a hold. Clients back off before they retry, so a wait that times out
// meanwhile was only slowed down. An informer backs off longest, for up to 1.6 s.
const faultRecovery = 2 * time.Second

// injectFault fires and returns the plan's fault for this hit, if any.
func (e *Engine) injectFault(hit model.Point, object model.Object, m *managed) model.Fault {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.trial
	if m == nil || !t.armed {
		return ""
	}
	if m.crashed {
		return model.FaultRestart
	}
	for i, h := range t.Plan {
		if h.Fault == "" || t.fired[i] || !h.Matches(hit) || !h.Fault.Reaches(hit, m.restart != nil) {
			continue
		}
		e.fireTimed(i, hit, object, time.Now(), time.Now().Add(faultRecovery))
		if h.Fault == model.FaultRestart {
			m.crashed = true
			go func(done func(), restart func()) {
				defer done()
				restart()
			}(e.workingLocked("a manager's restart"), m.restart)
		}
		return h.Fault
	}
	return ""
}

// send makes the call, or fails it as the plan says.
func (e *Engine) send(c *call, req *http.Request, next http.RoundTripper) (*http.Response, model.Object, error) {
	var fault model.Fault
	if c.point.Kind == model.KindRequest && c.point.Actor != model.ActorBackground {
		fault = e.injectFault(c.point, c.object, c.manager)
	}
	if fault != "" && fault != model.FaultLost && req.Body != nil {
		_ = req.Body.Close()
	}
	switch fault {
	case model.FaultConflict:
		return refusal(req, http.StatusConflict, "Conflict"), model.Object{}, nil
	case model.FaultError:
		return refusal(req, http.StatusInternalServerError, "InternalError"), model.Object{}, nil
	case model.FaultRestart:
		return nil, model.Object{}, errors.New("unflake fault: this manager has crashed")
	case model.FaultLost:
		resp, answer, err := e.exchange(c, req, next)
		if err == nil {
			_ = resp.Body.Close()
			err = errors.New("unflake fault: the response was lost")
		}
		return nil, answer, err
	default:
		return e.exchange(c, req, next)
	}
}

func refusal(req *http.Request, code int, reason string) *http.Response {
	status := fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":"unflake fault: %s"}`, code, reason, reason)
	return &http.Response{
		StatusCode: code, Status: http.StatusText(code), Request: req,
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   io.NopCloser(strings.NewReader(status)),
	}
}
