package runner

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/gosrc"
	"github.com/unflake/unflake/stress/internal/runner/failure"
	"github.com/unflake/unflake/stress/internal/runner/secrets"
)

// disclosure decides which values from a suite's trials may be published. CI jobs have
// credentials in their environment, and they publish the report.
type disclosure struct {
	credentials secrets.Set
	// literals returns the string and number literals in the project's source.
	literals func() string
	// names maps masked spec names to the real ones.
	names sync.Map
}

func disclosureOf(suite *build.Suite) *disclosure {
	return &disclosure{
		credentials: secrets.Credentials(suite.Env, suite.Flags.Build),
		literals:    sync.OnceValue(func() string { return gosrc.Literals(suite.OwnFiles()) }),
	}
}

// MaskFlag masks the credentials in a flag that will be stored in a plan.
func (p *Pool) MaskFlag(suite *build.Suite, flag string) string {
	d := p.historyOf(suite).disclosure
	if strings.Contains(flag, "=") {
		return d.credentials.Mask(flag)
	}
	return d.publicName(flag) // it may be a build tag that happens to equal a weak password
}

// Quotable returns the change in a form that a remedy or patch may quote. A value that is unsafe to quote becomes model.Set.
func (p *Pool) Quotable(suite *build.Suite, c model.Change) model.Change {
	d := p.historyOf(suite).disclosure
	return d.quotable(c, d.credentials.Mask)
}

// commonplace matches values that occur in every project's source: booleans and small integers.
var commonplace = regexp.MustCompile(`^(true|false|-?\d{1,3})$`)

// quotable keeps a value only if it belongs to a status condition or appears in the project's
// source. Any other value may come from the environment, or differ in the next run.
func (d *disclosure) quotable(c model.Change, mask func(string) string) model.Change {
	if c.Path == "" || c.Value == "" || c.Value == model.Set {
		return model.Change{Path: mask(c.Path), Value: c.Value}
	}
	known := strings.Contains(c.Path, "conditions[") || commonplace.MatchString(c.Value) || strings.Contains(d.literals(), c.Value)
	if !known || mask(c.Value) != c.Value {
		c.Value = model.Set
	}
	c.Path = mask(c.Path)
	return c
}

// publicName masks credentials in a name, unless they also appear in the project's source. A
// password such as "test" would otherwise rename the specs, and change the IDs of their findings.
func (d *disclosure) publicName(name string) string {
	masked := d.credentials.MaskUnless(name, func(value string) bool { return strings.Contains(d.literals(), value) })
	if masked != name {
		d.names.Store(masked, name)
	}
	return masked
}

func (d *disclosure) realName(public string) string {
	if name, masked := d.names.Load(public); masked {
		return name.(string)
	}
	return public
}

// renamed returns the job with rename applied to every spec name.
func (j Job) renamed(rename func(string) string) Job {
	j.Spec = j.Spec.renamed(rename)
	j.After, j.HeldAfter = mapped(j.After, rename), mapped(j.HeldAfter, rename)
	return j
}

func (s Spec) renamed(rename func(string) string) Spec {
	s.Name, s.Labels, s.Predecessors = rename(s.Name), mapped(s.Labels, rename), mapped(s.Predecessors, rename)
	return s
}

func mapped[T any](all []T, change func(T) T) []T {
	all = slices.Clone(all)
	for i := range all {
		all[i] = change(all[i])
	}
	return all
}

// maskText masks the values of the trial's Secrets and the suite's credentials.
func (r *record) maskText(text string) string {
	return r.disclosure.credentials.Mask(r.secrets.Mask(text))
}

// mask masks Secret values and credentials throughout an outcome. It does not change the failure's ID.
func (r *record) mask(o *model.Outcome) {
	// Bind Mask to a minimal copy, so that the outcome does not keep the whole record in memory.
	o.Mask = (&record{disclosure: r.disclosure, secrets: r.secrets}).maskText
	failures, failedSpecs := []*model.Failure{o.Failure}, map[string]*model.Failure{}
	for name, f := range o.FailedSpecs {
		failures = append(failures, f)
		failedSpecs[r.disclosure.publicName(name)] = f
	}
	o.FailedSpecs = failedSpecs
	for _, f := range failures {
		if f != nil {
			f.Message = o.Mask(f.Message)
			f.Says = failure.Difference(f.Message)
		}
	}
	// Memoize, because a trace repeats a few strings thousands of times.
	mask, publicName := memoized(o.Mask), memoized(r.disclosure.publicName)
	for i := range o.Trace {
		e := &o.Trace[i]
		switch e.Type {
		case model.NodeBegan, model.Violated:
			e.Text = mask(e.Text)
		case model.Changed:
			e.Text = publicName(e.Text)
		}
		e.Namespace, e.Name = publicName(e.Namespace), publicName(e.Name)
		for j, c := range e.Changes {
			e.Changes[j] = r.disclosure.quotable(c, mask)
		}
	}
	for i, h := range o.Holdings {
		o.Holdings[i].Name = publicName(h.Name)
	}
}

func memoized(f func(string) string) func(string) string {
	known := map[string]string{}
	return func(text string) string {
		if _, ok := known[text]; !ok {
			known[text] = f(text)
		}
		return known[text]
	}
}
