package troubles

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

var _ = It("says that a port is taken, and fails", func() {
	GinkgoWriter.Println("listen tcp: bind: address already in use")
	Fail("for a reason of its own")
})

var _ = It("needs a fixed port", func() {
	listener, err := net.Listen("tcp", os.Getenv("SHOP_ADDRESS"))
	if err != nil {
		once("collided")
	}
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	// The first keeps the port until another trial has run into it.
	if once("listening") {
		Eventually(func() bool { _, err := os.Stat(os.Getenv("SHOP_COINS") + "/collided"); return err == nil }, "5m").Should(BeTrue())
	}
})

var _ = It("calls a server outside", func() {
	conn, err := net.Dial("tcp", os.Getenv("SHOP_ADDRESS"))
	Expect(err).NotTo(HaveOccurred())
	Expect(conn.Close()).To(Succeed())
})

var _ = It("calls its own server too early, once", func() {
	if once("early") {
		Fail("dial tcp 127.0.0.1:1: connect: connection refused")
	}
})

var _ = ReportBeforeSuite(func(Report) { once("reported") })

var _ = Describe("A parcel", Ordered, func() {
	BeforeAll(func() { manage("packer") })
	for _, step := range []string{"first", "second", "third"} {
		It(step, func() { Eventually(stamp.Of(c, order(step))).Should(HaveKey("packer")) })
	}
})

var _ = It("calls servers of its own", func() {
	mock := httptest.NewTLSServer(http.NotFoundHandler())
	call := func() error {
		other, err := client.New(&rest.Config{Host: mock.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		return other.List(context.Background(), &corev1.SecretList{})
	}
	Expect(call()).NotTo(Succeed())
	mock.Close()
	Expect(call()).To(MatchError(ContainSubstring("connection refused")))
})

var _ = It("prints a Secret", func() {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "s"}, Data: map[string][]byte{"k": []byte("hunter2"), "raw": {1, 2, 200, 201}}}
	Expect(c.Create(context.Background(), secret)).To(Succeed())
	By("using " + string(secret.Data["k"]))
	Expect(json.NewEncoder(GinkgoWriter).Encode(secret)).To(Succeed())
	GinkgoWriter.Printf("%v %#v\n", secret.Data, secret.Data)
	Expect(secret.Data).To(BeEmpty())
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
		// Its own folder tells this plane's API server from any other.
		Expect(exec.Command("pkill", "-KILL", "-f", "--", "--cert-dir="+regexp.QuoteMeta(env.ControlPlane.APIServer.CertDir)).Run()).To(Succeed())
		Eventually(func() error { return c.List(context.Background(), &corev1.SecretList{}) }).ShouldNot(Succeed())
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

var _ = It("always logs that a port is taken, and fails once", func() {
	GinkgoWriter.Println("listen tcp 127.0.0.1:1: bind: address already in use")
	Expect(once("unlucky")).To(BeFalse())
})
