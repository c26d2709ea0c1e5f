//go:build record

package judge_test

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/stress/internal/build"
	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/runner"
	"github.com/unflake/unflake/stress/internal/search"
	"github.com/unflake/unflake/stress/internal/search/schedule"
	"github.com/unflake/unflake/stress/internal/testsuite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestRecord hunts the specs of TestRecordedHunts on real control planes, and writes their trials to testdata:
//
//	go test -tags record -timeout 30m -run TestRecord ./stress/internal/judge
func TestRecord(t *testing.T) {
	dir, tmp := testsuite.Copy(t), t.TempDir()
	env := append(os.Environ(), "TRAPS_STATE="+t.TempDir())
	suite := must(build.One(t.Context(), build.Options{Dir: dir, Patterns: []string{"./traps"}, Env: env, Scratch: tmp, Log: io.Discard}))
	pool := must(runner.NewPool(runner.Options{Scratch: tmp, Log: io.Discard}))
	defer pool.Close()
	must(0, pool.Provide(t.Context(), suite))
	var targets []*schedule.Target
	for _, spec := range must(pool.List(t.Context(), suite, runner.Selection{})) {
		if _, wanted := judge.Recorded[spec.Name]; wanted {
			targets = append(targets, &schedule.Target{Suite: suite, Spec: spec, Search: search.New(search.Config{Phases: search.Full().Without(search.PhaseMargin)})})
		}
	}
	trials := map[string][]judge.Trial{}
	must(0, schedule.Run(t.Context(), pool, targets, schedule.Listener{Changed: func(t *schedule.Target) error {
		trials[t.Spec.Name] = append(trials[t.Spec.Name], judge.Trial{Query: t.Evidence.Latest().Query, Outcome: t.Latest})
		return t.Err
	}}))
	for spec, all := range trials {
		var data bytes.Buffer
		zipped := gzip.NewWriter(&data)
		for i := range all {
			leaveOutPaths(&all[i])
		}
		must(0, errors.Join(gob.NewEncoder(zipped).Encode(all), zipped.Close(), os.MkdirAll("testdata", 0o755), os.WriteFile(judge.RecordingOf(spec), data.Bytes(), 0o644)))
	}
}

// leaveOutPaths keeps this machine's folders out of the recording.
func leaveOutPaths(t *judge.Trial) {
	o := &t.Outcome
	o.Log = ""
	for i := range o.Trace {
		o.Trace[i].Line = baseOf(o.Trace[i].Line)
		if o.Trace[i].Kind == model.KindTest {
			o.Trace[i].Text = baseOf(o.Trace[i].Text)
		}
	}
	if f := o.Failure; f != nil {
		f.Message = f.Says
		for i := range f.Lines {
			f.Lines[i] = baseOf(f.Lines[i])
		}
	}
	t.Query.Plan = slices.Clone(t.Query.Plan)
	for i, h := range t.Query.Plan {
		t.Query.Plan[i].Target = baseOf(h.Target)
	}
	for i := range t.Query.Remedy {
		edit := &t.Query.Remedy[i]
		edit.At.Line, edit.Through.Line, edit.Since.Line = baseOf(edit.At.Line), baseOf(edit.Through.Line), baseOf(edit.Since.Line)
	}
}

func baseOf(line string) string { return line[strings.LastIndex(line, "/")+1:] }
