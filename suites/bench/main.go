// Command bench measures unflake on Kueue's own suite, beside plain runs.
// It prints the tables of docs/benchmark.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

const suites = "sigs.k8s.io/kueue/test/integration/singlecluster/"

// flake is a spec that Kueue v0.17.0 has, named for the pull request that mended it later, or one of ours.
type flake struct{ name, pkg, spec string }

// selection returns the flag that picks the spec, of the two for Ginkgo and for plain Go tests.
func (f flake) selection(ginkgo, plain string) string {
	if strings.HasPrefix(f.spec, "Test") {
		return plain + "=" + f.spec
	}
	return ginkgo + "=" + f.spec
}

const core = suites + "controller/core"

var flakes = []flake{
	{"11731", core, "Should delete the admissionCheck when the corresponding clusterQueue is deleted"},
	{"12894", core, "Should dynamically expose metrics based on LocalQueue labels"},
	{"13170", core, "the workload should get the AdditionalChecks added"},
	{"14093", core, "should not delete the workload before retention period elapses"},
	{"11569", suites + "scheduler", "foundation-queue blocks capacity when it is not sure that it can reclaim"},
	{"10753", suites + "scheduler", "Should issue preemption exactly once for each preempted workload"},
	{"12655", suites + "tas", "should respect TAS usage from workload admitted before Topology re-creation"},
	{"short", "./bench/short", "TestAssertsAfterASleep"},
}

// These do not fail.
var (
	steady = flake{"steady", core, "Should delete the resourceFlavor when the corresponding clusterQueue is deleted"}
	short  = flake{"quick", "./bench/short", "TestWaits"}
	heavy  = flake{"heavy", "./bench/short", "TestAfterAHeavySetUp"}
)

type bench struct {
	unflake, dir   string
	seeds, replays int
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.unflake, "unflake", "unflake", "the binary to measure")
	flag.IntVar(&b.seeds, "seeds", 5, "hunts for each flake")
	flag.IntVar(&b.replays, "replays", 4, "runs of each plan that is found")
	only := flag.String("case", "", `pull requests' numbers, "short", "speed" or "package", with commas between`)
	flag.Parse()
	b.dir = must(filepath.Abs("../.unflake/bench"))
	b.prepare()

	cases := map[string]func(){"speed": b.speed, "package": b.wholePackage}
	var names []string
	header := sync.OnceFunc(func() {
		fmt.Println("| Flake | Seed | Verdict | Plain runs to that | Trials from the failure to its answer | Plain runs for those | Answer | Replays that fail |\n| --- | --- | --- | --- | --- | --- | --- | --- |")
	})
	for _, f := range flakes {
		names = append(names, f.name)
		cases[f.name] = func() {
			header()
			b.find(f)
		}
	}
	names = append(names, "speed", "package")
	if *only != "" {
		names = strings.Split(*only, ",")
	}
	for _, name := range names {
		if cases[name] == nil {
			log.Fatalf("no case %q", name)
		}
		cases[name]()
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func output(name string, args ...string) string {
	cmd := exec.Command(name, args...)
	cmd.Stderr = os.Stderr
	return strings.TrimSpace(string(must(cmd.Output())))
}

func moduleDir(path string) string { return output("go", "list", "-m", "-f", "{{.Dir}}", path) }

// prepare lays out the manifests as Kueue's Makefile would.
func (b bench) prepare() {
	check(os.RemoveAll(filepath.Join(b.dir, "project")))
	components := filepath.Join(moduleDir("sigs.k8s.io/kueue"), "config", "components")
	for to, from := range map[string]string{
		"config/components/crd/_output": filepath.Join(components, "crd", "bases"),
		"config/components/webhook":     filepath.Join(components, "webhook"),
		"dep-crds/cluster-autoscaler":   filepath.Join(moduleDir("k8s.io/autoscaler/cluster-autoscaler/apis"), "config", "crd"),
	} {
		check(os.CopyFS(filepath.Join(b.dir, "project", to), os.DirFS(from)))
	}
	check(os.Setenv("PROJECT_DIR", filepath.Join(b.dir, "project")+"/"))
	check(os.Setenv("ARTIFACTS", b.dir))
	check(os.Setenv("KUBEBUILDER_ASSETS", output(b.unflake, "assets")))
}
