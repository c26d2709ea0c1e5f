package engine

import (
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"
)

// socketsOn returns this process's sockets that have the port at one end. end is Getsockname or Getpeername.
func socketsOn(port string, end func(fd int) (syscall.Sockaddr, error)) (found []int) {
	open, _ := os.ReadDir("/dev/fd") // Linux and macOS both have it
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		address, _ := end(fd) // most descriptors are not sockets
		if v4, ok := address.(*syscall.SockaddrInet4); ok && strconv.Itoa(v4.Port) == port {
			found = append(found, fd)
		}
		if v6, ok := address.(*syscall.SockaddrInet6); ok && strconv.Itoa(v6.Port) == port {
			found = append(found, fd)
		}
	}
	return found
}

// hangUpOn closes this process's connections to a server, as the server's exit would. Their goroutines would otherwise
// fail a suite's leak check.
func hangUpOn(address string) {
	_, port, _ := net.SplitHostPort(address)
	for _, fd := range socketsOn(port, syscall.Getpeername) {
		_ = syscall.Shutdown(fd, syscall.SHUT_RDWR) // it may have just closed
	}
}

func listensHere(port string) bool { return len(socketsOn(port, syscall.Getsockname)) > 0 }

// isDead reports whether nothing listens at the address. Nothing is sent there.
func isDead(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
