package ci_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/unflake/unflake/harness"
)

func TestTheAPIServerTakesTheJobs(t *testing.T) {
	env, g := harness.Start(t, harness.Options{}), NewWithT(t)
	read := func(name string) string {
		text, err := os.ReadFile(name)
		g.Expect(err).NotTo(HaveOccurred())
		return string(text)
	}
	checkScript := func(pod corev1.PodSpec) {
		script := pod.Containers[0].Args[0]
		g.Expect(exec.Command("bash", "-n", "-c", script).CombinedOutput()).To(BeEmpty())
		g.Expect(script).NotTo(Or(ContainSubstring("$("), ContainSubstring("$$")), "the kubelet would expand it")
	}

	const queue = "kueue.x-k8s.io/queue-name"
	for text, label := range map[string]string{read("job.yaml"): "", strings.Replace(read("job.yaml"), "# "+queue, queue, 1): "nightly"} {
		job := &batchv1.Job{}
		g.Expect(yaml.UnmarshalStrict([]byte(text), job)).To(Succeed())
		job.Namespace = "default"
		g.Expect(env.Client.Create(t.Context(), job)).To(Succeed())
		g.Expect(job.Labels[queue]).To(Equal(label))
		g.Expect(job.Spec.CompletionMode).To(HaveValue(Equal(batchv1.IndexedCompletion)))
		g.Expect(job.Spec.Template.Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: "SHARDS", Value: strconv.Itoa(int(*job.Spec.Completions))}))
		checkScript(job.Spec.Template.Spec)
	}

	var prow struct{ Periodics []corev1.Pod }
	g.Expect(yaml.Unmarshal([]byte(read("prow.yaml")), &prow)).To(Succeed())
	pod := &prow.Periodics[0]
	pod.Namespace, pod.Name = "default", "periodic"
	g.Expect(env.Client.Create(t.Context(), pod)).To(Succeed())
	checkScript(pod.Spec)
}
