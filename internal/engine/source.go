package engine

import "embed"

// Source is this package's code, for injection. This file is left out there.
//
//go:embed *.go
var Source embed.FS
