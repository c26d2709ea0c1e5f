package plane

import (
	"context"
	"slices"

	"github.com/unflake/unflake/stress/internal/runner/network"
)

const (
	// minPlanes is how many control planes a suite gets whether or not they are in use. Two CPUs start about as many
	// during a spec's first two controls. Beyond that, there are spares more than are in use.
	minPlanes, spares = 5, 2
	// maxTemplates covers the clusters of the two packages that a hunt may be in at once. Each takes a few MiB.
	maxTemplates = 6
	// maxFailedClones allows for one clone that fails by chance, because a port was taken after it was chosen.
	maxFailedClones = 2
)

// supply is the pool's state for starting clones. Pool.mu guards it.
type supply struct {
	// templates has the newest last.
	templates []*template
	// failed counts the clones that did not start, by their settings.
	failed map[string]int
	// cloning counts the clones that are starting, and waiting the processes that need one.
	cloning, waiting map[kind]int
	// needUnused counts those of the waiting processes that cannot take a used control plane.
	needUnused map[kind]int
	// expected has the settings of the control planes that the next trials are likely to ask for.
	expected []string
}

func newSupply() supply {
	return supply{failed: map[string]int{}, cloning: map[kind]int{}, waiting: map[kind]int{}, needUnused: map[kind]int{}}
}

func (p *Pool) addTemplate(t *template) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.templateOf(t.settings) == nil {
		p.templates = slices.Concat(p.templates[max(0, len(p.templates)+1-maxTemplates):], []*template{t})
	}
}

func (s *supply) templateOf(settings string) *template {
	i := slices.IndexFunc(s.templates, func(t *template) bool { return t.settings == settings })
	if i < 0 || s.failed[settings] >= maxFailedClones {
		return nil
	}
	return s.templates[i]
}

func (p *Pool) expect(settings []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expected = slices.Clone(settings)
}

// awaitIdle returns an idle control plane. If there is none, it starts a clone, and takes that or one that a trial
// returns sooner. It returns nil if there is no template.
func (p *Pool) awaitIdle(ctx context.Context, k kind, unused bool) *plane {
	defer context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changed.Broadcast()
	})()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting[k]++
	defer func() { p.waiting[k]-- }()
	if unused {
		p.needUnused[k]++
		// Once this process gives up, another may take what was kept for it.
		defer p.changed.Broadcast()
		defer func() { p.needUnused[k]-- }()
	}
	for ; ctx.Err() == nil; p.changed.Wait() {
		lent, t := p.takeIdle(k, unused), p.templateOf(k.settings)
		if lent != nil || t == nil {
			return lent
		}
		if p.cloning[k]+p.idleUnused(k) < p.waiting[k] {
			p.clone(k, t, func() {})
		}
	}
	return nil
}

// AddSpare starts a clone that the next trials are likely to need, and reports whether it has. If so, it calls done once that is over.
func (p *Pool) AddSpare(done func()) bool {
	room := p.room()
	p.mu.Lock()
	defer p.mu.Unlock()
	// Stopping an idle control plane to make room could cost a trial more than the spare saves.
	if p.stats.Alive >= room*p.stats.PerTrial {
		return false
	}
	var scarcest *template
	fewest := minPlanes
	for _, settings := range p.expected {
		t, n := p.templateOf(settings), p.sparesOf(kind{settings: settings, network: network.Host{}})
		if t != nil && n < fewest && (n < spares || p.alive[settings] < minPlanes) {
			scarcest, fewest = t, n
		}
	}
	if scarcest != nil {
		p.clone(kind{settings: scarcest.settings, network: network.Host{}}, scarcest, done)
	}
	return scarcest != nil
}

func (p *Pool) sparesOf(k kind) int {
	n := p.cloning[k] - p.waiting[k]
	for _, idle := range p.idle {
		if idle.kind == k {
			n++
		}
	}
	return n
}

// clone starts a clone in the background, and adds it to the idle control planes. The caller holds p.mu.
func (p *Pool) clone(k kind, t *template, done func()) {
	p.cloning[k]++
	p.stats.Clones++
	p.clones.Add(1)
	go func() {
		defer p.clones.Done()
		defer done()
		created, err := p.create(k)
		if err == nil {
			err = created.startClone(p.closing, t)
		}
		if err != nil && created != nil {
			p.discard(created)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		defer p.changed.Broadcast()
		p.cloning[k]--
		if err != nil {
			p.failed[k.settings]++
			return
		}
		p.stats.Started++
		p.idle = append(p.idle, created)
	}()
}
