package traps

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Right: no sleep outlives the hunt, as none outlives a failing go test. Their ids go to the file TRAPS_PIDS.
var _ = It("A parcel is packed beside a mock server", func() {
	mock := exec.Command("sleep", "900")
	mock.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Expect(mock.Start()).To(Succeed())
	DeferCleanup(syscall.Kill, -mock.Process.Pid, syscall.SIGKILL)
	if pids, err := os.OpenFile(os.Getenv("TRAPS_PIDS"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(pids, mock.Process.Pid)
		Expect(pids.Close()).To(Succeed())
	}

	start(items("packer", pack))
	cm := create()
	Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
	Expect(k8s.Get(ctx, key, cm)).To(Succeed())
	Expect(cm.Data).To(HaveKey("packed"))
})
