//go:build unix

package selfwatch

import (
	"os"
	"runtime"
	"syscall"
)

// An Echo waits as a probe's answer does: behind every socket that was ready
// before it. A timer or [runtime.Gosched] would jump that queue, since Go looks
// at the network only when it has nothing else to run, or after 10 ms.
type Echo struct {
	near, far *os.File
	raw       syscall.RawConn
	sent      bool
	token     [1]byte
	// callback is bound once, since a closure would be allocated for each wait.
	callback func(fd uintptr) (done bool)
}

// NewEcho takes two file descriptors. Where there are none, Wait only yields.
func NewEcho() *Echo {
	e := &Echo{}
	e.callback = e.sendThenTake
	var err error
	if e.near, e.far, err = os.Pipe(); err == nil {
		// Only a nil file has no raw connection.
		e.raw, _ = e.near.SyscallConn()
	}
	return e
}

// Wait is for one goroutine at a time.
func (e *Echo) Wait() {
	if e.sent = false; e.raw == nil || e.raw.Read(e.callback) != nil {
		runtime.Gosched()
	}
}

func (e *Echo) sendThenTake(fd uintptr) (done bool) {
	if !e.sent {
		e.sent = true
		_, err := e.far.Write(e.token[:])
		return err != nil
	}
	// The token is there, and the pipe does not block.
	_, _ = syscall.Read(int(fd), e.token[:])
	return true
}

// Close gives the file descriptors back.
func (e *Echo) Close() {
	e.near.Close()
	e.far.Close()
}
