package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// A failed spec leaves objects that would mislead the next trial, and a new control plane
// costs as much as ten trials. So what the trial created is deleted straight from etcd.

// checkpoint is the state of a worker before a trial.
type checkpoint struct {
	stores map[string]etcdRange // by etcd's address
}

type etcdRange struct {
	Header struct {
		Revision int64 `json:"revision,string"`
	}
	Count int64 `json:"count,string"`
	Kvs   []struct {
		Key     []byte
		Created int64 `json:"create_revision,string"`
	}
}

type etcdQuery struct {
	Key       []byte `json:"key"`
	End       []byte `json:"range_end,omitempty"`
	CountOnly bool   `json:"count_only,omitempty"`
	KeysOnly  bool   `json:"keys_only,omitempty"`
	Since     int64  `json:"min_mod_revision,omitempty"`
}

var (
	etcdClient = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	everyKey   = []byte{0}
)

func askEtcd(address, method string, query etcdQuery) (answer etcdRange, err error) {
	body, err := json.Marshal(query)
	if err != nil {
		return answer, err
	}
	resp, err := etcdClient.Post("http://"+address+"/v3/kv/"+method, "application/json", bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("etcd answered %s", resp.Status)
	}
	return answer, json.NewDecoder(resp.Body).Decode(&answer)
}

// checkpoint returns nil if the state cannot be told.
func (e *Engine) checkpoint() *checkpoint {
	c := &checkpoint{stores: map[string]etcdRange{}}
	e.mu.Lock()
	for _, s := range e.servers {
		if !s.stopping {
			c.stores[s.addresses[1]] = etcdRange{}
		}
	}
	e.mu.Unlock()
	for address := range c.stores {
		var err error
		if c.stores[address], err = askEtcd(address, "range", etcdQuery{Key: everyKey, End: everyKey, CountOnly: true}); err != nil {
			return nil
		}
	}
	return c
}

// rollBack reports whether the worker is again as it was at the checkpoint.
func (e *Engine) rollBack(before *checkpoint) bool {
	now := e.checkpoint()
	if before == nil || now == nil || len(before.stores) != len(now.stores) {
		return false
	}
	for address, then := range before.stores {
		if !rollBackStore(address, then) {
			return false
		}
	}
	return true
}

func rollBackStore(address string, then etcdRange) bool {
	// A manager that outlives the spec may answer the deletes with writes of its own.
	for range 3 {
		changed, err := askEtcd(address, "range", etcdQuery{Key: everyKey, End: everyKey, KeysOnly: true, Since: then.Header.Revision + 1})
		if err != nil {
			return false
		}
		deleted := 0
		for _, kv := range changed.Kvs {
			switch {
			case isHousekeeping(string(kv.Key)):
				if kv.Created > then.Header.Revision {
					changed.Count--
				}
			case kv.Created <= then.Header.Revision:
				return false
			default:
				if _, err := askEtcd(address, "deleterange", etcdQuery{Key: kv.Key}); err != nil {
					return false
				}
				deleted++
			}
		}
		if deleted == 0 {
			return changed.Count == then.Count
		}
		time.Sleep(100 * time.Millisecond)
	}
	return false
}

// isHousekeeping reports whether a key is a heartbeat or etcd's compaction mark.
func isHousekeeping(key string) bool {
	rest, stored := strings.CutPrefix(key, "/registry/")
	resource, _, _ := strings.Cut(rest, "/")
	return !stored || resource == "leases" || resource == "masterleases" || resource == "peerserverleases"
}
