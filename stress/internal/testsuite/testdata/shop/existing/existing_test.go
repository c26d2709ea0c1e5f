package existing

import (
	"os"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/shop/stamp"
)

func config() *rest.Config {
	return &rest.Config{Host: os.Getenv("SHOP_CLUSTER"), TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

func TestSwitch(t *testing.T) {
	yes := true
	_, err := (&envtest.Environment{UseExistingCluster: &yes, Config: config()}).Start()
	stamp.Must(err)
}

func TestOwnConfig(t *testing.T) {
	c, err := client.New(config(), client.Options{})
	stamp.Must(err)
	_, err = stamp.Order(c, "")
	stamp.Must(err)
}
