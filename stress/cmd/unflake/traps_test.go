//go:build slow

package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/report"
)

// The judge's tests have the other traps, as recordings.
func TestSlowTraps(t *testing.T) {
	p := newProject(t)
	r := p.hunt(1, nil, "./traps", "./traps/port", "--focus", "A Secret is printed|neighbour|mock is told|mock answers|description|bubble|seat")
	p.wantVerdicts(r, map[string][]judge.Verdict{
		"A Secret is printed": {judge.Broken}, "A neighbour is left alone while a parcel is packed": {judge.Race}, "A mock is told too late": {judge.Race},
		"A description is lazy": {judge.Clean}, "A wait in a bubble has its own clock": {judge.Clean}, "The mock answers": {judge.Clean},
		"A seat is free once all have left": {judge.Race},
	})
	if i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Label() == "move" }); i < 0 || r.Findings[i].Spec != "A mock is told too late" {
		t.Errorf("the mock's remedy is no move: %+v", r.Findings)
	}
	for _, secret := range []string{"LEAK-whole-v", "-part-part-p", "-huge-huge-h", "LEAK-hex-dum", "LEAK-refused"} {
		p.wantNowhere(secret, hex.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(secret)))
	}
	p.wantNowhere("LEAK-listed", "76, 69, 65, 75, 45", "4c 45 41 4b 2d")
	if evidence := must(filepath.Glob(filepath.Join(p.out, "evidence", "*"))); !slices.ContainsFunc(evidence, func(file string) bool {
		return bytes.Contains(must(os.ReadFile(file)), []byte("[secret]"))
	}) {
		t.Error("nothing was masked, so the message may not be there at all")
	}
}

func (p project) wantNowhere(texts ...string) {
	must(0, filepath.WalkDir(p.out, func(path string, entry fs.DirEntry, err error) error {
		for _, text := range texts {
			if err == nil && !entry.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte(text)) {
				p.Errorf("%s has %q", path, text)
			}
		}
		return err
	}))
}

func TestSlowConverge(t *testing.T) {
	const unnoticed = "Nothing wakes the controller and no assertion notices"
	p := newProject(t)
	p.commit()
	r := p.hunt(1, says(`a second reconcile by "porter" changes data.admitted`), "./traps", "--converge", "--quick", "--focus", "no assertion notices|is a variable")
	p.wantVerdicts(r, map[string][]judge.Verdict{unnoticed: {judge.Race}, "State outside the cluster is a variable, a counter and a temporary file": {judge.Clean}})
	if f := r.Findings[0]; f.Blame != judge.BlameController || !strings.HasPrefix(f.FailedAt, "traps/controllers.go:") {
		t.Errorf("got %+v", f)
	}
	plan := filepath.Join(p.out, r.Findings[0].Plan)
	p.run(1, says("2 of 2 runs failed"), "unflake", "replay", plan, "--count", "2")
	for range 2 {
		p.edit("traps/wakeup_test.go", `items("porter"`, `itemsAndSecrets("porter"`)
	}
	p.run(0, says("fixed: "), "unflake", "verify", plan, "--base", "HEAD", "--count", "3")
}
