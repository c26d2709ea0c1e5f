// Package model defines injection points, plans, traces and trials, and the protocol between a test process and its runner.
//
// Its source is compiled into other people's builds together with the engine. So it imports only
// the standard library and keeps to Go 1.22.
package model

import "embed"

// Source is this package's code, for injection. The injected copy omits this file.
//
//go:embed *.go
var Source embed.FS
