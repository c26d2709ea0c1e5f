package runner

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/testsuite"
)

func BenchmarkList(b *testing.B) {
	tmp := b.TempDir()
	suite := must(build.One(b.Context(), build.Options{Dir: testsuite.Copy(b), Patterns: []string{"./many"}, Env: os.Environ(), Scratch: tmp, Log: io.Discard}))
	pool := must(NewPool(Options{Scratch: tmp}))
	defer pool.Close()
	for _, n := range []int{500, 5000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			suite.Env = append(os.Environ(), fmt.Sprint("SHOP_SPECS=", n))
			for b.Loop() {
				if specs := must(pool.List(b.Context(), suite, Selection{})); len(specs) != n {
					b.Fatalf("listed %d specs", len(specs))
				}
			}
		})
	}
}
