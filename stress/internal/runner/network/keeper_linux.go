package network

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// keeperName is the argv[0] that makes this program run as a keeper: a process that opens sockets inside a namespace.
	keeperName         = "unflake-network"
	askDial, askListen = "dial ", "listen "
	// maxMessage is large enough for an address, or for an error about one.
	maxMessage = 1 << 10
)

func init() {
	if os.Args[0] == keeperName {
		_ = keep() // on error, the parent sees the connection close
		os.Exit(0)
	}
}

// keep answers each request from the parent with a socket or an error, until the connection closes.
func keep() error {
	line, err := lineOf(os.Stdin)
	if err := errors.Join(err, raiseLoopback()); err != nil {
		return err
	}
	request := make([]byte, maxMessage)
	for _, err = line.Write([]byte("ready")); err == nil; {
		var length int
		if length, err = line.Read(request); err == nil {
			err = answer(line, string(request[:length]))
		}
	}
	return err
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Close(socket))
}

type socket interface {
	syscall.Conn
	Close() error
}

func open(request string) (socket, error) {
	if address, listens := strings.CutPrefix(request, askListen); listens {
		listener, err := net.Listen("tcp", address)
		opened, _ := listener.(socket)
		return opened, err
	}
	conn, err := net.Dial("tcp", strings.TrimPrefix(request, askDial))
	opened, _ := conn.(socket)
	return opened, err
}

func answer(line *net.UnixConn, request string) error {
	opened, err := open(request)
	if err != nil {
		_, err = line.Write([]byte(err.Error()))
		return err
	}
	defer func() { _ = opened.Close() }() // the parent receives its own descriptor
	raw, err := opened.SyscallConn()
	if err != nil {
		return err
	}
	var sent error
	err = raw.Control(func(fd uintptr) { _, _, sent = line.WriteMsgUnix([]byte("open"), unix.UnixRights(int(fd)), nil) })
	return errors.Join(err, sent)
}
