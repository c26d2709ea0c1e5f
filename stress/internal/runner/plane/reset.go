package plane

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/machine"
)

const (
	// startupIdle is how long etcd must go without a write before the API server's startup counts as finished.
	startupIdle = 150 * time.Millisecond
	// resetLimit is the timeout of a reset. It is about how long a new control plane takes to start on a busy machine.
	resetLimit = 15 * time.Second
	// maxGrowth is the factor by which a control plane's memory may grow before it is replaced. It bounds API server leaks.
	maxGrowth = 2
)

// baseline is a control plane's state just after it first started. A reset restores this state.
type baseline struct {
	etcd   etcd
	api    *apiServer
	values map[string]original
	// prefix is the API server's key prefix in etcd.
	prefix    string
	converter *converter
	// startMemory is the control plane's memory use after its first trial.
	startMemory int64
	// remembered is set once admission may have cached a LimitRange or ResourceQuota, which it keeps for 30 seconds.
	remembered     atomic.Bool
	secrets        secretLog
	webhookAddress string
	endWatches     context.CancelFunc
}

// original is a key's state in the baseline.
type original struct {
	// value is nil for a CRD or an APIService. A reset cannot restore those, and they would take megabytes for each control plane.
	value    []byte
	digest   [sha256.Size]byte
	modified int64
}

func originalOf(kv keyValue) original {
	o := original{value: kv.Value, digest: sha256.Sum256(kv.Value), modified: kv.Modified}
	if kind, err := kindOf(kv.Value); err == nil && kind.definesAPI() {
		o.value = nil
	}
	return o
}

// heartbeats match the keys that the API server updates by itself. A reset ignores them.
var heartbeats = []string{"compact_rev_key", "/masterleases/", "/peerserverleases/", "/leases/kube-system/apiserver-", "/leases/kube-system/kube-apiserver-"}

func isHeartbeat(key string) bool {
	return slices.ContainsFunc(heartbeats, func(part string) bool { return strings.Contains(key, part) })
}

// takeBaseline records the state of a control plane that has just started, and returns all that etcd holds.
// It first waits until discovery lists the resources.
func (p *plane) takeBaseline(ctx context.Context, started model.Started, resources []string) (all []keyValue, err error) {
	b := &baseline{etcd: newEtcd(started.Etcd, p.network), values: map[string]original{}, webhookAddress: started.WebhookAddress}
	if b.api, err = newAPIServer(ctx, started, p.network, resources); err != nil {
		return nil, err
	}
	if b.converter, err = newConverter(started); err != nil {
		return nil, err
	}
	if p.version, err = b.api.version(); err != nil {
		return nil, err
	}
	if all, err = b.readWhenStill(ctx); err != nil {
		return nil, err
	}
	p.emptySpareLog()
	for _, kv := range all {
		b.values[string(kv.Key)] = originalOf(kv)
		if prefix, ok := strings.CutSuffix(string(kv.Key), "/namespaces/kube-system"); ok {
			b.prefix = prefix
		}
	}
	var watching context.Context
	watching, b.endWatches = context.WithCancel(context.Background())
	p.baseline = b
	return all, errors.Join(b.etcd.watch(watching, b.prefix+"/secrets/", b.secrets.add), b.watchRemembered(watching, "limitranges"), b.watchRemembered(watching, "resourcequotas"))
}

func (b *baseline) readWhenStill(ctx context.Context) ([]keyValue, error) {
	for last := int64(0); ; time.Sleep(startupIdle) {
		now, err := b.etcd.read(ctx, keyRange{Key: []byte("/")})
		if err != nil {
			return nil, err
		}
		if now.Header.Revision == last {
			all, err := b.etcd.read(ctx, everyKey)
			return all.Kvs, err
		}
		last = now.Header.Revision
	}
}

