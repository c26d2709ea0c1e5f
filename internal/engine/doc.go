// Package engine runs inside a test process. It makes sites wait as a plan
// says, and writes down what happened.
//
// Its source is also compiled into other people's builds, as part of their
// envtest package. So it is one flat package, imports only the standard library
// and keeps to Go 1.22. Code in other packages of such a build finds the engine
// under the expvar named by Name, and calls it through standard types only.
package engine
