// Command bench measures unflake on Kueue's own suite, beside Ginkgo's --repeat and
// x/tools' stress. It prints the tables of docs/benchmark.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const suites = "sigs.k8s.io/kueue/test/integration/singlecluster/"

// flake is a spec that Kueue v0.17.0 has, and that the pull request mended later.
type flake struct {
	pr, pkg, spec string
	// extra ones run only when they are named.
	extra bool
}

var flakes = []flake{
	{"11731", "controller/core", "Should delete the admissionCheck when the corresponding clusterQueue is deleted", false},
	{"12894", "controller/core", "Should dynamically expose metrics based on LocalQueue labels", false},
	{"13170", "controller/core", "the workload should get the AdditionalChecks added", false},
	{"14093", "controller/core", "should not delete the workload before retention period elapses", false},
	{"11569", "scheduler", "foundation-queue blocks capacity when it is not sure that it can reclaim", true},
	{"10753", "scheduler", "Should issue preemption exactly once for each preempted workload", true},
	{"12655", "tas", "should respect TAS usage from workload admitted before Topology re-creation", true},
}

var steady = flake{pkg: "controller/core", spec: "Should delete the resourceFlavor when the corresponding clusterQueue is deleted"}

type bench struct {
	unflake, dir string
	seeds        int
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.unflake, "unflake", "unflake", "the binary to measure")
	flag.IntVar(&b.seeds, "seeds", 5, "hunts for each flake")
	only := flag.String("case", "", `pull requests' numbers or "speed", with commas between`)
	flag.Parse()
	b.dir = must(filepath.Abs("../.unflake/bench"))
	b.prepare()

	chosen := func(name string) bool { return slices.Contains(strings.Split(*only, ","), name) }
	ran := false
	for _, f := range flakes {
		if chosen(f.pr) || *only == "" && !f.extra {
			if !ran {
				fmt.Println("| PR | Seed | Fails when | Held trials to the first failure | Seconds to the finding | In plain runs | Replays that fail |\n| --- | --- | --- | --- | --- | --- | --- |")
			}
			ran = true
			b.find(f)
		}
	}
	if chosen("speed") || *only == "" {
		b.speed()
	} else if !ran {
		log.Fatalf("no case %q", *only)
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
