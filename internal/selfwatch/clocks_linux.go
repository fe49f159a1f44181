package selfwatch

import "golang.org/x/sys/unix"

const (
	clockAwake  = unix.CLOCK_MONOTONIC
	clockAlways = unix.CLOCK_BOOTTIME
)
