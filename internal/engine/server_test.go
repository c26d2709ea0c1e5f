package engine

import (
	"context"
	"net/http"
	"testing"

	"github.com/unflake/unflake/internal/model"
)

func TestTheAPIServerLearnsLateOfWhatAdmissionReads(t *testing.T) {
	for point, want := range map[model.Point]bool{
		{Group: "scheduling.k8s.io", Resource: "priorityclasses", Verb: "create"}: true,
		{Group: model.CoreGroup, Resource: "namespaces", Verb: "patch"}:           true,
		{Group: model.CoreGroup, Resource: "namespaces", Verb: "create"}:          false,
		{Group: model.CoreGroup, Resource: "pods", Verb: "create"}:                false,
	} {
		if serverActsOn(point) != want {
			t.Errorf("%s: want %t", point, want)
		}
	}
}

func TestAnOpenWatchIsNoticed(t *testing.T) {
	e := New()
	e.servers["127.0.0.1"] = &server{watches: map[*watchBody]bool{}}
	req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1/api/v1/pods?watch=true", nil)
	resp, _ := e.Transport(context.Background(), answer("")).RoundTrip(req)
	open := e.openWatch("127.0.0.1")
	if err := resp.Body.Close(); err != nil || open != "pods" || e.openWatch("127.0.0.1") != "" {
		t.Errorf("got %q, and once it is closed %q", open, e.openWatch("127.0.0.1"))
	}
}
