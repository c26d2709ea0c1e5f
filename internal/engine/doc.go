// Package engine runs inside a test process. It delays injection points as a plan says, and records a trace.
//
// Its source is also compiled into other people's builds, as part of their envtest package. So it imports only the
// standard library and the packages injected with it, and keeps to Go 1.22. Code in other packages of such a build
// finds the engine under the expvar named by Name, and calls it through standard types only.
package engine
