package report

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/unflake/unflake/stress/internal/judge"
)

const (
	trialsName    = "trials.jsonl"
	trialsVersion = 1
)

// BeginTrials starts an empty log of trials.
func (f *Folder) BeginTrials() (err error) {
	if err := f.write(trialsName, nil); err != nil {
		return err
	}
	f.trials, err = os.OpenFile(filepath.Join(f.Dir, trialsName), os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// LogTrial adds a line to that log.
func (f *Folder) LogTrial(pkg, spec string, r judge.Record) error {
	return json.NewEncoder(f.trials).Encode(struct {
		Version int    `json:"version"`
		Package string `json:"package"`
		Spec    string `json:"spec"`
		judge.Record
	}{trialsVersion, pkg, spec, r})
}
