package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/unflake/unflake/internal/model"
)

func TestChanges(t *testing.T) {
	const before = `{"metadata":{"resourceVersion":"1","finalizers":["a/b"]},"data":{"k":"old"},"status":{"conditions":[{"type":"Ready","status":"False"},{"type":"Old","status":"True"}]}}`
	after := `{"metadata":{"resourceVersion":"2","labels":{"x":"y"}},"data":{"k":"canary","a.b":"` + strings.Repeat("long", 20) + `"},
		"status":{"size":3,"conditions":[{"type":"Old","status":"True"},{"type":"Ready","status":"True","lastTransitionTime":"2030-01-02T03:04:05Z"}]}}`
	for secret, value := range map[bool]string{false: "canary", true: model.Set} {
		want := []model.Change{
			{Path: "data.k", Value: value}, {Path: "data[a.b]", Value: model.Set}, {Path: "metadata.finalizers[a/b]"}, {Path: "metadata.labels[x]", Value: "y"},
			{Path: "status.conditions[Ready].lastTransitionTime", Value: model.Set}, {Path: "status.conditions[Ready].status", Value: "True"}, {Path: "status.size", Value: "3"},
		}
		if got := fieldsOf([]byte(after)).changesFrom(fieldsOf([]byte(before)), secret); !slices.Equal(got, want) {
			t.Errorf("of a Secret %t: got %v", secret, got)
		}
	}
}

func TestOwners(t *testing.T) {
	f := fieldsOf([]byte(`{"metadata":{"ownerReferences":[{"kind":"Set","name":"a.b"},{"kind":"Job","name":"j"}]}}`))
	if got := f.owners(); !slices.Equal(got, []string{"Job/j", "Set/a.b"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheValuesOfSecretsAreReadOffTheWire(t *testing.T) {
	secret := corev1.Secret{Data: map[string][]byte{"a": []byte("one")}, StringData: map[string]string{"b": "two"}}
	for _, body := range [][]byte{must(json.Marshal(secret)), must(json.Marshal(corev1.SecretList{Items: []corev1.Secret{secret}}))} {
		if got := fmt.Sprintf("%s", secretValues(body)); got != "[one two]" {
			t.Errorf("%s: got %s", body, got)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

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
