package job

import (
	"context"
	"fmt"
	"time"

	"github.com/probebench/probebench/internal/cluster/kube"
)

const (
	// leaseLength is how long a leased Job outlives the process that made it.
	leaseLength = 20 * time.Second
	renewEvery  = 2 * time.Second
)

// Lease keeps the Job's deadline a little ahead of now until Remove, so that
// its pods end soon if this process is killed. Without the permission to patch
// Jobs, the deadline that it was created with stays.
func (c *Created) Lease(ctx context.Context) {
	ctx, c.endLease = context.WithCancel(context.WithoutCancel(ctx))
	// The deadline counts from the Job's start, which was no sooner than c.asked.
	renew := func() (denied bool) {
		ctx, cancel := context.WithTimeout(ctx, leaseLength/4)
		defer cancel()
		patch := fmt.Sprintf(`{"spec":{"activeDeadlineSeconds":%.0f}}`, (time.Since(c.asked) + leaseLength).Seconds())
		return kube.IsDenied(c.client.Patch(ctx, kube.Jobs, c.Job.Name, patch))
	}
	if renew() {
		return
	}
	go func() {
		for {
			select {
			case <-time.After(renewEvery):
				renew()
			case <-ctx.Done():
				return
			}
		}
	}()
}
