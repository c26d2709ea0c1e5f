package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	// maxShards is the most that a hunt can be split into.
	maxShards = 10_000
	// oneNight is longer than shards wait for a machine, and shorter than from one night's to the next's.
	oneNight = 12 * time.Hour
)

// Shard is one of Count parts of a hunt, counted from 0. The zero Shard is the whole.
type Shard struct{ Index, Count int }

// ParseShard parses "I/N".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, errI := strconv.Atoi(index)
	n, errN := strconv.Atoi(count)
	if errI != nil || errN != nil || i < 0 || i >= n || n > maxShards {
		return Shard{}, fmt.Errorf("%q is not a shard: want I/N with I from 0 to N-1 and N up to %d, such as 0/4", text, maxShards)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Merge joins the reports in dirs into one whose files are in the folder. What is
// missing or cut off becomes a problem of that report.
func (f *Folder) Merge(dirs []string) (Report, error) {
	m := merger{specs: map[[2]string]int{}, findings: map[string]placed{}, remarks: map[string]placed{}, shards: map[Shard]bool{}}
	var read []placedReport
	var firstErr error
	for _, path := range dirs {
		r, dir, err := Read(path)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			m.problem("a shard cannot be read: " + err.Error())
			continue
		}
		read = append(read, placedReport{r, dir})
		if r.Started.After(m.Started) {
			m.Started = r.Started
		}
	}
	if len(read) == 0 {
		return Report{}, firstErr
	}
	m.NothingChanged = !slices.ContainsFunc(read, func(r placedReport) bool { return !r.NothingChanged })
	for _, r := range read {
		m.add(r.Report, r.dir)
	}
	m.nameMissing()
	keep := func(list *[]Finding, p placed) {
		if err := f.Adopt(p.dir, &p.Finding); err != nil {
			m.problem(fmt.Sprintf("the plan of finding %s cannot be copied: %v", p.ID, err))
			p.Plan, p.Evidence = "", ""
		}
		*list = append(*list, p.Finding)
	}
	for _, id := range slices.Sorted(maps.Keys(m.findings)) {
		p := m.findings[id]
		if p.rank() == 0 {
			delete(m.remarks, id)
			keep(&m.Findings, p)
			continue
		}
		if _, seen := m.remarks[id]; seen {
			p.Status = Unchecked
		}
		keep(&m.Earlier, p)
	}
	for _, id := range slices.Sorted(maps.Keys(m.remarks)) {
		keep(&m.Remarks, m.remarks[id])
	}
	return m.Report, nil
}

type merger struct {
	Report
	specs    map[[2]string]int
	findings map[string]placed
	remarks  map[string]placed
	shards   map[Shard]bool
}

type placedReport struct {
	Report
	dir string
}

// placed is a finding with the folder that has its files.
type placed struct {
	Finding
	dir string
}

// rank is lower for what says more.
func (p placed) rank() int {
	return map[Status]int{Gone: 1, Unchecked: 2}[p.Status]
}

// urgency is lower for the shard's view of a finding that must not be lost in the merge.
func (p placed) urgency() []int64 {
	unchanged := int64(1)
	if p.Worse != "" {
		unchanged = 0
	}
	return []int64{int64(p.rank()), unchanged, int64(slices.Index(judge.Verdicts, p.Verdict)), cmp.Or(p.MarginMs, math.MaxInt64)}
}

func (m *merger) problem(cause string) { m.Problems = append(m.Problems, Problem{Cause: cause}) }

func (m *merger) add(r Report, dir string) {
	if shard, err := ParseShard(r.Shard); err == nil {
		if !r.Started.IsZero() && m.Started.Sub(r.Started) > oneNight {
			m.problem(fmt.Sprintf("shard %s in %s is from an earlier night, %s, and is left out", shard, dir, r.Started.Format(time.DateOnly)))
			return
		}
		if m.shards[shard] {
			m.problem(fmt.Sprintf("shard %s was given twice; %s is left out", shard, dir))
			return
		}
		m.shards[shard] = true
	}
	if r.Unfinished {
		m.problem(fmt.Sprintf("shard %s in %s was cut off after %.0f s", r.Shard, dir, r.Seconds))
	}
	m.Seed, m.Seconds, m.WorkerMiB = cmp.Or(m.Seed, r.Seed), max(m.Seconds, r.Seconds), max(m.WorkerMiB, r.WorkerMiB)
	m.Commit, m.Source = cmp.Or(m.Commit, r.Commit), cmp.Or(m.Source, r.Source)
	m.MoreSeconds = max(m.MoreSeconds, r.MoreSeconds)
	m.Changed, m.Base = cmp.Or(m.Changed, r.Changed), cmp.Or(m.Base, r.Base)
	m.Failures = append(m.Failures, r.Failures...)
	m.PlanesStarted += r.PlanesStarted
	m.PlanesReplaced += r.PlanesReplaced
	m.Problems = union(m.Problems, r.Problems)
	m.Notes = union(m.Notes, r.Notes)
	for _, s := range r.Specs {
		m.addSpec(s)
	}
	for _, f := range r.Remarks {
		m.remarks[f.ID] = placed{f, dir}
	}
	for _, f := range slices.Concat(r.Findings, r.Earlier) {
		next := placed{f, dir}
		kept, seen := m.findings[f.ID]
		if !seen || slices.Compare(next.urgency(), kept.urgency()) < 0 {
			m.findings[f.ID] = next
		}
	}
}

func union[T comparable](all, more []T) []T {
	for _, one := range more {
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}

// addSpec folds a spec that several shards shared.
func (m *merger) addSpec(s Spec) {
	key := [2]string{s.Package, s.Name}
	i, seen := m.specs[key]
	if !seen {
		m.specs[key], m.Specs = len(m.Specs), append(m.Specs, s)
		return
	}
	kept := &m.Specs[i]
	if s.Verdict.GraverThan(kept.Verdict) {
		kept.Verdict, kept.Reason, kept.Polluter = s.Verdict, s.Reason, s.Polluter
	}
	held := map[string]int{}
	maps.Copy(held, kept.Held)
	for point, n := range s.Held {
		held[point] = max(held[point], n) // both count the earlier hunts
	}
	kept.Held, kept.Trials, kept.Points = held, kept.Trials+s.Trials, max(kept.Points, s.Points)
	kept.Acted = union(kept.Acted, s.Acted)
	kept.StartOrders += s.StartOrders
	kept.JitterFailed += s.JitterFailed
	kept.JitterRuns += s.JitterRuns
	kept.Rounds = slices.DeleteFunc(kept.Rounds, func(round int) bool { return !slices.Contains(s.Rounds, round) })
	kept.PointsHeld = min(kept.PointsHeld+s.PointsHeld, len(held), kept.Points)
}

func (m *merger) nameMissing() {
	counts := map[int]bool{}
	for shard := range m.shards {
		counts[shard.Count] = true
	}
	for _, n := range slices.Sorted(maps.Keys(counts)) {
		for i := range n {
			if !m.shards[Shard{i, n}] {
				m.problem(fmt.Sprintf("shard %d/%d is missing", i, n))
			}
		}
	}
}
