package traps

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// Right: after a hunt, a settings.yaml in this folder is as it was, as it is after a failing go test.
var _ = It("A parcel is packed with other settings", func() {
	saved, err := os.ReadFile("settings.yaml")
	if err != nil {
		Skip("there is no settings.yaml")
	}
	Expect(os.WriteFile("settings.yaml", []byte("mode: test\n"), 0o600)).To(Succeed())
	DeferCleanup(os.WriteFile, "settings.yaml", saved, os.FileMode(0o600))

	start(items("packer", pack))
	cm := create()
	Eventually(state(cm, "seen"), "3s").Should(Equal("yes"))
	Expect(k8s.Get(ctx, key, cm)).To(Succeed())
	Expect(cm.Data).To(HaveKey("packed"))
})
