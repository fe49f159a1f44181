package kubelet

import (
	"time"

	"github.com/probebench/probebench/targets"
)

// EarliestPass is the soonest that a startup or readiness probe can count as passed, if the app answers it from some time
// after its start. The kubelet rounds the start down to a whole second, so an initial delay can end a second early.
func EarliestPass(s targets.Settings, answers time.Duration) time.Duration {
	return max(s.InitialDelay()-time.Second, answers) + time.Duration(s.SuccessThreshold-1)*s.Period()
}

// LatestPass is the longest that this can take.
func LatestPass(s targets.Settings, answers time.Duration) time.Duration {
	return max(s.InitialDelay(), answers) + time.Duration(s.SuccessThreshold)*s.Period()
}
