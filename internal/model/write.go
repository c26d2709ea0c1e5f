package model

// Write is an object as a write has left it. It is for comparing two versions of a spec, and is never stored.
type Write struct {
	ByTest bool
	// Resource has its group, and a subresource other than the status.
	Verb, Resource string
	Object
	// Fields has a hash of each value, by its path. It is nil after a delete.
	Fields map[string]string
}

// Call is a call in a test file.
type Call struct {
	// Code is its tokens.
	Code string
	// Mark is that of the statement around it, as in Outcome.Statements.
	Mark string
	// Source is its first line, and Offset that of its opening parenthesis.
	File, Source string
	Line, Offset int
}
