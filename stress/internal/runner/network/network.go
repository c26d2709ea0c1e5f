// Package network gives trials loopbacks of their own, so that each can listen on the same fixed port.
package network

import (
	"context"
	"net"
	"os/exec"
)

// Network is where a trial and its planes listen.
type Network interface {
	Dial(ctx context.Context, protocol, address string) (net.Conn, error)
	Listen(address string) (net.Listener, error)
	// Enter makes a command that has yet to start run there.
	Enter(*exec.Cmd)
	Close()
}

// Host is the machine's own.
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
