package cireport

import (
	"path"
	"regexp"
	"strings"
)

var (
	// prowHeading is a failed case on Prow's page, as a browser copies it: its suite, its name and the name of an icon.
	prowHeading = regexp.MustCompile(`^[\s>*#-]*(?:(\S+|[^\[]*): )?(\[\w+\] .*?|Test\S+)\s*expand_(?:less|more)\b`)
	// specName is a line that names a spec, with or without its suite. The node's type is what tells it from prose.
	specName = regexp.MustCompile("(?:^|: |^[>*#-]+ |`)(\\[It\\] [^`]+)")
	// failedIn ends the text of a Ginkgo failure. The JUnit file, and so Prow, shows no more than that text.
	failedIn = regexp.MustCompile(`\bIn \[[\w ()]+\] at: (\S+\.go):\d+`)
)

// pasted reads the failures that people copy into an issue, which are no whole log.
type pasted struct {
	cases []Case
	// fromProw is set once a heading of Prow's has been seen.
	fromProw bool
	// unnamed collects the lines of a failure whose spec has not been named.
	unnamed Case
}

func (p *pasted) read(line string) {
	switch {
	case strings.Contains(line, "expand_") && prowHeading.MatchString(line):
		heading := prowHeading.FindStringSubmatch(line)
		p.fromProw = true
		p.begin(Case{Package: heading[1], Name: heading[2]})
	case !p.fromProw && strings.Contains(line, "[It] ") && !strings.Contains(line, "In [It] at: ") && specName.MatchString(line):
		p.begin(Case{Name: strings.TrimSpace(specName.FindStringSubmatch(line)[1])})
	}
	current := &p.unnamed
	if n := len(p.cases); n > 0 && p.cases[n-1].Name != "" {
		current = &p.cases[n-1]
	}
	current.mention(line)
	if !strings.Contains(line, "] at: ") || !failedIn.MatchString(line) {
		return
	}
	if file := failedIn.FindStringSubmatch(line)[1]; strings.HasSuffix(file, "_test.go") {
		current.Package = path.Dir(file)
	}
	if current == &p.unnamed {
		p.begin(p.unnamed)
	}
}

func (p *pasted) begin(c Case) {
	c.Failed, p.unnamed = true, Case{}
	p.cases = append(p.cases, c)
}
