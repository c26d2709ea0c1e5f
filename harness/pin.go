package harness

import (
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/unflake/unflake/internal/planfile"
)

// Pin runs the rest of the spec under a saved plan, so that plain go test keeps its
// race from coming back. Call it first in the spec's set-up, before the manager starts.
// The spec fails if a hold never fires, since it then guards nothing.
//
// A plan applies to the whole process, so a pinned test must not be parallel. Under the unflake command, Pin only
// checks the file, and the hunt decides what is held.
func Pin(t T, plan string) {
	t.Helper()
	file, err := planfile.Read(plan)
	if err != nil {
		t.Fatalf("pinning a plan: %v", err)
	}
	if _, injected := currentEngine(); injected {
		return
	}
	unfired := own().Begin(file.Holds)
	t.Cleanup(func() {
		left := unfired()
		own().Begin(nil)
		if len(left) > 0 && !t.Failed() {
			t.Errorf("%s guards nothing: these holds never fired: %v (was a controller renamed, or the manager started before Pin?)", plan, left)
		}
	})
}

// Instrument lets [Pin] delay a suite that starts its own envtest and managers. Call it on the config that envtest
// returns, before any client is made from that, and make managers with the function that it returns. That function
// stands in for ctrl.NewManager. Nothing is delayed unless a spec calls Pin.
func Instrument(config *rest.Config) (newManager func(*rest.Config, manager.Options) (manager.Manager, error)) {
	underEngine(config)
	return func(config *rest.Config, options manager.Options) (manager.Manager, error) {
		return newHeldManager(config, options, nil)
	}
}
