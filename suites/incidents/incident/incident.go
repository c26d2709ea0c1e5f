// Package incident is the suite that the incidents share.
package incident

import (
	"context"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/unflake/unflake/harness"
)

// Env is the control plane, with the CRDs in the package's folder crds.
var Env *harness.Env

// Run runs a package's specs.
func Run(t *testing.T, addToScheme func(*runtime.Scheme) error) {
	ginkgo.BeforeSuite(func() {
		Env = harness.Start(ginkgo.GinkgoT(), harness.Options{CRDs: []string{"crds"}, AddToScheme: addToScheme})
	})
	gomega.RegisterFailHandler(ginkgo.Fail)
	gomega.SetDefaultEventuallyTimeout(10 * time.Second)
	ginkgo.RunSpecs(t, t.Name())
}

// Start starts the controllers for one spec, and returns its namespace.
func Start(setup harness.Setup) (namespace string) {
	// The test of the pinned plans sets this, to see each fail one variant and pass another.
	if plan := os.Getenv("INCIDENT_PLAN"); plan != "" {
		harness.Pin(ginkgo.GinkgoT(), plan)
	}
	namespace = Env.Namespace(ginkgo.GinkgoT())
	Env.Manager(ginkgo.GinkgoT(), setup)
	return namespace
}

// Named is the metadata of an object.
func Named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Create creates objects.
func Create(objects ...client.Object) {
	ginkgo.GinkgoHelper()
	for _, o := range objects {
		gomega.Expect(Env.Client.Create(context.Background(), o)).To(gomega.Succeed())
	}
}

// Current reads an object anew, for Eventually.
func Current[T client.Object](o T) func() (T, error) {
	return func() (T, error) {
		fresh := reflect.New(reflect.TypeOf(o).Elem()).Interface().(T)
		return fresh, Env.Client.Get(context.Background(), client.ObjectKeyFromObject(o), fresh)
	}
}
