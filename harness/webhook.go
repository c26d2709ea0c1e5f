package harness

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

// webhookServer records whether any webhook is registered, so that start waits for the server only then.
type webhookServer struct {
	webhook.Server
	used atomic.Bool
}

func (s *webhookServer) Register(path string, hook http.Handler) {
	s.used.Store(true)
	s.Server.Register(path, hook)
}

// hangUpWith closes a server's connections when ctx ends. Otherwise shutdown waits five seconds for a connection that
// the API server opened and never used.
func hangUpWith(ctx context.Context) func(*tls.Config) {
	return func(c *tls.Config) {
		c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			context.AfterFunc(ctx, func() { _ = hello.Conn.Close() })
			return nil, nil
		}
	}
}
