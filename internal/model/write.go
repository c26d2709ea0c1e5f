package model

// Write is the state of an object after a write. It is for comparing two versions of a spec, and is never stored.
type Write struct {
	ByTest bool
	// Resource includes the group, and any subresource other than status.
	Verb, Resource string
	Object
	// Fields maps each field path to a hash of its value. It is nil after a delete.
	Fields map[string]string
}

// Call is a call in a test file.
type Call struct {
	// Code is the call's tokens.
	Code string
	// Mark is the key of the enclosing statement in Outcome.Statements.
	Mark string
	// Source is the call's first line, and Offset is the offset of its opening parenthesis.
	File, Source string
	Line, Offset int
}
