package patches

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestWithTestify(t *testing.T) {
	node := &corev1.Node{}
	require.NoError(t, k8s.Create(ctx, node))
	require.NoError(t, k8s.Get(ctx, client.ObjectKeyFromObject(node), node))
	assert.True(t, node.Spec.Unschedulable)
	node.Spec.PodCIDR = "10.0.0.0/24"
	require.NoError(t, k8s.Update(ctx, node))
	require.NoError(t, k8s.Delete(ctx, node))
}

func TestAfterEventually(t *testing.T) {
	secret := &corev1.Secret{}
	require.Eventually(t, func() bool { return k8s.Get(ctx, client.ObjectKey{Name: "one"}, secret) == nil }, timeout, interval)
	assert.NotEmpty(t, secret.Data)
	assert.Equal(t, "yes", answer)
}
