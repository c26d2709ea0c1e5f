package model

import "time"

// The private channel between the runner and a test process. Both ends are always
// of the same release.
const (
	// EnvDir names a folder that holds RequestFile and TraceFile. The process appends its messages to TraceFile,
	// because a file survives a panic or a hang.
	EnvDir      = "UNFLAKE_WORKER"
	RequestFile = "request.json"
	TraceFile   = "trace.jsonl"
	// StopFile appears in that folder when the process should clean up and exit.
	StopFile = "stop"
	// AskPipe and AnswerPipe are named pipes in that folder. A debugger would not pass on inherited file descriptors.
	AskPipe    = "asks"
	AnswerPipe = "answers"

	// EnvFallback says that KUBEBUILDER_ASSETS is the runner's choice, not the user's.
	EnvFallback = "UNFLAKE_ASSETS_ARE_FALLBACK"
)

// Request asks a test process for a list of its specs or for trials.
type Request struct {
	List bool
	// Probe asks only whether the suite brings a control plane of its own.
	Probe bool
	// Plain is set for a plain Go test, where the whole process is a single Part.
	Plain bool
	Parts []Part
	// Unhurried lets the teardown after a failure use its full timeouts.
	Unhurried bool
	// Unobserved is as in Scenario.
	Unobserved bool
	Leaks      bool
	// Writes asks for a Write message for each write that the API server accepts.
	Writes bool
	Sent   time.Time
}

// Part is a list of specs that run in order under one plan. The last is the subject of the trial.
type Part struct {
	Specs []string
	Plan  Plan
	// Untraced marks specs that only run because a later one needs them.
	Untraced bool
	Options
}

// Message is one line of TraceFile. It has one field set.
type Message struct {
	Event   *Event   `json:",omitempty"`
	Listing *Listing `json:",omitempty"`
	Result  *Result  `json:",omitempty"`
	// Secrets holds the values of a Secret, for masking. They never leave the runner.
	Secrets [][]byte `json:",omitempty"`
	// NextPart says that the following messages belong to the next part, and gives the time at which it began.
	NextPart time.Duration `json:",omitempty"`
	Refused  string        `json:",omitempty"`
	// OwnAssets answers Request.Probe.
	OwnAssets bool `json:",omitempty"`
	// OpenWatch is a resource that was still watched when the suite stopped its control plane.
	OpenWatch string `json:",omitempty"`
	// Controller is the name of a controller that was just created.
	Controller string `json:",omitempty"`
	// Reached names a statement, and is sent each time that the statement runs.
	Reached string   `json:",omitempty"`
	Write   *Write   `json:",omitempty"`
	Holding *Holding `json:",omitempty"`
	// Abandoned is why the spec was ended in or after its last step.
	Abandoned string `json:",omitempty"`
	// Unstarted is why a control plane did not start.
	Unstarted string `json:",omitempty"`
}

// Ask is a test process's request to the runner about control planes. It has one field set.
type Ask struct {
	// Borrow asks for a reusable control plane. Its value identifies the settings that the control plane must have.
	Borrow string   `json:",omitempty"`
	Keep   *Started `json:",omitempty"`
	Launch *Program `json:",omitempty"`
	// Halt is the folder of a program to stop. Return is the folder of a control plane that is no longer needed.
	Halt   string `json:",omitempty"`
	Return string `json:",omitempty"`
	// Lag names a resource whose changes are hidden from the API server until each such ask has a matching CatchUp.
	Lag     string `json:",omitempty"`
	CatchUp string `json:",omitempty"`
}

// Answer is the runner's reply to an Ask.
type Answer struct {
	// Dir is the folder of the control plane that the process may use.
	Dir string
	// Running is false if the test process has to start the control plane.
	Running bool
	Err     string
}

// Program is etcd or an API server.
type Program struct {
	// Dir is the program's own folder. If it is inside a control plane's folder, the program belongs to that control plane.
	Dir, Path, WorkDir string
	Args, Env          []string
	Health             string
	Timeout            time.Duration
}

// Started describes a control plane just after it was really started, as opposed to reused.
type Started struct {
	Dir, Etcd, Host string
	CA, Cert, Key   []byte
	// These say where and how the suite serves its webhooks. FixedWebhookPort is set if the suite chose the port.
	WebhookAddress          string
	WebhookCert, WebhookKey []byte
	FixedWebhookPort        bool
	// Stored lists the API paths of the CRDs' storage versions, and Converted those that are read through a conversion webhook.
	Stored, Converted []string
}

// Listing is the specs of a Ginkgo suite, in the order of their definition.
type Listing struct {
	// Test is the Go test that runs the suite.
	Test  string
	Specs []ListedSpec
}

// ListedSpec is one spec of a Listing.
type ListedSpec struct {
	Name   string
	Labels []string
	// At is where the spec begins, as file:number. Nodes gives the same for the spec, its containers and their set-up nodes.
	At    string
	Nodes []string
	// Group is the same for the specs of one Ordered container, and Container for those of
	// one top-level container. Each is 0 if there is none.
	Group, Container uint
	// Place is its position in the order of running. Ginkgo keeps the specs of one Unit together, unless that is 0.
	Place int
	Unit  uint
	// FailFast is set if its suite ends at the first failure.
	FailFast bool
	Pending  bool
	Filtered bool
}

// Result is how a spec or a suite-level node ended.
type Result struct {
	// Spec is empty for a suite-level node.
	Spec string
	// Node is the type of the suite-level node, or of the node that failed.
	Node    string
	State   string
	Message string
	// Line and Stack say where it failed.
	Line, Stack string
	Log         string
	FailedAt    time.Time
}

// Failed reports whether the spec or node failed in any way.
func (r Result) Failed() bool {
	return r.State != "passed" && r.State != "skipped" && r.State != "pending"
}

// The private channel of unflake test, which only records.
const (
	// EnvRecord names a folder that holds SuitesFile. A process writes a Recording there for each spec that fails.
	EnvRecord = "UNFLAKE_RECORD"
	// SuitesFile is a JSON list of the folders of the packages to record.
	SuitesFile = "suites"
)

// Recording is the trace of a spec up to its failure, in a run of its whole suite.
type Recording struct {
	// Dir is the folder of the spec's package.
	Dir, Spec string
	Trace     Trace
}
