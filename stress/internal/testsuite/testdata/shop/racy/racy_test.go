package racy

import (
	"testing"
	"time"

	_ "sigs.k8s.io/controller-runtime/pkg/envtest"
)

func TestCounter(t *testing.T) {
	n := 0
	go func() { n++ }()
	time.Sleep(50 * time.Millisecond)
	t.Log(n)
}
