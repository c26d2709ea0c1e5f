package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/unflake/unflake/internal/model"
	"github.com/unflake/unflake/internal/planfile"
	"github.com/unflake/unflake/internal/userfile"
)

// Folder is a report's folder. Each file in it but the log of trials appears whole or not at all.
type Folder struct {
	Dir  string
	lock *flock.Flock
	// made is the plans that were not there before.
	made   map[string]bool
	trials *os.File
}

func folderAt(dir string) *Folder {
	return &Folder{Dir: dir, made: map[string]bool{}, lock: flock.New(filepath.Join(dir, ".lock"))}
}

// OpenFolder takes dir for one hunt. If another has it, the folder is a new one inside.
func OpenFolder(dir string) (*Folder, error) {
	if err := checkNothingIsLost(dir); err != nil {
		return nil, err
	}
	// A folder that is the user's own must not vanish from git.
	entries, _ := os.ReadDir(dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f := folderAt(dir)
	if len(entries) == 0 {
		if err := f.write(".gitignore", []byte("*\n")); err != nil {
			return nil, err
		}
	}
	if free, err := f.lock.TryLock(); free || err != nil {
		return f, err
	}
	return OpenFolder(filepath.Join(dir, fmt.Sprintf("hunt-%d", os.Getpid())))
}

// signatures is how each file with a fixed name begins, in every release.
var signatures = map[string]*regexp.Regexp{
	jsonName:     regexp.MustCompile(`^\s*\{\s*"version": ?\d+,\s*"seed"`),
	trialsName:   regexp.MustCompile(`^($|\{"version":\d+,"package")`),
	"junit.xml":  regexp.MustCompile(`^<\?xml .*\s+<testsuites time="[\d.e+]+">\s*(</testsuites>|<testsuite name="[^"]*" tests="\d+" failures="\d+" errors="\d+" skipped="\d+"( time="0")?>)`),
	sarifName:    regexp.MustCompile(`"driver": \{\s*"name": "unflake"`),
	"summary.md": regexp.MustCompile(`^## unflake\s`),
	htmlName:     regexp.MustCompile(`<title>unflake report</title>`),
}

// checkNothingIsLost refuses a folder in which a report would replace somebody else's file.
func checkNothingIsLost(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(signatures)) {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		head, err := io.ReadAll(io.LimitReader(file, 4<<10))
		_ = file.Close()
		if err != nil || !signatures[name].Match(head) {
			return fmt.Errorf("%s is not unflake's, and a report would replace it; choose another folder with --out", file.Name())
		}
	}
	return nil
}

// Retract empties the report in dir, so that it is not taken for that of a run which writes none. The plans stay.
func Retract(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, jsonName)); err != nil {
		return checkNothingIsLost(dir)
	}
	f, err := OpenFolder(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Write(&Report{}, Policy{})
}

// Close lets go of the folder.
func (f *Folder) Close() {
	if f.trials != nil {
		_ = f.trials.Close() // each line was written as it came
	}
	_ = f.lock.Unlock()
}

func (f *Folder) write(name string, data []byte) error {
	file := filepath.Join(f.Dir, name)
	err := os.MkdirAll(filepath.Dir(file), 0o755)
	if err == nil {
		err = renameio.WriteFile(file, data, 0o644, renameio.WithTempDir(filepath.Dir(file)))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", file, err)
	}
	return nil
}

// store writes a file that is named for its contents, and so replaces no other.
func (f *Folder) store(stem, ext string, data []byte) (string, error) {
	sum := sha256.Sum256(data)
	for size := 4; size <= len(sum); size++ {
		name := fmt.Sprintf("%s-%x%s", stem, sum[:size], ext)
		// A person may have edited the file of that name.
		if there, err := os.ReadFile(filepath.Join(f.Dir, name)); err != nil {
			f.made[name] = true
			return name, f.write(name, data)
		} else if bytes.Equal(there, data) {
			return name, nil
		}
	}
	return "", fmt.Errorf("no free name for %s in %s", stem, f.Dir)
}

var notWord = regexp.MustCompile(`[^a-z0-9]+`)

