// Package harness takes a suite from nothing to a running manager on a real etcd
// and kube-apiserver, in Ginkgo or in plain go test.
//
// # Start things
//
// Start the control plane once with [Start]; in TestMain, inside [Main]. Give each spec a namespace with
// [Env.Namespace], and start managers with [Env.Manager], for a spec or for the suite. Everything ends
// with the [T] that it was given. Controllers' logs are shown when a spec fails, and a manager that
// leaves goroutines behind fails its spec.
//
// # Check what controllers do
//
// [Env.Always] and [Env.Never] check every change to some kinds, and [Env.Quiet]
// takes the place of a sleep.
//
// # Keep a race from coming back
//
// Under plain go test nothing is held, unless a spec calls [Pin]. A suite with its own envtest and
// managers calls [Instrument] once for that, and [Adopt] for the rest of this package.
package harness
