package plane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/unflake/unflake/stress/internal/runner/network"
)

// maxOperations is etcd's default limit on the operations in one transaction.
const maxOperations = 128

// etcd is a client for etcd's JSON gateway, which avoids a dependency on the gRPC client.
type etcd struct {
	url    string
	client *http.Client
}

func newEtcd(url string, in network.Network) etcd {
	return etcd{url, &http.Client{Transport: &http.Transport{DialContext: in.Dial}}}
}

type keyValue struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value,omitempty"`
	Modified int64  `json:"mod_revision,string,omitempty"`
}

type keyRange struct {
	Key      []byte `json:"key"`
	End      []byte `json:"range_end,omitempty"`
	KeysOnly bool   `json:"keys_only,omitempty"`
	Since    int64  `json:"min_mod_revision,omitempty"`
}

// everyKey is the range that etcd interprets as all keys.
var everyKey = keyRange{Key: []byte{0}, End: []byte{0}}

type operation struct {
	Put    *keyValue `json:"request_put,omitempty"`
	Delete *keyRange `json:"request_delete_range,omitempty"`
}

type etcdAnswer struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	}
	Kvs []keyValue
}

type etcdRequest interface {
	keyRange | transaction | watchRequest
}

type transaction struct {
	Success []operation `json:"success"`
}

type watchRequest struct {
	Create keyRange `json:"create_request"`
}

func post[R etcdRequest](ctx context.Context, e etcd, path string, request R) (io.ReadCloser, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url+"/v3/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	resp, err := e.client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("etcd answered %s", resp.Status)
	}
	return resp.Body, nil
}

func ask[R etcdRequest](ctx context.Context, e etcd, path string, request R) (answer etcdAnswer, err error) {
	body, err := post(ctx, e, path, request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = body.Close() }()
	data, err := io.ReadAll(body)
	if err != nil {
		return answer, err
	}
	return answer, json.Unmarshal(data, &answer)
}

func (e etcd) read(ctx context.Context, keys keyRange) (etcdAnswer, error) {
	return ask(ctx, e, "kv/range", keys)
}

// apply runs the operations, and returns the revision of the last change.
func (e etcd) apply(ctx context.Context, operations []operation) (revision int64, err error) {
	for some := range slices.Chunk(operations, maxOperations) {
		answer, err := ask(ctx, e, "kv/txn", transaction{some})
		if err != nil {
			return 0, err
		}
		revision = answer.Header.Revision
	}
	return revision, nil
}

// watch calls seen, in the background, for each write to a key under prefix, until ctx is done.
func (e etcd) watch(ctx context.Context, prefix string, seen func(keyValue)) error {
	end := []byte(prefix)
	end[len(end)-1]++
	body, err := post(ctx, e, "watch", watchRequest{keyRange{Key: []byte(prefix), End: end}})
	if err != nil {
		return err
	}
	go func() {
		defer func() { _ = body.Close() }()
		for stream := json.NewDecoder(body); ; {
			var message struct {
				Result struct{ Events []struct{ Kv keyValue } }
			}
			if stream.Decode(&message) != nil {
				return
			}
			for _, event := range message.Result.Events {
				seen(event.Kv)
			}
		}
	}()
	return nil
}
