package specs

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"example.com/shop/stamp"
)

var _ = Describe("An order", func() {
	BeforeEach(func() { manage("packer") })

	It(`is packed [soon] <b>"订单"</b>`, Serial, FlakeAttempts(3), Label("racy"), func() {
		o := order("")
		time.Sleep(1500 * time.Millisecond)
		Expect(stamp.Of(c, o)()).To(HaveKey("packer"))
	})

	It("has a tight timeout", func() {
		Eventually(stamp.Of(c, order(""))).Should(HaveKey("packer"))
		Eventually(stamp.Of(c, order("")), "400ms").Should(HaveKey("packer"))
	})

	It("has a hasty loop", func() {
		Eventually(stamp.Of(c, order(""))).Should(HaveKey("packer"))
		stamps := stamp.Of(c, order(""))
		// A starved packer moves only once a poll has been repeated, and this loop has given up by then.
		for polls := 0; stamps()["packer"] == ""; time.Sleep(time.Second) {
			polls++
			Expect(polls).To(BeNumerically("<", 2))
		}
	})

	It("has a fixed name", func() {
		Eventually(stamp.Of(c, order("fixed"))).Should(HaveKey("packer"))
		// The first order may come in the cache's first list. This one is sure to come as a watch event.
		Eventually(stamp.Of(c, order(""))).Should(HaveKey("packer"))
	})

	It("tosses a coin", func() {
		Expect(toss()).To(BeTrue())
	})

	DescribeTable("is stamped by", func(name string) {
		Eventually(stamp.Of(c, order(""))).Should(Not(BeEmpty()))
		Expect("packer").To(Equal(name))
	}, Entry("nobody", "nobody"))

	PIt("is pending", func() {})
	It("is skipped", func() { Skip("not today") })
})

var _ = Describe("A parcel", Ordered, func() {
	var stamps func() map[string]string
	BeforeAll(func() { manage("packer") })
	It("is ordered", func() { stamps = stamp.Of(c, order("")) })
	It("is then packed", func() {
		Expect(stamps).NotTo(BeNil())
		Eventually(stamps).Should(HaveKey("packer"))
	})
})

// toss comes up tails every third time, over all processes, so that the test of it cannot flake.
func toss() bool {
	for n := 0; ; n++ {
		err := os.Mkdir(filepath.Join(os.Getenv("SHOP_COINS"), strconv.Itoa(n)), 0o700)
		if !os.IsExist(err) {
			Expect(err).NotTo(HaveOccurred())
			return n%3 != 0
		}
	}
}
