package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/probebench/probebench/report"
)

// memoryScript prints a container's memory that the kernel cannot reclaim. It does so after $1 readings
// a tenth of a second apart, or as soon as that is $2, or would be $3 after three more such steps.
// One exec for each reading would be too slow, and would use up much of a small CPU limit.
const memoryScript = `f=/sys/fs/cgroup/memory.stat; [ -r $f ] || f=/sys/fs/cgroup/memory/memory.stat; [ -r $f ] || exit 1
n=$1; last=
while :; do
  used=0; while read -r key bytes; do case $key in anon|rss|shmem) used=$((used+bytes));; esac; done <$f
  [ $used -lt "$2" ] && [ $((used+3*(used-${last:-$used}))) -lt "$3" ] || { echo $used; exit 9; }
  n=$((n-1)); [ $n -gt 0 ] || { echo $used; exit 0; }
  last=$used; sleep 0.1 2>/dev/null || sleep 1
done`

// readMemory says whether the container came near its limit within some readings, and what it used at the last.
func (c container) readMemory(ctx context.Context, readings int, threshold, limit int64) (used int64, near bool, err error) {
	exit, _, err := c.run(ctx, "sh", "-c", memoryScript, "sh", strconv.Itoa(readings), strconv.FormatInt(threshold, 10), strconv.FormatInt(limit, 10))
	if err != nil {
		return 0, false, err
	}
	if used, err = strconv.ParseInt(strings.TrimSpace(exit.Stdout), 10, 64); err != nil {
		return 0, false, errors.New("the image has no shell, or the container does not see its cgroup")
	}
	return used, exit.Status != 0, nil
}

// WatchMemory makes [Session.Danger] report a container that has used up three quarters of the room that it now has under its limit.
func (s *Session) WatchMemory(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	s.closers = append(s.closers, stop)
	route := s.current()
	for _, spec := range containersOf(route.pod) {
		limit, c := spec.Resources.Limits.Memory().Value(), route.container(spec.Name)
		if limit == 0 || statusOf(route.pod, spec.Name).State.Running == nil {
			continue
		}
		used, above, err := c.readMemory(ctx, 1, limit, limit)
		if err == nil && above {
			err = errors.New("it sees another cgroup than its own")
		}
		if err != nil {
			s.notes = append(s.notes, fmt.Sprintf("The memory of container %s was not watched: %v.", spec.Name, err))
			continue
		}
		go s.followMemory(ctx, c, limit-(limit-used)/4, limit)
	}
}

func (s *Session) followMemory(ctx context.Context, c container, threshold, limit int64) {
	for ctx.Err() == nil {
		switch _, near, err := c.readMemory(ctx, 30, threshold, limit); {
		case near:
			s.memoryNear.Store(true)
			return
		case err != nil:
			time.Sleep(watchEvery)
		}
	}
}

// Danger says why no load should go to the live pod any more, or is empty.
func (s *Session) Danger() report.StopReason {
	switch {
	case s.current().watch.anyExit.Load():
		return report.StopExit
	case s.memoryNear.Load():
		return report.StopMemory
	}
	return ""
}
