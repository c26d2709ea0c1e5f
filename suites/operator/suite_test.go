package operator_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/harness"
	"github.com/unflake/unflake/suites/operator"
)

var (
	ctx     = context.Background()
	env     *harness.Env
	manager *harness.Manager
	set     *fixtures.Set
	lamp    *operator.Lamp
)

func TestOperator(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "Operator")
}

var _ = BeforeSuite(func() {
	env = harness.Start(GinkgoT(), harness.Options{CRDs: []string{"crds"}, AddToScheme: operator.AddToScheme})
})

var _ = BeforeEach(func() {
	ns := env.Namespace(GinkgoT())
	manager = env.Manager(GinkgoT(), operator.Setup)
	set = fixtures.New(GinkgoT(), env.Client, fixtures.Options{Namespace: ns})
	lamp = &operator.Lamp{Spec: operator.LampSpec{Colour: "white"}}
})

// light reads the lamp's ConfigMap.
func light() (*corev1.ConfigMap, error) {
	return fixtures.Get(ctx, env.Client, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lamp.Namespace, Name: lamp.Name}})()
}

func shine(colour string) OmegaMatcher { return HaveField("Data", HaveKeyWithValue("colour", colour)) }

func red(l *operator.Lamp) { l.Spec.Colour = "red" }
