package traps

import (
	"context"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func echo(_ context.Context, _ client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["call"] != "" {
		cm.Data["echo"] = cm.Data["call"]
	}
	return nil
}

// weigh writes its result at once, and then tidies up for a second.
func weigh(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
	if cm.Data["weight"] != "" {
		return nil
	}
	defer time.Sleep(time.Second)
	return c.Patch(ctx, cm.DeepCopy(), merge(`{"data":{"weight":"heavy"}}`))
}

// book does its work some time after it first sees an item, as a controller that batches does.
func book() step {
	var timer *time.Timer
	DeferCleanup(func() {
		if timer != nil {
			timer.Stop()
		}
	})
	return func(ctx context.Context, c client.Client, cm *corev1.ConfigMap) error {
		if later := cm.DeepCopy(); timer == nil {
			timer = time.AfterFunc(1500*time.Millisecond, func() { _ = c.Patch(context.WithoutCancel(ctx), later, merge(`{"data":{"booked":"yes"}}`)) })
		}
		return nil
	}
}

// Both specs must wait for the weight. The booking has nothing to do with it: at the spec's own pace
// it comes before the Consistently, and in a trial that hurries the polls it comes after.
var _ = DescribeTable("A crate stays heavy", func(booked bool) {
	controllers := []func(ctrl.Manager) error{items("valley", echo), items("scales", weigh)}
	if booked {
		controllers = append(controllers, items("bookkeeper", book()))
	}
	start(controllers...)
	cm := create()
	for i := range 8 {
		Expect(k8s.Patch(ctx, cm, merge(`{"data":{"call":"`+strconv.Itoa(i)+`"}}`))).To(Succeed())
		Eventually(state(cm, "echo"), "3s").Should(Equal(strconv.Itoa(i)))
	}
	Consistently(state(cm, "weight"), "300ms", "10ms").Should(Equal("heavy"))
},
	Entry("with no bystander", false),
	Entry("beside a bookkeeper", true),
)
