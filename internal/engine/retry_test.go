package engine

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unflake/unflake/internal/model"
)

// codes responds with each status code in turn, and then repeats the last.
type codes []int

func (c *codes) RoundTrip(*http.Request) (*http.Response, error) {
	code := (*c)[0]
	if len(*c) > 1 {
		*c = (*c)[1:]
	}
	return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestWhereARetryEnds(t *testing.T) {
	for name, c := range map[string]struct {
		answers codes
		how     model.State
		want    int
	}{
		"a conflict that passes":          {codes{409, 409, 200}, model.StateRetried, 200},
		"a refusal that passes":           {codes{403, 403, 200}, model.StateRetried, 200},
		"a refusal behind the conflict":   {codes{409, 422, 409}, model.StateRetried, 422},
		"a refusal that the spec expects": {codes{403, 200}, model.StateRetriedOnConflict, 403},
	} {
		synctest.Test(t, func(t *testing.T) {
			e, _ := recording(model.Plan{{Point: model.Point{Kind: model.KindStep}, Until: model.Until{State: c.how}, For: never}})
			e.AtStep("update", "a_test.go", 1, nil)
			req, _ := http.NewRequest(http.MethodPut, "https://127.0.0.1/api/v1/things/x", strings.NewReader("{}"))
			if resp, err := e.Transport(t.Context(), &c.answers).RoundTrip(req); err != nil || resp.StatusCode != c.want {
				t.Errorf("%s: got %v, %v", name, resp, err)
			}
			time.Sleep(time.Minute) // let the pacing goroutine exit
		})
	}
}
