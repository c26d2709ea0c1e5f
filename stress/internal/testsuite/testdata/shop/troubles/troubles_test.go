package troubles

import (
	"bytes"
	"context"
	"flag"
	"os"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"example.com/shop/stamp"
)

var (
	word   = flag.String("shop.word", "", "a flag of the suite's own")
	linked string
)

// once is true the first time in all processes.
func once(name string) bool { return os.Mkdir(os.Getenv("SHOP_COINS")+"/"+name, 0o700) == nil }

var _ = It("passes every kind of site", func() {
	Expect(*word + linked).To(Equal("ab"))
	_, stop := stamp.Start(env.Config, "packer")
	By("ordering")
	Eventually(stamp.Of(c, order(""))).Should(HaveKey("packer"))
	Expect(stop()).To(Succeed())
	manage("packer")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "s-"}, StringData: map[string]string{"k": "hunter2"}}
	Expect(c.Create(context.Background(), secret)).To(Succeed())
	Eventually(stamp.Of(c, order(""))).Should(HaveKey("packer"))
})

var _ = It("has two managers", func() {
	manage("packer")
	manage("biller")
	Eventually(stamp.Of(c, order(""))).Should(HaveLen(2))
})

var _ = It("fails and leaves an order", func() {
	o := order("left")
	// The API server renews its leases every ten seconds.
	if once("leases") {
		time.Sleep(11 * time.Second)
		Fail("left " + o.Name)
	}
})

var _ = It("panics", func() {
	go func() { panic("boom") }()
	time.Sleep(time.Minute)
})

var _ = It("hangs", func() { time.Sleep(time.Hour) })

var _ = It("is killed once", func() {
	if once("killed") {
		Expect(syscall.Kill(os.Getpid(), syscall.SIGKILL)).To(Succeed())
		time.Sleep(time.Minute)
	}
})

var _ = It("floods once", func() {
	for flood, line := once("flood"), bytes.Repeat([]byte("x"), 1<<20); flood; {
		_, _ = os.Stdout.Write(line)
	}
})

var _ = It("loses its API server once", func() {
	if once("server") {
		Expect(env.ControlPlane.APIServer.Stop()).To(Succeed())
	}
	order("")
})

var _ = It("leaks", func() {
	mgr, stop := stamp.Start(env.Config, "packer")
	DeferCleanup(stop)
	started := make(chan struct{})
	Expect(mgr.Add(manager.RunnableFunc(func(context.Context) error {
		go forgotten(started)
		return nil
	}))).To(Succeed())
	<-started
})

func forgotten(started chan struct{}) {
	close(started)
	select {}
}
