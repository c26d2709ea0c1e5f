//go:build wrong

package nobuild

import "sigs.k8s.io/controller-runtime/pkg/envtest"

var _ = envtest.NoSuchThing
