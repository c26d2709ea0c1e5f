package machine

// Look sees nothing here, so a fixed port shows only in the log of a trial that finds it taken.
func (s *Sockets) Look(int) { s.seen = nil }

// IsEphemeral reports whether the kernel may choose the port for a program that asks for any.
func IsEphemeral(int) bool { return true }
