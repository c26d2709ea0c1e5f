package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"

	corev1 "k8s.io/api/core/v1"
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
		if got := FieldsOf([]byte(after)).ChangesFrom(FieldsOf([]byte(before)), secret); !slices.Equal(got, want) {
			t.Errorf("of a Secret %t: got %v", secret, got)
		}
	}
}

func TestOwners(t *testing.T) {
	f := FieldsOf([]byte(`{"metadata":{"ownerReferences":[{"kind":"Set","name":"a.b"},{"kind":"Job","name":"j"}]}}`))
	if got := f.Owners(); !slices.Equal(got, []string{"Job/j", "Set/a.b"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheValuesOfSecretsAreReadOffTheWire(t *testing.T) {
	secret := corev1.Secret{Data: map[string][]byte{"a": []byte("one")}, StringData: map[string]string{"b": "two"}}
	for _, body := range [][]byte{must(json.Marshal(secret)), must(json.Marshal(corev1.SecretList{Items: []corev1.Secret{secret}}))} {
		if got := fmt.Sprintf("%s", SecretValues(body)); got != "[one two]" {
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
