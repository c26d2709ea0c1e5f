// Package lent has tests that first check that their plane is as new, and then make a mess of it.
// Each starts an environment of its own.
package lent

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"go.uber.org/goleak"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var (
	ctx = context.Background()
	// fromCache reads what an informer would start with.
	fromCache = &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
)

func start(t *testing.T, env *envtest.Environment) (*WithT, client.Client) {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(time.Minute)
	config, err := env.Start()
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		copied := *env // as a project does that embeds it
		g.Expect(copied.Stop()).To(Succeed())
	})
	c, err := client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	return g, c
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func crd(kind string, versions ...string) *extensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	d := &extensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + strings.ToLower(kind) + ".example.com"},
		Spec: extensionsv1.CustomResourceDefinitionSpec{
			Group: strings.ToLower(kind) + ".example.com", Scope: extensionsv1.ClusterScoped,
			Names: extensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
		},
	}
	for i, version := range versions {
		d.Spec.Versions = append(d.Spec.Versions, extensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Schema: &extensionsv1.CustomResourceValidation{OpenAPIV3Schema: &extensionsv1.JSONSchemaProps{Type: "object"}},
		})
	}
	return d
}

func custom(kind, version string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": strings.ToLower(kind) + ".example.com/" + version, "kind": kind, "metadata": map[string]any{"name": "one"},
	}}
}

func guard(name, of string) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "guard.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: ptr.To(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "default", Name: "none", Path: ptr.To("guard")}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{of}},
			}},
		}},
	}
}

func TestLeftovers(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	var secrets corev1.SecretList
	g.Expect(c.List(ctx, &secrets, fromCache)).To(Succeed())
	g.Expect(secrets.Items).To(BeEmpty())

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "mess"}}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "mess", Name: "kept", Finalizers: []string{"example.com/never"}}}
	g.Expect(c.Create(ctx, namespace)).To(Succeed())
	g.Expect(c.Create(ctx, secret)).To(Succeed())
	g.Expect(c.Delete(ctx, secret)).To(Succeed())
	g.Expect(c.Delete(ctx, namespace)).To(Succeed())
}

