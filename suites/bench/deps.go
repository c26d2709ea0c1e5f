//go:build upstream

package main

// These keep in go.mod what the tests of Kueue's own packages import.
import (
	_ "sigs.k8s.io/kueue/pkg/controller/admissionchecks/provisioning"
	_ "sigs.k8s.io/kueue/pkg/controller/tas"
	_ "sigs.k8s.io/kueue/pkg/scheduler"
	_ "sigs.k8s.io/kueue/test/integration/framework"
)
