package cireport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/types"
)

// parseGinkgoReport decodes one spec at a time, since their logs make the file large.
func parseGinkgoReport(r io.Reader) (all []Case, err error) {
	dec := json.NewDecoder(r)
	if err := eachOf(dec, func() error {
		cases, err := parseGinkgoSuite(dec)
		all = append(all, cases...)
		return err
	}); err != nil {
		return nil, fmt.Errorf("not a Ginkgo JSON report, or cut off: %w", err)
	}
	return all, nil
}

func parseGinkgoSuite(dec *json.Decoder) (cases []Case, err error) {
	type timed struct {
		Case
		began time.Time
	}
	var specs []timed
	var dir string
	readSpec := func() error {
		var s types.SpecReport
		err := dec.Decode(&s)
		if ran(s) {
			specs = append(specs, timed{caseOf(s), s.StartTime})
		}
		return err
	}
	err = eachOf(dec, func() error {
		switch key, err := dec.Token(); {
		case err != nil:
			return err
		case key == "SuitePath":
			return dec.Decode(&dir)
		case key == "SpecReports":
			return eachOf(dec, readSpec)
		}
		return dec.Decode(new(json.RawMessage))
	})
	slices.SortStableFunc(specs, func(a, b timed) int { return a.began.Compare(b.began) })
	for _, s := range specs {
		s.Package = dir
		cases = append(cases, s.Case)
	}
	return cases, err
}

// eachOf calls read for each entry of the list or object that comes next, which may be null.
func eachOf(dec *json.Decoder, read func() error) error {
	open, err := dec.Token()
	if _, opens := open.(json.Delim); !opens {
		return err
	}
	for dec.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

func ran(s types.SpecReport) bool {
	return s.Failed() || s.LeafNodeType == types.NodeTypeIt && !s.State.Is(types.SpecStateSkipped|types.SpecStatePending)
}

func caseOf(s types.SpecReport) Case {
	c := Case{Name: cmp.Or(s.FullText(), "["+s.LeafNodeType.String()+"]"), Failed: s.Failed(), Process: s.ParallelProcess}
	f := s.Failure
	// A spec that passed on a later attempt has flaked too.
	if !c.Failed && len(s.AdditionalFailures) > 0 {
		c.Failed, f = true, s.AdditionalFailures[0].Failure
	}
	c.mention(f.Location.String() + "\n" + f.Location.FullStackTrace)
	return c
}

// maxName is longer than any spec's name. What goes on is its output.
const maxName = 2 << 10

const failedStates = `FAIL|FAILED|PANICKED!?|TIMEDOUT|ABORTED|INTERRUPTED`

var (
	suiteBegins = regexp.MustCompile(`^Running Suite: .* - (/.*)$`)
	// Ginkgo prints the second form when it runs several suites.
	randomSeed = regexp.MustCompile(`^(?:Random Seed: |\[)(\d{1,18})(?:( - will randomize all specs)?$|\] .* - \d+/\d+ specs)`)
	// Ginkgo prints such a heading as a spec ends.
	specHeading = regexp.MustCompile(`^(• \[(` + failedStates + `)\]|.*↺ \[FLAKEY TEST[^\]]*\]) \[[\d.]+ seconds\]$`)
	// At the end it sums the failures up, each with its name and the failure's line.
	summaryEntry = regexp.MustCompile(`^\[(?:` + failedStates + `)\] (.+)`)
	location     = regexp.MustCompile(`^\S.*\.go:\d+$`)
)

// console follows what a Ginkgo suite prints.
type console struct {
	// dir is the suite's folder, if it has been printed.
	dir          string
	seed         int64
	randomizeAll bool
	failed       []Case
	// spec is the one that is being printed, and name the part of its name that no line has followed yet.
	spec Case
	name string
	// naming is set while lines may belong to its name.
	naming, summing bool
}

func (c *console) read(line string) {
	line = strings.TrimSpace(line)
	switch {
	case strings.HasPrefix(line, "Running Suite: ") && suiteBegins.MatchString(line):
		c.dir, c.summing = suiteBegins.FindStringSubmatch(line)[1], false
	case (strings.HasPrefix(line, "Random Seed: ") || strings.HasPrefix(line, "[")) && randomSeed.MatchString(line):
		c.next()
		found := randomSeed.FindStringSubmatch(line)
		c.seed, _ = strconv.ParseInt(found[1], 10, 64) // the pattern has only as many digits as fit
		c.randomizeAll, c.summing, c.naming = found[2] != "", false, false
	case strings.HasPrefix(line, "Summarizing "):
		c.next()
		c.summing = true
	case strings.HasPrefix(line, "------------------------------"):
		c.next()
	case strings.HasSuffix(line, " seconds]") && specHeading.MatchString(line):
		// With -v the name has come first.
		c.spec.Failed, c.naming, c.name = true, c.spec.Name == "", ""
	case c.summing && summaryEntry.MatchString(line):
		c.next()
		c.spec.Failed, c.name = true, summaryEntry.FindStringSubmatch(line)[1]
	case line == "" || len(c.name) > maxName:
		c.naming, c.name = false, ""
	case c.naming && c.name != "" && location.MatchString(line):
		c.spec.Name = strings.TrimSpace(c.spec.Name + " " + c.name)
		c.spec.mention(line)
		c.name = ""
	case c.naming:
		c.name += " " + line
		c.spec.mention(line)
	case c.spec.Failed:
		c.spec.mention(line)
	}
}

// next ends the spec that is being printed.
func (c *console) next() {
	if c.spec.Failed && c.spec.Name != "" {
		c.spec.Seed, c.spec.RandomizeAll = c.seed, c.randomizeAll
		c.failed = append(c.failed, c.spec)
	}
	c.spec, c.name, c.naming = Case{Package: c.dir}, "", true
}

// end returns the failed specs. If the process crashed, the one that -v had begun to print is among them.
func (c *console) end(crashed bool) []Case {
	c.spec.Failed = c.spec.Failed || crashed && c.dir != "" && !c.summing
	c.next()
	return c.failed
}
