// Package network gives each trial its own loopback interface, so that parallel trials can listen on the same fixed port.
package network

import (
	"context"
	"net"
	"os/exec"
)

// Network is where a trial and its control planes listen.
type Network interface {
	Dial(ctx context.Context, protocol, address string) (net.Conn, error)
	Listen(address string) (net.Listener, error)
	// Enter makes a command run in this network. It must be called before the command starts.
	Enter(*exec.Cmd)
	Close()
}

// Host is the machine's own network.
type Host struct{}

// Dial implements Network.
func (Host) Dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, protocol, address)
}

// Listen implements Network.
func (Host) Listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

// Enter implements Network.
func (Host) Enter(*exec.Cmd) {}

// Close implements Network.
func (Host) Close() {}
