package prober

import (
	"context"
	"net"
	"os"
	"time"
)

// refusalWait is the least time that a tunnel gets to report a refusal.
const refusalWait = 250 * time.Millisecond

func probeTCP(ctx context.Context, a *attempt) Result {
	conn, err := a.dial(ctx, a.address)
	if err != nil {
		cause := evidence{err: err}.cause(false)
		if ended(ctx) != nil {
			cause, err = CauseTimeout, dialError(a.address, os.ErrDeadlineExceeded)
		}
		return plainResult(Failure, cause, err.Error())
	}
	defer conn.Close()
	a.finish(true)
	if _, direct := conn.Conn.(*net.TCPConn); !direct {
		if err := awaitRefusal(ctx, conn, max(refusalWait, 4*a.elapsed())); err != nil {
			return plainResult(Failure, CauseRefused, err.Error())
		}
	}
	return Result{Outcome: Success}
}

// awaitRefusal reads from a tunnel, which opens before it knows whether the pod
// accepts. The wait is not the pod's, and is left out of the timing.
func awaitRefusal(ctx context.Context, conn net.Conn, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	if _, err := conn.Read(make([]byte, 1)); isAny(err, refusedErrors) {
		return err
	}
	return nil
}
