// Package wire reads Kubernetes API requests, objects and watch events as they are sent.
//
// It is injected together with the engine, so it keeps to Go 1.22 and to the standard library.
package wire

import "embed"

// Source is this package's code, for injection. The injected copy omits this file.
//
//go:embed *.go
var Source embed.FS
