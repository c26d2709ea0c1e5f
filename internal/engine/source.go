package engine

import "embed"

// Source is this package's code, for injection. The injected copy omits this file.
//
//go:embed *.go
var Source embed.FS
