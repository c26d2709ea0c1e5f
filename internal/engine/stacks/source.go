// Package stacks infers from goroutine stacks who makes a call, and whether the test is blocked.
//
// It is injected together with the engine, so it keeps to Go 1.22 and to the standard library.
package stacks

import "embed"

// Source is this package's code, for injection. The injected copy omits this file.
//
//go:embed *.go
var Source embed.FS
