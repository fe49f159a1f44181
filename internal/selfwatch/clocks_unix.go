//go:build linux || darwin

package selfwatch

import (
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime is what the process has used, without its children.
func cpuTime() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) }

// timeAsleep grows while the machine sleeps. Setting the date does not move it.
func timeAsleep() time.Duration {
	for {
		before := readClock(clockAwake)
		always := readClock(clockAlways)
		// A pause between the readings would look like sleep.
		if readClock(clockAwake)-before < beat {
			return always - before
		}
	}
}

func readClock(id int32) time.Duration {
	var t unix.Timespec
	// A clock that the system lacks stands at 0, and so shows nothing.
	_ = unix.ClockGettime(id, &t)
	return time.Duration(t.Nano())
}
