package fix

import (
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"example.com/shop/stamp"
)

var _ = It("is packed and billed", func() {
	Expect(os.Getenv("SHOP_GENERATED")).To(BeAnExistingFile())
	manage("packer", "biller")
	stamps := stamp.Of(c, order(""))
	Eventually(stamps).ShouldNot(BeEmpty())
	time.Sleep(time.Second)
	Expect(stamps()).To(HaveLen(2))
})
