package plane

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/netip"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/network"
)

// converter stands in for the suite's conversion webhook during a reset. The API server converts
// even deleted objects, and if the webhook does not answer, that version's watch cache is down
// for a second. The objects are being deleted, so their contents do not matter.
type converter struct {
	address string
	pair    tls.Certificate
}

// newConverter returns nil if the control plane has no conversion webhook.
func newConverter(started model.Started) (*converter, error) {
	if len(started.Converted) == 0 {
		return nil, nil
	}
	pair, err := tls.X509KeyPair(started.WebhookCert, started.WebhookKey)
	return &converter{started.WebhookAddress, pair}, err
}

// serve runs the webhook until stop is called. If it cannot listen, the reset only takes a second longer.
func (c *converter) serve(in network.Network) (stop func()) {
	if c == nil || !isLoopback(c.address) {
		return func() {}
	}
	listener, err := in.Listen(c.address)
	if err != nil {
		return func() {}
	}
	listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{c.pair}})
	server := &http.Server{Handler: http.HandlerFunc(relabel), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // Serve returns when stop is called
	return func() {
		_ = listener.Close()
		_ = server.Close()
	}
}

func isLoopback(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil && parsed.Addr().IsLoopback()
}

type conversionReview struct {
	APIVersion string             `json:"apiVersion"`
	Kind       string             `json:"kind"`
	Request    *conversionPayload `json:"request,omitempty"`
	Response   *conversionPayload `json:"response,omitempty"`
}

type conversionPayload struct {
	UID       string                       `json:"uid"`
	Desired   json.RawMessage              `json:"desiredAPIVersion,omitempty"`
	Objects   []map[string]json.RawMessage `json:"objects,omitempty"`
	Converted []map[string]json.RawMessage `json:"convertedObjects,omitempty"`
	Result    json.RawMessage              `json:"result,omitempty"`
}

// relabel converts objects by changing only their apiVersion.
func relabel(w http.ResponseWriter, r *http.Request) {
	var review conversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Kind != "ConversionReview" || review.Request == nil {
		http.Error(w, "only conversions are served", http.StatusBadRequest)
		return
	}
	for _, object := range review.Request.Objects {
		object["apiVersion"] = review.Request.Desired
	}
	review.Response = &conversionPayload{UID: review.Request.UID, Converted: review.Request.Objects, Result: json.RawMessage(`{"status":"Success"}`)}
	review.Request = nil
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // on error, the API server retries
}
