package ci_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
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

// TestEvictionReachesTheHunt runs the Job's script with stand-ins for its programs.
func TestEvictionReachesTheHunt(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	text, err := os.ReadFile("job.yaml")
	job := &batchv1.Job{}
	g.Expect(errors.Join(err, yaml.Unmarshal(text, job))).To(Succeed())
	for name, script := range map[string]string{
		"git": "mkdir project", "go": "",
		"unflake": `if [ "$1" = merge ]; then cp "$DATA/finished" "$DATA/merged"; exit; fi
			trap 'sleep 0.2; touch "$DATA/finished"; exit 2' TERM; touch "$DATA/hunting"; while :; do sleep 0.05; done`,
	} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700)).To(Succeed())
	}
	shell := exec.CommandContext(t.Context(), "bash", "-euc", job.Spec.Template.Spec.Containers[0].Args[0])
	shell.Dir = dir
	shell.Env = strings.Fields("REPOSITORY=r PACKAGES=p BUDGET=1h SHARDS=1 UNFLAKE=u NIGHT=n JOB_COMPLETION_INDEX=0")
	shell.Env = append(shell.Env, "DATA="+dir, "PATH="+dir+":"+os.Getenv("PATH"))
	g.Expect(shell.Start()).To(Succeed())
	g.Eventually(filepath.Join(dir, "hunting"), "1m").Should(BeAnExistingFile())
	g.Expect(shell.Process.Signal(syscall.SIGTERM)).To(Succeed())
	g.Expect(shell.Wait()).To(Succeed())
	g.Expect(filepath.Join(dir, "merged")).To(BeAnExistingFile())
}
