// Package model names sites, plans, traces and trials, and what a test process and its runner tell each other.
//
// Its source is compiled into other people's builds together with the engine. So it imports only
// the standard library and keeps to Go 1.22.
package model

import "embed"

// Source is this package's code, for injection. This file is left out there.
//
//go:embed *.go
var Source embed.FS
