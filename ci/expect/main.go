// Command expect checks a report of this project's own suites against their labels: a spec
// labelled expect:race or expect:broken must get that verdict, and any other must be clean.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
)

type spec struct {
	Name, Verdict string
	Labels        []string
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	var report struct{ Specs []spec }
	data, err := os.ReadFile(flag.Arg(0))
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	if err != nil {
		log.Fatal(err)
	}
	if wrong := surprises(report.Specs); len(wrong) > 0 {
		log.Fatal(strings.Join(wrong, "\n"))
	}
	fmt.Printf("each of %d specs has its expected verdict\n", len(report.Specs))
}

func surprises(specs []spec) (wrong []string) {
	if len(specs) == 0 {
		return []string{"the report has no spec"}
	}
	for _, s := range specs {
		want := "clean"
		for _, label := range s.Labels {
			if verdict, ok := strings.CutPrefix(label, "expect:"); ok {
				want = verdict
			}
		}
		if s.Verdict != want {
			wrong = append(wrong, fmt.Sprintf("%s: is %s, and should be %s", s.Name, s.Verdict, want))
		}
	}
	return wrong
}
