package plain

import (
	"os"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/shop/stamp"
)

var cached client.Client

func TestMain(m *testing.M) {
	env := &envtest.Environment{BinaryAssetsDirectory: "../bin/k8s/1.0.0-not-there"}
	config, err := env.Start()
	stamp.Must(err)
	user, err := env.AddUser(envtest.User{Name: "shop", Groups: []string{"system:masters"}}, config)
	stamp.Must(err)
	mgr, stop := stamp.Start(user.Config(), "packer")
	<-mgr.Elected()
	cached = mgr.GetClient()
	code := m.Run()
	stamp.Must(stop())
	stamp.Must(env.Stop())
	os.Exit(code)
}

func TestOrder(t *testing.T) {
	t.Run("after a sleep", func(t *testing.T) {
		o, err := stamp.Order(cached, "")
		stamp.Must(err)
		t.Log("ordered")
		time.Sleep(time.Second)
		if stamp.Of(cached, o)()["packer"] == "" {
			t.Fatal("not packed")
		}
	})
	t.Run("with polling", func(t *testing.T) {
		o, err := stamp.Order(cached, "")
		stamp.Must(err)
		for end := time.Now().Add(2 * time.Second); stamp.Of(cached, o)()["packer"] == ""; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatal("never packed")
			}
		}
	})
}