func TestOlderObjects(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	var roles rbacv1.ClusterRoleList
	var namespaces corev1.NamespaceList
	g.Expect(c.List(ctx, &roles, fromCache)).To(Succeed())
	g.Expect(c.List(ctx, &namespaces, fromCache)).To(Succeed())
	g.Expect(roles.Items).To(ContainElement(HaveField("Name", "view")))
	g.Expect(namespaces.Items).To(HaveEach(HaveField("Labels", Not(HaveKey("mess")))))

	g.Expect(c.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "view"}})).To(Succeed())
	label := client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"labels":{"mess":"yes"}}}`))
	g.Expect(c.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, label)).To(Succeed())
}

func TestOwnCRD(t *testing.T) {
	env := &envtest.Environment{}
	g, c := start(t, env)
	g.Expect(c.Create(ctx, custom("Crate", "v1"))).To(MatchError(meta.IsNoMatchError, "has no match"))

	g.Expect(envtest.InstallCRDs(env.Config, envtest.CRDInstallOptions{CRDs: []*extensionsv1.CustomResourceDefinition{crd("Crate", "v1")}, MaxTime: time.Minute})).Error().NotTo(HaveOccurred())
	g.Eventually(func() error { return c.Create(ctx, custom("Crate", "v1")) }).Should(Succeed())
}

func TestOwnWebhookConfiguration(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	create := func() error { return c.Create(ctx, &corev1.Secret{ObjectMeta: named("one")}, client.DryRunAll) }
	g.Expect(create()).To(Succeed())

	dead := guard("dead", "secrets")
	dead.Webhooks[0].ClientConfig.Service.Path = nil
	g.Expect(c.Create(ctx, dead)).To(Succeed())
	g.Eventually(create).ShouldNot(Succeed())
}

func TestOwnRole(t *testing.T) {
	env := &envtest.Environment{}
	g, admin := start(t, env)
	user, err := env.AddUser(envtest.User{Name: "clerk"}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	clerk, err := client.New(user.Config(), client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	list := func() error { return clerk.List(ctx, &corev1.SecretList{}) }
	g.Expect(list()).To(MatchError(apierrors.IsForbidden, "is forbidden"))

	g.Expect(admin.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "clerk"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "clerk"}},
	})).To(Succeed())
	g.Eventually(list).Should(Succeed())
}

func TestServiceAddresses(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	g.Expect(c.Create(ctx, &corev1.Service{ObjectMeta: named("till"), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, ClusterIP: "10.0.0.99", Ports: []corev1.ServicePort{{Port: 80, NodePort: 30099}},
	}})).To(Succeed())
}

func TestKubeConfigAndKubectl(t *testing.T) {
	env := &envtest.Environment{}
	g, _ := start(t, env)
	config, err := clientcmd.RESTConfigFromKubeConfig(env.KubeConfig)
	g.Expect(err).NotTo(HaveOccurred())
	c, err := client.New(config, client.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: named("one")})).To(Succeed())

	user, err := env.AddUser(envtest.User{Name: "boss", Groups: []string{"system:masters"}}, nil)
	g.Expect(err).NotTo(HaveOccurred())
	kubectl, err := user.Kubectl()
	g.Expect(err).NotTo(HaveOccurred())
	out, _, err := kubectl.Run("get", "secrets", "--namespace=default", "--output=name", "--cache-dir="+t.TempDir())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(io.ReadAll(out)).To(BeEquivalentTo("secret/one\n"))
}

func TestIsKilledHalfway(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	g.Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: named("one")})).To(Succeed())
	if os.Mkdir(os.Getenv("SHOP_COINS")+"/halfway", 0o700) == nil {
		g.Expect(syscall.Kill(os.Getpid(), syscall.SIGKILL)).To(Succeed())
		time.Sleep(time.Minute)
	}
}

func TestStopEndsItsConnections(t *testing.T) {
	before, env := goleak.IgnoreCurrent(), &envtest.Environment{}
	g, c := start(t, env)
	g.Expect(c.List(ctx, &corev1.SecretList{})).To(Succeed())
	g.Expect(env.Stop()).To(Succeed())
	g.Expect(c.List(ctx, &corev1.SecretList{})).To(MatchError(syscall.ECONNREFUSED))
	g.Eventually(func() error { return goleak.Find(before) }).Should(Succeed())
}

func TestLimitsInAGeneratedNamespace(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "team-"}}
	g.Expect(c.Create(ctx, namespace)).To(Succeed())
	limits(g, c, namespace.Name)
}

func TestLimits(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	limits(g, c, "default")
}

func limits(g Gomega, c client.Client, namespace string) {
	create := func() error {
		return c.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "big"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "big", Image: "big", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("2")}},
		}}}}, client.DryRunAll)
	}
	g.Expect(create()).To(Succeed())
	limit := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "small"}}
	limit.Spec.Limits = []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Max: corev1.ResourceList{"cpu": resource.MustParse("1")}}}
	g.Expect(c.Create(ctx, limit)).To(Succeed())
	g.Eventually(create).ShouldNot(Succeed())
	g.Expect(c.Delete(ctx, limit)).To(Succeed())
}

func TestThreeAtOnce(t *testing.T) {
	for range 3 {
		g, c := start(t, &envtest.Environment{})
		g.Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: named("one")})).To(Succeed())
	}
}

func TestStopsItsAPIServer(t *testing.T) {
	env := &envtest.Environment{}
	g, c := start(t, env)
	g.Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: named("one")})).To(Succeed())
	g.Expect(env.ControlPlane.APIServer.Stop()).To(Succeed())
	g.Expect(c.List(ctx, &corev1.SecretList{})).NotTo(Succeed())
	g.Expect(env.ControlPlane.APIServer.Start()).To(Succeed())
	g.Eventually(func() error { return c.Get(ctx, client.ObjectKey{Namespace: "default", Name: "one"}, &corev1.Secret{}) }).Should(Succeed())
}

// TestWebhooksCRDsAndFlags must not get the plane of the other tests, nor they this one.
func TestWebhooksCRDsAndFlags(t *testing.T) {
	env := &envtest.Environment{CRDs: []*extensionsv1.CustomResourceDefinition{crd("Box", "v1", "v2")}}
	env.WebhookInstallOptions.ValidatingWebhooks = append(env.WebhookInstallOptions.ValidatingWebhooks, guard("guard", "configmaps"))
	env.WebhookInstallOptions.IgnoreSchemeConvertible = true
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.7.0.0/24").Set("etcd-prefix", "/elsewhere")
	g, c := start(t, env)
	g.Expect(env.CRDs).To(ConsistOf(HaveField("Spec.Conversion.Strategy", extensionsv1.WebhookConverter)))
	g.Expect(c.Create(ctx, &corev1.Service{ObjectMeta: named("till"), Spec: corev1.ServiceSpec{ClusterIP: "10.7.0.9", Ports: []corev1.ServicePort{{Port: 80}}}})).To(Succeed())

	hooks := env.WebhookInstallOptions
	server := webhook.NewServer(webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir})
	server.Register("/convert", http.HandlerFunc(convert))
	server.Register("/guard", &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Denied("not today")
	})})
	go func() { _ = server.Start(ctx) }()
	g.Eventually(func() error { return c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("one")}, client.DryRunAll) }).Should(MatchError(ContainSubstring("not today")))

	for _, version := range []string{"v1", "v2"} {
		boxes := &unstructured.UnstructuredList{Object: custom("Box", version).Object}
		g.Expect(c.List(ctx, boxes, fromCache)).To(Succeed())
		g.Expect(boxes.Items).To(BeEmpty())
	}
	box := custom("Box", "v2")
	g.Expect(c.Create(ctx, box)).To(Succeed())
	g.Expect(box.GetAnnotations()).To(HaveKey("converted"))
}

func convert(w http.ResponseWriter, r *http.Request) {
	var review extensionsv1.ConversionReview
	_ = json.NewDecoder(r.Body).Decode(&review)
	review.Response = &extensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: "Success"}, ConvertedObjects: review.Request.Objects}
	for i, raw := range review.Request.Objects {
		var object unstructured.Unstructured
		_ = object.UnmarshalJSON(raw.Raw)
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		object.SetAnnotations(map[string]string{"converted": "by the suite"})
		review.Response.ConvertedObjects[i].Raw, _ = object.MarshalJSON()
	}
	_ = json.NewEncoder(w).Encode(review)
}

func TestStartsOneEnvironmentTwice(t *testing.T) {
	env := &envtest.Environment{}
	for range 2 {
		g, c := start(t, env)
		g.Expect(c.Create(ctx, &corev1.Secret{ObjectMeta: named("one")})).To(Succeed())
		g.Expect(env.Stop()).To(Succeed())
	}
}
