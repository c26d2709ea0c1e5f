package stacks

import (
	"context"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// countingClient is a test's own wrapper of a client.
type countingClient struct{ stacks chan Caller }

func (c countingClient) Patch() { c.stacks <- Inspect() }

func TestATestsWrapperOfAClientActsForItsCaller(t *testing.T) {
	stacks := make(chan Caller, 1)
	intercepted := interceptor.NewClient(nil, interceptor.Funcs{Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
		stacks <- Inspect()
		return nil
	}})
	create := func() { _ = intercepted.Create(t.Context(), nil) }
	for _, c := range []struct {
		caller string
		call   func()
		test   bool
	}{
		{"the test, through an interceptor", create, true},
		{"a goroutine of the test, through an interceptor", func() { go create() }, true},
		{"the test, through a wrapper", countingClient{stacks}.Patch, true},
		{"other code, through an interceptor", func() { go intercepted.Create(t.Context(), nil) }, false}, //nolint:errcheck // a closure would be the test's
		{"other code, through a wrapper", func() { go countingClient{stacks}.Patch() }, false},
	} {
		c.call()
		if got := <-stacks; got.IsTest != c.test {
			t.Errorf("%s: it is the test's call: %t", c.caller, got.IsTest)
		}
	}
}