// watchRemembered watches for objects that admission caches by namespace, even after they are deleted
// from etcd. It ignores namespaces with generated names, because no later trial uses the same name.
func (b *baseline) watchRemembered(ctx context.Context, resource string) error {
	return b.etcd.watch(ctx, b.prefix+"/"+resource+"/", func(written keyValue) {
		namespace := b.prefix + "/namespaces/" + path.Base(path.Dir(string(written.Key)))
		stored, err := b.etcd.read(ctx, keyRange{Key: []byte(namespace)})
		if err != nil || len(stored.Kvs) > 0 && !hasGeneratedName(stored.Kvs[0].Value) {
			b.remembered.Store(true)
		}
	})
}

func (b *baseline) close() {
	b.endWatches()
	b.etcd.client.CloseIdleConnections()
}

// reset restores the control plane to its baseline. After an error, the control plane must not be reused.
func (p *plane) reset() error {
	p.memory = machine.MemoryOf(p.group.ID())
	if p.startMemory == 0 {
		p.startMemory = p.memory
	}
	switch {
	case !p.healthy():
		return errors.New("its etcd or API server was stopped")
	case p.memory > maxGrowth*p.startMemory:
		return errors.New("its memory has doubled")
	case p.remembered.Load():
		return errors.New("the API server has cached a LimitRange or ResourceQuota")
	}
	ctx, cancel := context.WithTimeout(context.Background(), resetLimit)
	defer cancel()
	defer p.converter.serve(p.network)()
	// The API server may react to a change by making one of its own, so repeat until nothing differs.
	for {
		changes, err := p.changes(ctx)
		if err != nil || len(changes) == 0 {
			return errors.Join(err, p.api.awaitConverted(ctx))
		}
		if err := p.undo(ctx, changes); err != nil {
			return err
		}
	}
}

// change is a key that differs from the baseline. Its value is the current one, or the baseline's if the key was deleted.
type change struct {
	key   string
	value []byte
}

func (b *baseline) changes(ctx context.Context) (found []change, err error) {
	keys := everyKey
	keys.KeysOnly = true
	now, err := b.etcd.read(ctx, keys)
	if err != nil {
		return nil, err
	}
	missing := maps.Clone(b.values)
	oldest := int64(0)
	for _, kv := range now.Kvs {
		key := string(kv.Key)
		delete(missing, key)
		if kv.Modified != b.values[key].modified && !isHeartbeat(key) && (oldest == 0 || kv.Modified < oldest) {
			oldest = kv.Modified
		}
	}
	for key, was := range missing {
		if !isHeartbeat(key) {
			found = append(found, change{key, was.value})
		}
	}
	if oldest == 0 {
		return found, nil
	}
	keys = everyKey
	keys.Since = oldest
	written, err := b.etcd.read(ctx, keys)
	for _, kv := range written.Kvs {
		key := string(kv.Key)
		if was, ok := b.values[key]; ok && was.digest == sha256.Sum256(kv.Value) {
			was.modified = kv.Modified
			b.values[key] = was
		} else if !isHeartbeat(key) {
			found = append(found, change{key, kv.Value})
		}
	}
	return found, err
}

// undo restores the keys to the baseline, and waits until the API server's caches have caught up.
func (b *baseline) undo(ctx context.Context, changes []change) error {
	byKind := map[storedKind][]operation{}
	for _, c := range changes {
		was, old := b.values[c.key]
		kind, err := kindOf(c.value)
		switch {
		case old && was.value == nil:
			return fmt.Errorf("the trial changed %s, which existed before the trial", path.Base(c.key))
		case err != nil:
			return fmt.Errorf("%s: %w", c.key, err)
		case old:
			byKind[kind] = append(byKind[kind], operation{Put: &keyValue{Key: []byte(c.key), Value: was.value}})
		default:
			byKind[kind] = append(byKind[kind], operation{Delete: &keyRange{Key: []byte(c.key)}})
		}
	}
	revisions := map[storedKind]int64{}
	// Delete objects before the CRDs and APIServices that define their kinds.
	for _, definitions := range []bool{false, true} {
		for kind, operations := range byKind {
			if kind.definesAPI() != definitions {
				continue
			}
			revision, err := b.etcd.apply(ctx, operations)
			if err != nil {
				return err
			}
			revisions[kind] = revision
		}
	}
	return b.api.awaitCaches(ctx, revisions)
}
