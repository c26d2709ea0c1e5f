package machine

// Sockets accumulates the sockets observed in one process.
type Sockets struct {
	// Listening has the TCP ports on which the process was seen to listen.
	Listening []int
	seen      map[string]bool
}
