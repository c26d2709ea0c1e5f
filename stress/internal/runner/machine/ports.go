package machine

// Sockets is what has been seen of one process's sockets.
type Sockets struct {
	// Listening is its TCP ports.
	Listening []int
	seen      map[string]bool
}