// SavePlan stores a plan, and returns its path within the folder.
func (f *Folder) SavePlan(plan planfile.File) (string, error) {
	data, err := plan.Marshal()
	if err != nil {
		return "", err
	}
	// The end of a spec's text is what tells it from its neighbours.
	const maxStem = 48
	words := strings.Fields(notWord.ReplaceAllString(strings.ToLower(plan.Spec), " "))
	for len(strings.Join(words, "-")) > maxStem {
		words = words[1:]
	}
	return f.store(path.Join("plans", cmp.Or(strings.Join(words, "-"), "spec")), ".yaml", data)
}

// Withdraw removes a plan that this hunt has bettered. An earlier hunt's stays.
func (f *Folder) Withdraw(plan string) {
	if f.made[plan] {
		_ = os.Remove(filepath.Join(f.Dir, plan)) // if it stays, it does no harm
	}
}

// Evidence is a failing run beside a passing one.
type Evidence struct {
	Version int    `json:"version"`
	Message string `json:"message"`
	Failing Run    `json:"failing"`
	Passing Run    `json:"passing"`
	// Cause is the places in the source that decide.
	Cause []Excerpt `json:"cause,omitempty"`
	// Patch is the diff that fix has verified since.
	Patch string `json:"patch,omitempty"`
}

// Excerpt is one passage in words, with the source around its line.
type Excerpt struct {
	Text      string   `json:"text"`
	File      string   `json:"file,omitempty"`
	Line      int      `json:"line,omitempty"`
	FirstLine int      `json:"firstLine,omitempty"`
	Source    []string `json:"source,omitempty"`
}

// Pair is two events by their places in a trace, or -1 where one did not happen.
type Pair struct {
	// In a failing run Early, such as the step, comes before Late, such as the fact that it needs.
	Late  int `json:"late"`
	Early int `json:"early"`
}

var unmarked = Pair{-1, -1}

// Run is one trial of the evidence.
type Run struct {
	Trace   model.Trace `json:"trace"`
	Log     string      `json:"log"`
	Swapped Pair        `json:"swapped"`
	// FailedAt is when the failure came.
	FailedAt time.Duration `json:"failedAt,omitempty"`
}

// SaveEvidence stores a finding's evidence, and returns its path within the folder.
func (f *Folder) SaveEvidence(id string, e Evidence) (string, error) {
	e.Version = Version
	data, err := json.Marshal(e)
	if err != nil {
		return "", err
	}
	name := path.Join("evidence", id+".json")
	return name, f.write(name, data)
}

func readEvidence(dir string, f Finding) (e Evidence, err error) {
	text, err := userfile.Read(filepath.Join(dir, f.Evidence), maxSize)
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	return e, err
}

// Adopt copies a finding's files from the report in dir. Only the plan must be there.
func (f *Folder) Adopt(dir string, finding *Finding) error {
	if finding.Plan != "" {
		plan, err := planfile.Read(filepath.Join(dir, finding.Plan))
		if err != nil {
			return err
		}
		if finding.Plan, err = f.SavePlan(plan); err != nil {
			return err
		}
		// It is an earlier hunt's, even if this one comes to the same bytes.
		delete(f.made, finding.Plan)
	}
	e, err := readEvidence(dir, *finding)
	if finding.Evidence = ""; err == nil && findingID.MatchString(finding.ID) {
		finding.Evidence, err = f.SaveEvidence(finding.ID, e)
		return err
	}
	return nil
}

// WriteJSON writes report.json.
func (f *Folder) WriteJSON(r *Report) error {
	r.Version, r.Specs, r.Findings = Version, append([]Spec{}, r.Specs...), append([]Finding{}, r.Findings...)
	for i := range r.Findings {
		r.Findings[i].ShareWorkaround(r.Findings)
	}
	r.sort()
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return f.write(jsonName, append(data, '\n'))
}

// Write writes the report in every format.
func (f *Folder) Write(r *Report, p Policy) error {
	errs := []error{f.WriteJSON(r)}
	for name := range formats {
		errs = append(errs, f.render(name, r, p))
	}
	return errors.Join(errs...)
}

// formats is the files that are made from report.json.
var formats = map[string]func(io.Writer, *Report, Policy, string) error{
	"junit.xml": writeJUnit, "summary.md": writeMarkdown, htmlName: writeHTML, sarifName: writeSARIF,
}

func (f *Folder) render(name string, r *Report, p Policy) error {
	var text bytes.Buffer
	if err := formats[name](&text, r, p, f.Dir); err != nil {
		return err
	}
	return f.write(name, text.Bytes())
}
