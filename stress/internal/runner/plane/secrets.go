package plane

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// secretLog collects the values of the Secrets written to etcd. It covers writers that the engine does not see, such as kubectl.
type secretLog struct {
	mu     sync.Mutex
	values [][]byte
}

func (l *secretLog) add(written keyValue) {
	var envelope runtime.Unknown
	var secret corev1.Secret
	// A deletion has no value, and an encrypted one cannot be read.
	if envelope.Unmarshal(bytes.TrimPrefix(written.Value, protobufMagic)) != nil || secret.Unmarshal(envelope.Raw) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values = slices.AppendSeq(l.values, maps.Values(secret.Data))
}

func (l *secretLog) take() [][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	values := l.values
	l.values = nil
	return values
}

// Secrets returns the Secret values written to the loan's control planes since the previous call.
func (l *Loan) Secrets() (values [][]byte) {
	for _, lent := range l.planes {
		if lent.baseline != nil {
			values = append(values, lent.secrets.take()...)
		}
	}
	return values
}
