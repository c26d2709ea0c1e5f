package network

import "errors"

// New fails, since macOS has no namespaces.
func New() (Network, error) { return nil, errors.ErrUnsupported }
