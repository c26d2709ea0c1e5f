// Package cached shows the reads and event handlers of a controller-runtime cache to an engine.
//
// Its source is also compiled into the cache package of other people's builds,
// from v0.16 on. So it keeps to Go 1.22 and imports nothing of ours.
package cached

import "embed"

// Source is this package's code, for injection. This file is left out there.
//
//go:embed *.go
var Source embed.FS

// Gate is the part that is compiled into client-go's informers too.
//
//go:embed gate.go
var Gate embed.FS
