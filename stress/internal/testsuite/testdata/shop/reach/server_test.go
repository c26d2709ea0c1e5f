package reach

import (
	"context"
	"errors"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"example.com/shop/stamp"
)

const crates = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crates.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Crate, plural: crates},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`

func create(object client.Object) {
	GinkgoHelper()
	Expect(c.Create(ctx, object)).To(Succeed())
	DeferCleanup(func(ctx context.Context) {
		Expect(c.Delete(ctx, object)).To(Succeed())
		Eventually(c.Get).WithArguments(ctx, client.ObjectKeyFromObject(object), object).ShouldNot(Succeed())
	})
}

// guardSecrets has the API server ask that address before it creates a Secret.
func guardSecrets(address string) {
	create(&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "guard"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "guard.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
		ClientConfig: admissionv1.WebhookClientConfig{URL: &address, CABundle: env.WebhookInstallOptions.LocalServingCAData},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create},
			Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
		}},
	}}})
}

func createSecret(name string) error {
	return c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}, client.DryRunAll)
}

// serveGuard serves a webhook that admits a Secret only if the cache has an order of its name.
func serveGuard(orders client.Reader) (address string) {
	o := env.WebhookInstallOptions
	server := webhook.NewServer(webhook.Options{Host: o.LocalServingHost, Port: o.LocalServingPort, CertDir: o.LocalServingCertDir})
	server.Register("/guard", &admission.Webhook{Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
		return admission.ValidationResponse(orders.Get(ctx, client.ObjectKey{Namespace: req.Namespace, Name: req.Name}, &corev1.ConfigMap{}) == nil, "no such order")
	})})
	run(server)
	Eventually(func() error { return server.StartedChecker()(nil) }).Should(Succeed())
	return fmt.Sprintf("https://%s:%d/guard", o.LocalServingHost, o.LocalServingPort)
}

var _ = Describe("The API server", func() {
	twins("with a new role", func() func() error {
		name := "clerk-" + rand.String(5)
		user := must(env.AddUser(envtest.User{Name: name}, config))
		clerk := must(client.New(user.Config(), client.Options{}))
		create(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
			RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		})
		return func() error { return clerk.List(ctx, &corev1.SecretList{}) }
	})
	twins("with a new webhook", func() func() error {
		guardSecrets(serveGuard(c))
		return func() error {
			if createSecret("stray") == nil {
				return errors.New("admitted")
			}
			return nil
		}
	})
	twins("with a new CRD", func() func() error {
		crd := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(crates), &crd.Object)).To(Succeed())
		create(crd)
		all := must(dynamic.NewForConfig(config)).Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "crates"})
		return func() error {
			_, err := all.List(ctx, metav1.ListOptions{})
			return err
		}
	})
	twins("with a webhook that reads a cache", func() func() error {
		guardSecrets(serveGuard(runningCache()))
		Eventually(createSecret).WithArguments("stray").ShouldNot(Succeed())
		order := must(stamp.Order(c, ""))
		return func() error { return createSecret(order.Name) }
	})
})
