package kubelet

import "time"

// LeastDrain is the least time that the kubelet leaves between the stop signal and SIGKILL.
const LeastDrain = 2 * time.Second

// UntilKill is the time from the stop signal to SIGKILL. The kubelet takes the hook's length off the grace period in whole seconds.
func UntilKill(grace, hook time.Duration) time.Duration {
	return max(grace-hook.Truncate(time.Second), LeastDrain)
}
