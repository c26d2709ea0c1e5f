package many

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	_ "sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestShop(t *testing.T) { RunSpecs(t, "Shop") }

var _ = Describe("A catalogue", func() {
	n, _ := strconv.Atoi(os.Getenv("SHOP_SPECS"))
	for i := range n {
		It(fmt.Sprint("has the article ", i), Label("catalogue"), func() {})
	}
})
