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

// disclosure decides what a suite's trials may tell. CI jobs have credentials in their environment, and publish our report.
type disclosure struct {
	credentials secrets.Set
	// literals is the strings and numbers in the project's source.
	literals func() string
	// names has the real names of the specs that are known by masked ones.
	names sync.Map
}

func disclosureOf(suite *build.Suite) *disclosure {
	return &disclosure{
		credentials: secrets.Credentials(suite.Env, suite.Flags.Build),
		literals:    sync.OnceValue(func() string { return gosrc.Literals(suite.OwnFiles()) }),
	}
}

// MaskFlag takes the credentials out of a flag that a plan is to store.
func (p *Pool) MaskFlag(suite *build.Suite, flag string) string {
	d := p.historyOf(suite).disclosure
	if strings.Contains(flag, "=") {
		return d.credentials.Mask(flag)
	}
	return d.publicName(flag) // it may be a build tag that happens to be a weak password too
}

// Quotable returns the change with its value if a remedy or a patch may quote that, and else as the field being set.
func (p *Pool) Quotable(suite *build.Suite, c model.Change) model.Change {
	d := p.historyOf(suite).disclosure
	return d.quotable(c, d.credentials.Mask)
}

// commonplace matches the values that every project's source has: a boolean, or a count.
var commonplace = regexp.MustCompile(`^(true|false|-?\d{1,3})$`)

// quotable keeps a value only if it is a condition's, or stands in the project's source. Any other may come from
// the environment, or differ in the next run.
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

// publicName masks a spec's name only for a credential that the source does not have too. A password such as "test"
// would otherwise rename the specs, and change the ids of their findings.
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

// renamed returns the job with each spec's name put through a function.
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

// maskText takes out the values of the trial's Secrets, and the suite's credentials.
func (r *record) maskText(text string) string {
	return r.disclosure.credentials.Mask(r.secrets.Mask(text))
}

// mask takes them out of a whole outcome. The failure's ID stays as it is.
func (r *record) mask(o *model.Outcome) {
	// A copy, so that the outcome does not keep the whole record alive.
	o.Mask = (&record{disclosure: r.disclosure, secrets: r.secrets}).maskText
	if f := o.Failure; f != nil {
		f.Message = o.Mask(f.Message)
		f.Says = failure.Summary(f.Message)
	}
	// A trace repeats a few texts thousands of times.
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
