//go:build record

package judge

// These are exported for TestRecord, which imports package search and so must be in an external test package.

type Trial = trial

var (
	Recorded    = recorded
	RecordingOf = recordingOf
)
