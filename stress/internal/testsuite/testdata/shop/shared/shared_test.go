package shared

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"example.com/shop/stamp"
)

// TestLedger keeps its state where every process of the suite does.
func TestLedger(t *testing.T) {
	env := &envtest.Environment{}
	_, err := env.Start()
	stamp.Must(err)
	defer func() { stamp.Must(env.Stop()) }()
	ledger := filepath.Join(os.Getenv("SHOP_COINS"), "ledger")
	entry := filepath.Join(ledger, strconv.Itoa(os.Getpid()))
	stamp.Must(os.MkdirAll(entry, 0o700))
	defer func() { stamp.Must(os.Remove(entry)) }()
	for range 20 {
		time.Sleep(50 * time.Millisecond)
		if entries, _ := os.ReadDir(ledger); len(entries) != 1 {
			time.Sleep(100 * time.Millisecond)
			t.Fatal("the ledger has another entry")
		}
	}
}
