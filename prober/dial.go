package prober

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Dial connects to address as the kubelet does. It suits a [DialFunc] that
// only changes where a connection goes.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if socket, ok := conn.(*net.TCPConn); ok {
		_ = socket.SetLinger(1) // The kubelet ignores a failure too.
	}
	return conn, nil
}

// dial opens a connection that the attempt watches, and closes at its end.
func (a *attempt) dial(ctx context.Context, address string) (*watchedConn, error) {
	if !a.wire.beginDial() {
		return nil, net.ErrClosed
	}
	defer a.wire.pending.Done()

	dial := a.prober.Dial
	if dial == nil {
		dial = Dial
	}
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, a.observe("dial", address, err)
	}
	a.reach(&a.timing.Connected)
	watched := &watchedConn{Conn: conn, attempt: a, address: address}
	a.wire.adopt(watched)
	return watched, nil
}

// observe notes the error of a dial, read or write. The libraries above hide
// some errors and flatten others to text, so this is where they are told apart.
func (a *attempt) observe(op, address string, err error) error {
	if fault := asFault(err); fault != nil {
		a.abort(fault)
		return err
	}
	if a.prober.Dial != nil {
		err = asKubeletSees(op, address, err)
	}
	a.wire.noteError(err)
	return err
}

// asFault returns an error that holds a [FaultError], or nil if err is the app's doing.
func asFault(err error) error {
	if fault := new(FaultError); errors.As(err, &fault) {
		return err
	}
	// The resolver keeps only the text of its socket's error.
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	if isAny(err, exhaustedErrors) || isLookup && strings.Contains(lookup.Err, "too many open files") {
		return &FaultError{Err: err}
	}
	return nil
}

// asKubeletSees rewords the error of a connection that went somewhere else, so
// that it names the address that the request named.
func asKubeletSees(op, address string, err error) error {
	if isAny(err, refusedErrors) {
		return dialError(address, os.NewSyscallError("connect", syscall.ECONNREFUSED))
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Addr != nil {
		return &net.OpError{Op: op, Net: "tcp", Source: failed.Source, Addr: namedAddr(address), Err: failed.Err}
	} else if !ok && op == "dial" {
		return dialError(address, err)
	}
	return err
}

func dialError(address string, err error) error {
	return &net.OpError{Op: "dial", Net: "tcp", Addr: namedAddr(address), Err: err}
}

type namedAddr string

func (namedAddr) Network() string  { return "tcp" }
func (a namedAddr) String() string { return string(a) }

func isAny(err error, kinds []error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}
