package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// CloneNotice is to be shown before a clone is made.
const CloneNotice = "A clone gets no traffic from Services, but it runs with the pod's configuration and credentials: " +
	"it talks to the same databases and takes from the same queues."

// Start replaces any earlier clone with a new one, and says when its containers began to run.
func (s *Session) Start(ctx context.Context) (time.Time, error) {
	if err := s.leave(ctx); err != nil {
		return time.Time{}, err
	}
	client := s.chosen.client
	asked := time.Now()
	clone, err := job.Create(ctx, client, s.chosen.CloneJob(s.options.Deadline, s.options.KeepHooks))
	if err != nil {
		return time.Time{}, fmt.Errorf("create the clone: %w", err)
	}
	clone.Lease(ctx)
	s.mu.Lock()
	s.clone = clone
	s.mu.Unlock()

	pods, err := job.Await(ctx, client, clone.Job.Name, 1)
	if err != nil {
		return time.Time{}, err
	}
	pod, lastSeen := &pods[0], time.Now()
	if !isRunning(pod) {
		s.sayLastLines(ctx, pod)
		return time.Time{}, errors.New("the clone ended at once: " + cmp.Or(exitOf(pod), "an init container failed"))
	}
	route, err := s.reach(ctx, pod)
	if err != nil {
		return time.Time{}, err
	}
	s.mu.Lock()
	s.route = route
	s.mu.Unlock()
	s.options.Say(fmt.Sprintf("Clone %s runs on node %s", pod.Name, pod.Spec.NodeName))
	return localStart(s.noteStarts(pod), clone.Job.CreationTimestamp.Time, asked, lastSeen), nil
}

// Exited delivers a clause if a container of the latest clone ends.
func (s *Session) Exited() <-chan string { return s.exited }

// noteStarts returns when the first of the probed containers started, and notes how much later each did. The kubelet goes by each one's own start.
func (s *Session) noteStarts(pod *corev1.Pod) time.Time {
	starts := lo.Associate(s.options.Probes, func(p targets.Probe) (string, time.Time) {
		state := statusOf(pod, p.Container.Name).State
		return p.Container.Name, lo.Latest(lo.FromPtr(state.Running).StartedAt.Time, lo.FromPtr(state.Terminated).StartedAt.Time, pod.CreationTimestamp.Time)
	})
	first := lo.Earliest(lo.Values(starts)...)
	for name, start := range starts {
		s.startsAfter[name] = append(s.startsAfter[name], report.MillisOf(start.Sub(first)))
	}
	return first
}

// describeClone turns the facts on the original pod into those on its latest clone.
func (s *Session) describeClone(ctx context.Context, clone *corev1.Pod, facts *report.Pod) {
	facts.CloneOf, facts.Name, facts.Node = facts.Name, clone.Name, clone.Spec.NodeName
	if len(facts.Events) > 0 {
		facts.Notes = append(facts.Notes, "The events are those of the original pod.")
	}
	for i, container := range facts.Containers {
		facts.Containers[i].StartsAfter = s.startsAfter[container.Name]
		facts.Containers[i].OOMKilled = lo.FromPtr(statusOf(clone, container.Name).State.Terminated).Reason == "OOMKilled"
	}
	s.sayLastLines(ctx, clone)
}

// sayLastLines shows the end of the log of a clone's container that has ended. A record holds no log.
func (s *Session) sayLastLines(ctx context.Context, clone *corev1.Pod) {
	const lines = 20
	status, ended := lo.Find(statusesOf(clone), func(status corev1.ContainerStatus) bool { return lo.FromPtr(status.State.Terminated).ExitCode != 0 })
	if !ended {
		status, ended = lo.Find(clone.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.State.Terminated != nil })
	}
	if !ended {
		return
	}
	log, err := s.chosen.client.LastLines(ctx, clone.Name, status.Name, lines)
	if err != nil {
		log = []byte("(not read: " + err.Error() + ")")
	}
	s.options.Say(fmt.Sprintf("Container %s of the clone ended. Its last output:\n%s", status.Name, cmp.Or(strings.TrimSpace(string(log)), "(none)")))
}

// localStart puts a container's start on this machine's clock. The cluster's
// clock read created at about asked, and the start lies between asked and lastSeen.
// Like the kubelet's own, it is rounded down to a second.
func localStart(started, created, asked, lastSeen time.Time) time.Time {
	if skew := created.Sub(asked); skew < -time.Second || skew > time.Second {
		started = started.Add(-skew - time.Second)
	}
	// Counting from asked keeps its monotonic reading.
	return asked.Add(min(max(started.Sub(asked), 0), lastSeen.Sub(asked)))
}
