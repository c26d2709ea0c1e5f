// Package waits has twenty ways to wait for an order to be packed. Each is correct, and has a twin that
// then takes the order to be billed too.
package waits

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/shop/stamp"
)

const timeout, interval = 3 * time.Second, 20 * time.Millisecond

var (
	ctx    = context.Background()
	direct client.WithWatch
	cached client.Client
	// signals has a channel for each order, which is closed once the manager's cache has it packed.
	signals sync.Map
)

func signalOf(name string) chan struct{} {
	signal, _ := signals.LoadOrStore(name, make(chan struct{}))
	return signal.(chan struct{})
}

func TestMain(m *testing.M) {
	env := &envtest.Environment{}
	config, err := env.Start()
	stamp.Must(err)
	direct, err = client.NewWithWatch(config, client.Options{})
	stamp.Must(err)
	mgr, stop := stamp.Start(config, "packer", "biller")
	<-mgr.Elected()
	cached = mgr.GetClient()
	informer, err := mgr.GetCache().GetInformer(ctx, &corev1.ConfigMap{})
	stamp.Must(err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		if order := after.(*corev1.ConfigMap); order.Data["packer"] != before.(*corev1.ConfigMap).Data["packer"] {
			close(signalOf(order.Name))
		}
	}})
	stamp.Must(err)
	code := m.Run()
	stamp.Must(errors.Join(stop(), env.Stop()))
	os.Exit(code)
}

type order struct {
	*testing.T
	*corev1.ConfigMap
	signal chan struct{}
}

func (o order) packed() bool { return stamp.Of(direct, o.ConfigMap)()["packer"] != "" }

// then calls f once the order is packed.
func (o order) then(f func()) {
	go func() {
		<-o.signal
		f()
	}()
}

var ways = []struct {
	name string
	wait func(order)
}{
	{"Eventually", func(o order) { NewWithT(o.T).Eventually(o.packed, timeout).Should(BeTrue()) }},
	{"Eventually_with_a_context", func(o order) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		NewWithT(o.T).Eventually(limited, o.packed).Should(BeTrue())
	}},
	{"Eventually_repeatedly", func(o order) { NewWithT(o.T).Eventually(o.packed, timeout).MustPassRepeatedly(3).Should(BeTrue()) }},
	{"Eventually_on_a_channel", func(o order) { NewWithT(o.T).Eventually(o.signal, timeout).Should(BeClosed()) }},
	{"testify", func(o order) { require.Eventually(o.T, o.packed, timeout, interval) }},
	{"testify_with_T", func(o order) {
		require.EventuallyWithT(o.T, func(c *assert.CollectT) { assert.True(c, o.packed()) }, timeout, interval)
	}},
	{"poll_until_timeout", func(o order) {
		require.NoError(o.T, wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(ctx context.Context) (bool, error) {
			err := direct.Get(ctx, client.ObjectKeyFromObject(o.ConfigMap), o.ConfigMap)
			return o.Data["packer"] != "", err
		}))
	}},
	{"backoff", func(o order) {
		require.NoError(o.T, wait.ExponentialBackoff(wait.Backoff{Duration: interval, Factor: 2, Steps: 8}, func() (bool, error) { return o.packed(), nil }))
	}},
	{"retry", func(o order) {
		require.NoError(o.T, retry.OnError(wait.Backoff{Duration: 5 * interval, Steps: 30}, func(error) bool { return true }, func() error {
			if !o.packed() {
				return errors.New("not packed")
			}
			return nil
		}))
	}},
	{"loop_with_a_deadline", func(o order) {
		for end := time.Now().Add(timeout); !o.packed(); time.Sleep(interval) {
			require.True(o.T, time.Now().Before(end))
		}
	}},
	{"loop_with_a_count", func(o order) {
		for range 60 {
			if o.packed() {
				return
			}
			time.Sleep(2 * interval)
		}
	}},
	{"ticker", func(o order) {
		for tick, end := time.Tick(interval), time.After(timeout); !o.packed(); {
			select {
			case <-tick:
			case <-end:
				o.Fatal("gave up")
			}
		}
	}},
	{"goroutine", func(o order) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		go func() {
			defer cancel()
			for !o.packed() && limited.Err() == nil {
				time.Sleep(interval)
			}
		}()
		<-limited.Done()
	}},
	{"list", func(o order) {
		for end := time.Now().Add(timeout); time.Now().Before(end); time.Sleep(interval) {
			var orders corev1.ConfigMapList
			require.NoError(o.T, direct.List(ctx, &orders, client.MatchingFields{"metadata.name": o.ConfigMap.Name}))
			if orders.Items[0].Data["packer"] != "" {
				return
			}
		}
	}},
	{"cached_reads", func(o order) {
		for end := time.Now().Add(timeout); stamp.Of(cached, o.ConfigMap)()["packer"] == "" && time.Now().Before(end); {
			time.Sleep(interval)
		}
	}},
	{"watch", func(o order) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		events, err := direct.Watch(limited, &corev1.ConfigMapList{}, client.MatchingFields{"metadata.name": o.ConfigMap.Name})
		require.NoError(o.T, err)
		for event := range events.ResultChan() {
			if now, ok := event.Object.(*corev1.ConfigMap); ok && now.Data["packer"] != "" {
				return
			}
		}
	}},
	{"channel", func(o order) {
		select {
		case <-o.signal:
		case <-time.After(timeout):
			o.Fatal("no signal")
		}
	}},
	{"context", func(o order) {
		limited, cancel := context.WithTimeout(ctx, timeout)
		o.then(cancel)
		<-limited.Done()
	}},
	{"wait_group", func(o order) {
		var group sync.WaitGroup
		group.Add(1)
		o.then(group.Done)
		group.Wait()
	}},
	{"flag_in_memory", func(o order) {
		var done atomic.Bool
		o.then(func() { done.Store(true) })
		for end := time.Now().Add(timeout); !done.Load() && time.Now().Before(end); {
			time.Sleep(interval)
		}
	}},
}

func TestWait(t *testing.T) {
	for _, way := range ways {
		wait := func(t *testing.T) *corev1.ConfigMap {
			made, err := stamp.Order(direct, "")
			require.NoError(t, err)
			way.wait(order{t, made, signalOf(made.Name)})
			return made
		}
		t.Run(way.name, func(t *testing.T) {
			made := wait(t)
			require.Contains(t, stamp.Of(direct, made)(), "packer")
		})
		t.Run(way.name+"_twin", func(t *testing.T) {
			made := wait(t)
			time.Sleep(300 * time.Millisecond)
			require.Contains(t, stamp.Of(direct, made)(), "biller")
		})
	}
}
