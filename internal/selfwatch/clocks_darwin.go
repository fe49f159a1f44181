package selfwatch

import "golang.org/x/sys/unix"

const (
	clockAwake  = unix.CLOCK_UPTIME_RAW
	clockAlways = unix.CLOCK_MONOTONIC_RAW
)
