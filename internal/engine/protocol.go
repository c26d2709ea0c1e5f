package engine

import "time"

// The private channel between the runner and a test process. Both ends are always
// of the same release.
const (
	// EnvDir names a folder with RequestFile, the first request, and TraceFile, to
	// which the process appends messages. A file survives a panic or a hang.
	EnvDir      = "UNFLAKE_WORKER"
	RequestFile = "request.json"
	TraceFile   = "trace.jsonl"

	// EnvFallback says that KUBEBUILDER_ASSETS is the runner's choice, not the user's.
	EnvFallback = "UNFLAKE_ASSETS_ARE_FALLBACK"

	// RequestFD carries the later requests of a warm worker. SignalFD leads into the
	// same pipe as the output, so that a signal follows all that was printed before.
	RequestFD = 3
	SignalFD  = 4

	SignalBooted = "\x00unflake:booted\n"
	SignalDone   = "\x00unflake:done\n"
)

// Request asks a test process for a list of its specs or for a trial.
type Request struct {
	List bool
	// Plain is set for a Go test, whose trial is the whole process.
	Plain bool
	Spec  string
	// After is the specs to run first, with nothing held.
	After []string
	Plan  Plan
	// Last makes the process tear the suite down and exit after this trial.
	Last  bool
	Leaks bool
	// Piped says that the two descriptors are open. A debugger does not pass them.
	Piped bool
	Sent  time.Time
}

// Message is one line of TraceFile. It has one field set.
type Message struct {
	Event   *Event   `json:",omitempty"`
	Listing *Listing `json:",omitempty"`
	Result  *Result  `json:",omitempty"`
	Server  string   `json:",omitempty"`
	Refused string   `json:",omitempty"`
	Trouble string   `json:",omitempty"`
	// RolledBack says that the cluster is as it was before the trial that failed.
	RolledBack bool `json:",omitempty"`
	// Spent says that the trial left a manager running, or stopped one of the suite's.
	Spent bool `json:",omitempty"`
	// Group is the process group, where a debugger and not the runner chose it.
	Group int `json:",omitempty"`
	// Unstarted is why a control plane did not start.
	Unstarted string `json:",omitempty"`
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
