package machine

// Look finds no ports on macOS. A fixed port is detected only when a trial logs that it is in use.
func (s *Sockets) Look(int) { s.seen = nil }

// IsEphemeral reports whether the port may be in the kernel's ephemeral range. On macOS it assumes so.
func IsEphemeral(int) bool { return true }
