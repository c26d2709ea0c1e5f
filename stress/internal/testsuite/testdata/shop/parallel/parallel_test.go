// Package parallel has two subtests that pass alone, and use one name at the same time.
package parallel

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestSizes(t *testing.T) {
	env := &envtest.Environment{}
	config, err := env.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	c, err := client.New(config, client.Options{})
	require.NoError(t, err)

	// The pause decides which of the two fails, so that the test of this suite does not flake.
	for pause, size := range []string{"small", "large"} {
		t.Run(size, func(t *testing.T) {
			t.Parallel()
			time.Sleep(time.Duration(pause) * 500 * time.Millisecond)
			box := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "box"}}
			require.NoError(t, c.Create(t.Context(), box))
			time.Sleep(2 * time.Second)
			require.NoError(t, c.Delete(t.Context(), box))
		})
	}
}
