package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// namespace is a network namespace, nested in a user namespace so that it needs no privileges. A Go program
// cannot enter one, so a keeper process stays inside to open sockets, and nsenter starts the commands.
type namespace struct {
	keeper  *exec.Cmd
	nsenter string

	mu sync.Mutex
	// line is the connection to the keeper. The keeper exits when it closes, so it cannot outlive this process.
	line *net.UnixConn
}

// New returns a network that has only a loopback interface. If the kernel forbids that, the error says how to allow it.
func New() (Network, error) {
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return nil, fmt.Errorf("%w; install util-linux", err)
	}
	n, err := newNamespace(nsenter)
	if err != nil {
		return nil, fmt.Errorf("%s; on Ubuntu, run sysctl kernel.apparmor_restrict_unprivileged_userns=0; in a container, allow unshare or CAP_SYS_ADMIN", strings.ReplaceAll(err.Error(), "\n", ", "))
	}
	return n, nil
}

func newNamespace(nsenter string) (Network, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	n := &namespace{keeper: exec.Command("/proc/self/exe"), nsenter: nsenter}
	theirs := os.NewFile(uintptr(ends[1]), "line")
	n.line, err = lineOf(os.NewFile(uintptr(ends[0]), "line"))
	if err := errors.Join(err, n.startKeeper(theirs), theirs.Close()); err != nil {
		n.Close()
		return nil, err
	}
	// Wait until the keeper is ready. Then probe nsenter, which a security policy may still forbid.
	_, _, _, _, err = n.line.ReadMsgUnix(make([]byte, 1), nil)
	probe := exec.Command("/bin/sh", "-c", ":")
	n.Enter(probe)
	if err := errors.Join(err, probe.Run()); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *namespace) startKeeper(line *os.File) error {
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	n.keeper.Args, n.keeper.Stdin = []string{keeperName}, line
	n.keeper.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNET, AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		UidMappings: same(os.Getuid()), GidMappings: same(os.Getgid()), Setpgid: true,
	}
	return n.keeper.Start()
}

// lineOf converts file to a Unix connection, and closes file.
func lineOf(file *os.File) (*net.UnixConn, error) {
	conn, err := net.FileConn(file)
	line, _ := conn.(*net.UnixConn)
	return line, errors.Join(err, file.Close())
}

func (n *namespace) Enter(cmd *exec.Cmd) {
	target := strconv.Itoa(n.keeper.Process.Pid)
	cmd.Args = append([]string{n.nsenter, "--target", target, "--user", "--net", "--preserve-credentials", "--", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = n.nsenter
}

func (n *namespace) Dial(_ context.Context, _, address string) (net.Conn, error) {
	socket, err := n.ask(askDial + address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }() // FileConn duplicates the descriptor
	return net.FileConn(socket)
}

func (n *namespace) Listen(address string) (net.Listener, error) {
	socket, err := n.ask(askListen + address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }() // FileListener duplicates the descriptor
	return net.FileListener(socket)
}

// ask has the keeper open a socket. The socket belongs to the namespace, whichever process uses it.
func (n *namespace) ask(request string) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, err := n.line.Write([]byte(request)); err != nil {
		return nil, err
	}
	text, rights := make([]byte, maxMessage), make([]byte, unix.CmsgSpace(4))
	textLength, rightsLength, _, _, err := n.line.ReadMsgUnix(text, rights)
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:rightsLength]) // the kernel's message is well formed
	if len(messages) == 0 {
		return nil, errors.New(string(text[:textLength]))
	}
	sockets, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(sockets[0]), "socket"), nil
}

func (n *namespace) Close() {
	if n.line != nil {
		_ = n.line.Close()
	}
	_ = n.keeper.Wait() // it may never have started
}
