package selfwatch

import (
	"time"

	"golang.org/x/sys/windows"
)

// cpuTime is what the process has used, without its children.
func cpuTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) != nil {
		return 0
	}
	return length(kernel) + length(user)
}

func length(t windows.Filetime) time.Duration {
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100
}

// timeAsleep is always 0: on Windows Go's monotonic clock runs on through sleep,
// which therefore shows as a late timer.
func timeAsleep() time.Duration { return 0 }
