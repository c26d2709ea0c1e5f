// Package attach connects a controller-runtime manager to an engine, through
// the manager's public API.
//
// Its source is also compiled into the manager package of other people's builds,
// from v0.16 on. So it keeps to Go 1.22 and imports nothing of ours.
package attach

import "embed"

// Source is this package's code, for injection. This file is left out there.
//
//go:embed *.go
var Source embed.FS
