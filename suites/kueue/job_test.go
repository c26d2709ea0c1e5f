package kueue_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/unflake/unflake/fixtures"
	"github.com/unflake/unflake/fixtures/kueue"
)

var _ = Describe("A batch Job", func() {
	withKueue(kueue.Options{Scheduler: true, Jobs: true})

	It("runs once its workload is admitted", func() {
		q := queues.Chain(fixtures.NewChecks(1))
		typed := &batchv1.Job{}
		typed.Labels = map[string]string{"kueue.x-k8s.io/queue-name": q.LocalQueue.Name()}
		typed.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
			Name: "main", Image: "pause", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1")}},
		}}}
		job := queues.Create(typed)
		Expect(typed.Spec.Suspend).To(HaveValue(BeTrue()))

		queues.WorkloadOf(job).SetCheck(q.Checks[0], fixtures.Ready)
		Eventually(job.Get).Should(HaveField("Object", HaveKeyWithValue("spec", HaveKeyWithValue("suspend", false))))
	})
})
