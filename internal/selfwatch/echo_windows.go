package selfwatch

import "runtime"

// An Echo only yields on Windows, where a pipe does not wait among the sockets.
type Echo struct{}

// NewEcho returns an Echo.
func NewEcho() *Echo { return &Echo{} }

// Wait lets other goroutines run.
func (*Echo) Wait() { runtime.Gosched() }

// Close has nothing to give back.
func (*Echo) Close() {}
