package load

import (
	"io"
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket is a wire that spends as few system calls on a request as can be.
// It never blocks in the kernel, so it need not tell the scheduler of them.
type socket struct {
	*net.TCPConn
	raw syscall.RawConn
	// deadline is the one that is set, and wanted that of the latest request.
	deadline, wanted time.Duration
	reuses           int

	// These are the arguments and results of the callbacks.
	buffer []byte
	n      int
	errno  syscall.Errno
	asked  bool
	// The callbacks are bound once, since a closure would be allocated for each request.
	receiveFunc, askFunc func(fd uintptr) (done bool)
	peekFunc             func(fd uintptr)
}

func newWire(conn net.Conn) wire {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return newWatchedWire(conn)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return newWatchedWire(conn)
	}
	s := &socket{TCPConn: tcp, raw: raw}
	s.receiveFunc, s.askFunc, s.peekFunc = s.receive, s.sendThenWait, s.peek
	return s
}

func (s *socket) markIdle() {}

func (s *socket) resume(deadline time.Duration) bool {
	if deadline > s.deadline {
		// Moving a timer is costly, so a deadline that is up to 1% late serves many requests.
		s.deadline = deadline + (deadline-clock())/100
		if s.SetDeadline(epoch.Add(s.deadline)) != nil {
			return false
		}
	}
	// A server that has kept the connection so far will not have closed it within 5 ms, so the check is skipped.
	busy := s.reuses > 16 && deadline-s.wanted < 5*time.Millisecond
	s.reuses, s.wanted = s.reuses+1, deadline
	return busy || s.raw.Control(s.peekFunc) == nil && s.errno == unix.EAGAIN
}

func (s *socket) peek(fd uintptr) {
	var first [1]byte
	_, s.errno = transfer(unix.SYS_RECVFROM, fd, first[:], unix.MSG_PEEK)
}

// writeRequest writes the request inside RawConn.Read's callback, and then waits until the
// socket is readable. That saves the first read, which would only return EAGAIN.
func (s *socket) writeRequest(request []byte) (int, error) {
	s.buffer, s.n, s.errno, s.asked = request, 0, 0, false
	// If the wait fails, so will the next Read.
	_ = s.raw.Read(s.askFunc)
	switch {
	case s.errno != 0 && s.errno != unix.EAGAIN:
		return 0, s.errno
	case s.n < len(request):
		n, err := s.Write(request[s.n:])
		return s.n + n, err
	}
	return s.n, nil
}

func (s *socket) sendThenWait(fd uintptr) (done bool) {
	if s.asked {
		return true
	}
	s.asked = true
	s.n, s.errno = transfer(unix.SYS_SENDTO, fd, s.buffer, unix.MSG_NOSIGNAL)
	return s.n < len(s.buffer)
}

func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.buffer = p
	err := s.raw.Read(s.receiveFunc)
	s.buffer = nil
	switch {
	case err != nil:
		return 0, err
	case s.errno != 0:
		return 0, s.errno
	case s.n == 0:
		return 0, io.EOF
	}
	return s.n, nil
}

func (s *socket) receive(fd uintptr) (done bool) {
	s.n, s.errno = transfer(unix.SYS_RECVFROM, fd, s.buffer, 0)
	return s.errno != unix.EAGAIN
}

// transfer makes the system call sendto or recvfrom, without an address.
func transfer(call, fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}
