//go:build record

package judge

// These are for TestRecord, which has to be outside the package, since it imports the search.

type Trial = trial

var (
	Recorded    = recorded
	RecordingOf = recordingOf
)
