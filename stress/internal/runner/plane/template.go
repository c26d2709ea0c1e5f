package plane

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/runner/network"
)

// cloneLimit is far longer than a clone needs on a busy machine. One that takes longer is stuck on the suite's webhooks.
const cloneLimit = time.Minute

// template is all that it takes to start another control plane like one that a suite has just started. A clone runs none
// of the suite's code, so it can start while trials run, and it need not install the CRDs.
type template struct {
	settings string
	started  model.Started
	// etcd and server are the commands of the original, and files what they and the trials read, by path in its folder.
	etcd, server model.Program
	files        map[string][]byte
	// values is in the order of writing, and resources is what the API server's discovery lists.
	values    []keyValue
	resources []string
}

// newTemplate describes a control plane that no trial has used yet. root is the folder of all trials and control planes.
func newTemplate(p *plane, started model.Started, values []keyValue, root string) (*template, error) {
	if len(p.launched) != 2 {
		return nil, errors.New("it does not consist of one etcd and one API server")
	}
	t := &template{settings: p.settings, started: started, etcd: p.launched[0], server: p.launched[1], files: map[string][]byte{}, resources: p.api.groups}
	t.values = slices.SortedFunc(slices.Values(values), func(a, b keyValue) int { return cmp.Compare(a.Modified, b.Modified) })
	t.values = slices.DeleteFunc(t.values, func(kv keyValue) bool { return isHeartbeat(string(kv.Key)) })
	t.adoptTrialFiles(root)
	err := filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if path == t.etcd.Dir {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			t.files[strings.TrimPrefix(path, p.dir)], err = os.ReadFile(path)
		}
		return err
	})
	return t, err
}

// adoptTrialFiles rewrites the API server's flags that name files of the first trial, which are removed when it ends.
func (t *template) adoptTrialFiles(root string) {
	t.server.Args = slices.Clone(t.server.Args)
	for i, arg := range t.server.Args {
		name, path, _ := strings.Cut(arg, "=")
		if !strings.HasPrefix(path, root+"/") || strings.HasPrefix(path, t.started.Dir+"/") {
			continue
		}
		// An output is a link into the control plane's folder.
		if output, err := os.Readlink(path); err == nil {
			t.server.Args[i] = name + "=" + output
		} else if input, err := os.ReadFile(path); err == nil {
			t.files["/input"+name] = input
			t.server.Args[i] = name + "=" + t.started.Dir + "/input" + name
		}
	}
}

// move is how a clone's folder and ports differ from the original's.
type move struct {
	// flags rewrites commands and addresses. urls rewrites stored data, in which a bare number could be anything.
	flags, urls *strings.Replacer
}

// moveTo chooses free ports for a clone.
func (t *template) moveTo(p *plane) (move, error) {
	addresses := []string{t.started.Host}
	if !t.started.FixedWebhookPort {
		addresses = append(addresses, "https://"+t.started.WebhookAddress)
	}
	for _, arg := range t.etcd.Args {
		_, value, _ := strings.Cut(arg, "=")
		addresses = append(addresses, value)
	}
	flags, urls := []string{t.started.Dir, p.dir}, []string{}
	for _, address := range addresses {
		parsed, err := url.Parse(address)
		if err != nil || cmp.Or(parsed.Port(), "0") == "0" {
			continue
		}
		listener, err := p.network.Listen("127.0.0.1:0")
		if err != nil {
			return move{}, err
		}
		// The listeners stay open until all are chosen, so that the ports differ.
		defer func() { _ = listener.Close() }()
		old := parsed.Port()
		_, free, _ := net.SplitHostPort(listener.Addr().String())
		if len(free) != len(old) {
			return move{}, fmt.Errorf("port %s cannot replace %s in protobuf, which stores the length of a string", free, old)
		}
		flags = append(flags, ":"+old, ":"+free, "-port="+old, "-port="+free)
		urls = append(urls, ":"+old+"/", ":"+free+"/")
	}
	return move{strings.NewReplacer(flags...), strings.NewReplacer(urls...)}, nil
}

func (m move) program(original model.Program) model.Program {
	moved := original
	moved.Dir, moved.Health, moved.Args = m.flags.Replace(original.Dir), m.flags.Replace(original.Health), nil
	for _, arg := range original.Args {
		moved.Args = append(moved.Args, m.flags.Replace(arg))
	}
	return moved
}

func (m move) data(original []byte) []byte {
	var moved bytes.Buffer
	_, _ = m.urls.WriteString(&moved, string(original)) // a Buffer cannot fail
	return moved.Bytes()
}

// startClone starts the control plane from a template.
func (p *plane) startClone(ctx context.Context, t *template) error {
	ctx, cancel := context.WithTimeout(ctx, cloneLimit)
	defer cancel()
	m, err := t.moveTo(p)
	if err != nil {
		return err
	}
	for name, content := range t.files {
		path := filepath.Join(p.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, m.data(content), 0o600)); err != nil {
			return err
		}
	}
	started := t.started
	started.Etcd, started.Host, started.WebhookAddress = m.flags.Replace(started.Etcd), m.flags.Replace(started.Host), m.flags.Replace(started.WebhookAddress)
	if err := p.launch(ctx, m.program(t.etcd)); err != nil {
		return err
	}
	if err := fill(ctx, started.Etcd, p.network, t.values, m); err != nil {
		return err
	}
	if err := p.launch(ctx, m.program(t.server)); err != nil {
		return err
	}
	_, err = p.takeBaseline(ctx, started, t.resources)
	return err
}

// fill writes the values to an empty etcd. Each gets its original revision, which is the resourceVersion that the suite has seen.
func fill(ctx context.Context, address string, in network.Network, values []keyValue, m move) (err error) {
	store := newEtcd(address, in)
	defer store.client.CloseIdleConnections()
	var revision int64
	for _, kv := range values {
		put := []operation{{Put: &keyValue{Key: kv.Key, Value: m.data(kv.Value)}}}
		for err == nil && revision < kv.Modified {
			revision, err = store.apply(ctx, put)
		}
	}
	return err
}
