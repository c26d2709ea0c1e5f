package network

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachNamespaceHasItsOwnPorts(t *testing.T) {
	first, err := New()
	if allowed := exec.Command("unshare", "--map-root-user", "--net", "true").Run() == nil; (err == nil) != allowed {
		t.Fatalf("got %v, and unshare works: %t", err, allowed)
	} else if !allowed {
		return
	}
	defer first.Close()
	second := must(New())
	defer second.Close()

	networks, address := map[string]Network{"host": Host{}, "first": first, "second": second}, ""
	for _, name := range []string{"host", "first", "second"} {
		listener := must(networks[name].Listen("127.0.0.1:" + address[strings.LastIndex(address, ":")+1:]))
		address = listener.Addr().String()
		go answerOnce(listener, name)
	}
	for name, n := range networks {
		conn := must(n.Dial(t.Context(), "tcp", address))
		if got := string(must(io.ReadAll(conn))); got != name {
			t.Errorf("in %s, %s answered", name, got)
		}
		must(0, conn.Close())
	}
	if _, err := first.Dial(t.Context(), "tcp", "127.0.0.1:1"); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v for a port with no listener", err)
	}

	cmd := exec.Command("readlink", "/proc/self/ns/net")
	first.Enter(cmd)
	if inside := strings.TrimSpace(string(must(cmd.Output()))); inside == must(os.Readlink("/proc/self/ns/net")) {
		t.Error("the command ran in the host's network")
	}
}

func answerOnce(listener net.Listener, text string) {
	conn := must(listener.Accept())
	must(conn.Write([]byte(text)))
	must(0, conn.Close())
	must(0, listener.Close())
}
