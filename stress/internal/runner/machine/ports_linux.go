package machine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Look adds the ports on which the process listens now.
func (s *Sockets) Look(pid int) {
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	proc, _ := procfs.NewDefaultFS() // Measure has already read /proc
	process, _ := proc.Proc(pid)
	open, _ := process.FileDescriptorTargets() // it may have exited
	// The kernel's TCP table takes milliseconds to read, so read it only if the process has a new socket.
	fresh := slices.DeleteFunc(open, func(target string) bool { return !strings.HasPrefix(target, "socket:") || s.seen[target] })
	if len(fresh) == 0 {
		return
	}
	v4, _ := proc.NetTCP()
	v6, _ := proc.NetTCP6() // there may be no IPv6
	const listen = 10
	for _, socket := range append(v4, v6...) {
		if socket.St == listen && slices.Contains(fresh, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			s.Listening = append(s.Listening, int(socket.LocalPort))
		}
	}
	for _, target := range fresh {
		s.seen[target] = true
	}
}

// IsEphemeral reports whether the port is in the range from which the kernel assigns free ports.
func IsEphemeral(port int) bool {
	proc, _ := procfs.NewDefaultFS() // Measure has already read /proc
	bounds, err := proc.SysctlInts("net.ipv4.ip_local_port_range")
	return err != nil || bounds[0] <= port && port <= bounds[1]
}
