package model

import "time"

// The private channel between the runner and a test process. Both ends are always
// of the same release.
const (
	// EnvDir names a folder with RequestFile, and TraceFile, to which the process appends
	// messages. A file survives a panic or a hang.
	EnvDir      = "UNFLAKE_WORKER"
	RequestFile = "request.json"
	TraceFile   = "trace.jsonl"
	// StopFile appears in that folder when the process is to clean up and end.
	StopFile = "stop"
	// AskPipe and AnswerPipe are named pipes in that folder. A debugger would not pass on descriptors.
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
	// Plain is set for a Go test, whose one part is the whole process.
	Plain bool
	Parts []Part
	// Unhurried gives the teardown after a failure its whole timeouts.
	Unhurried bool
	// Unobserved is as in Setting.
	Unobserved bool
	Leaks      bool
	// Writes asks for a Write for each one that the API server accepts.
	Writes bool
	Sent   time.Time
}

// Part is specs that run one after another under one plan. The last is the one on trial.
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
	// Secrets is the values of a Secret. They go no further than the runner.
	Secrets [][]byte `json:",omitempty"`
	// NextPart says that what follows belongs to the next part, which began at that time.
	NextPart time.Duration `json:",omitempty"`
	Refused  string        `json:",omitempty"`
	// OwnAssets answers a probe.
	OwnAssets bool `json:",omitempty"`
	// OpenWatch is a resource that was still watched when the suite stopped its plane.
	OpenWatch string `json:",omitempty"`
	// Controller is the name of the next controller that was made.
	Controller string `json:",omitempty"`
	// Reached names a statement that has run once more.
	Reached string   `json:",omitempty"`
	Write   *Write   `json:",omitempty"`
	Holding *Holding `json:",omitempty"`
	// Abandoned is why the spec was ended in or after its last step.
	Abandoned string `json:",omitempty"`
	// Unstarted is why a plane did not start.
	Unstarted string `json:",omitempty"`
}

// Ask is what a test process wants of the runner's planes. It has one field set.
type Ask struct {
	// Borrow stands for the settings of the plane that is wanted.
	Borrow string   `json:",omitempty"`
	Keep   *Started `json:",omitempty"`
	Launch *Program `json:",omitempty"`
	// Halt is the folder of a program to stop, and Return that of a plane that is no longer needed.
	Halt   string `json:",omitempty"`
	Return string `json:",omitempty"`
	// Lag is a resource whose changes the API server must not learn of, until as many asks name it in CatchUp.
	Lag     string `json:",omitempty"`
	CatchUp string `json:",omitempty"`
}

// Answer answers an Ask.
type Answer struct {
	// Dir is the folder of the plane that was lent.
	Dir string
	// Running is false if the borrower has to start it.
	Running bool
	Err     string
}

// Program is etcd or an API server.
type Program struct {
	// Dir is its own folder. If that lies in a plane's, the program is that plane's.
	Dir, Path, WorkDir string
	Args, Env          []string
	Health             string
	Timeout            time.Duration
}

// Started is a plane just after its real start.
type Started struct {
	Dir, Etcd, Host string
	CA, Cert, Key   []byte
	// WebhookAddress and WebhookCerts say where and how the suite serves its webhooks.
	WebhookAddress, WebhookCerts string
	// Converted is the paths of the resources that are read through a conversion webhook.
	Converted []string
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
	// At is where the spec begins, as file:number, and Nodes where it, its containers and their set-up nodes do.
	At    string
	Nodes []string
	// Group is the same for the specs of one Ordered container, and Container for those of
	// one top-level container. Each is 0 if there is none.
	Group, Container uint
	Pending          bool
	Filtered         bool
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
