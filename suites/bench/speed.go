package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const stressTool = "golang.org/x/tools/cmd/stress"

// speed measures trials a minute on a spec that does not fail.
func (b bench) speed() {
	plain := b.plain(steady)
	check(os.Setenv("GOBIN", b.dir))
	output("go", "install", "github.com/onsi/ginkgo/v2/ginkgo", stressTool)

	r, _ := b.hunt(steady, 1, 3*time.Minute)
	ours := float64(r.Specs[0].Trials) / r.Seconds * 60
	fmt.Printf("\n| Tool | Trials a minute | unflake runs this many times more |\n| --- | --- | --- |\n| unflake, workers of up to %d MiB | %.0f | |\n", r.WorkerMiB, ours)
	row := func(tool string, runs int, took time.Duration) {
		rate := float64(runs) / took.Minutes()
		fmt.Printf("| %s | %.1f | %.1f |\n", tool, rate, ours/rate)
	}

	const repeats = 4
	began := time.Now()
	output(filepath.Join(b.dir, "ginkgo"), "--repeat", fmt.Sprint(repeats-1), "--focus", steady.spec, plain[0])
	row("`ginkgo --repeat`", repeats, time.Since(began))

	for perCPU := 1; perCPU <= 3; perCPU++ {
		parallel := perCPU * runtime.NumCPU()
		began = time.Now()
		output(filepath.Join(b.dir, "stress"), append([]string{"-p", fmt.Sprint(parallel), "-count", fmt.Sprint(2 * parallel)}, plain...)...)
		row(fmt.Sprintf("`stress -p %d`", parallel), 2*parallel, time.Since(began))
	}
}
