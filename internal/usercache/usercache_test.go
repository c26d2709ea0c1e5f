package usercache

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestPruneRemovesWhatIsNotUsed(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	fill := func(name string) string {
		dir, _ := Path("modules", name)
		if err := Fill(t.Context(), dir, func() {}, func(to string) error { return os.WriteFile(filepath.Join(to, "file"), make([]byte, 1<<20), 0o600) }); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	long := time.Now().Add(-MaxAge - time.Hour)
	for _, name := range []string{"old", "used", "spared"} {
		if err := os.Chtimes(fill(name), long, long); err != nil {
			t.Fatal(err)
		}
	}
	modules := filepath.Dir(fill("used"))
	Prune(time.Now(), filepath.Join(modules, "spared"))
	if left, _ := filepath.Glob(filepath.Join(modules, "*", "file")); len(left) != 2 || exists(filepath.Join(modules, "old")) || Size()>>20 != 2 {
		t.Errorf("left %q, of %d bytes", left, Size())
	}
}
