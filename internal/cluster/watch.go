package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

// watchEvery is short because the IP of a deleted pod soon goes to another.
const watchEvery = 500 * time.Millisecond

// watch follows a pod. It polls, which takes no permission beyond get.
type watch struct {
	client *kube.Client
	cancel context.CancelFunc
	done   chan struct{}
	// exited gets a clause when one of the pod's containers ends.
	exited  chan<- string
	anyExit atomic.Bool

	// These belong to the polling goroutine until done is closed.
	pod *corev1.Pod
	// lastSeen is when the pod was last known to be there.
	lastSeen time.Time
	lost     error
	// exits has, by container, when its first exit was noticed.
	exits map[string]time.Time
}

func startWatch(ctx context.Context, client *kube.Client, pod *corev1.Pod, exited chan<- string, onLost context.CancelCauseFunc) *watch {
	w := &watch{client: client, pod: pod, lastSeen: time.Now(), done: make(chan struct{}), exited: exited, exits: map[string]time.Time{}}
	ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(w.done)
		for w.lost == nil {
			select {
			case <-time.After(watchEvery):
				w.look(ctx)
			case <-ctx.Done():
				return
			}
		}
		onLost(w.lost)
	}()
	return w
}

func (w *watch) stop() {
	w.cancel()
	<-w.done
}

// look takes an API server that does not answer as no news.
func (w *watch) look(ctx context.Context) {
	asked := time.Now()
	pod, err := kube.Get[corev1.Pod](ctx, w.client, kube.Pods, w.pod.Name)
	switch {
	case w.lost != nil:
	case kube.IsNotFound(err), err == nil && (pod.UID != w.pod.UID || pod.DeletionTimestamp != nil):
		w.lost = fmt.Errorf("pod %s was deleted in mid-run", w.pod.Name)
	case err != nil:
	case pod.Status.Reason != "" && pod.Status.Phase == corev1.PodFailed:
		w.lost = fmt.Errorf("pod %s was stopped in mid-run (%s)", pod.Name, pod.Status.Reason)
	case pod.Status.PodIP != "" && pod.Status.PodIP != w.pod.Status.PodIP:
		w.lost = fmt.Errorf("pod %s got another IP in mid-run", pod.Name)
	default:
		pod.Status.PodIP = w.pod.Status.PodIP
		w.noteExits(pod)
		w.pod, w.lastSeen = pod, asked
		if clause := exitOf(pod); clause != "" && len(w.exited) == 0 {
			w.exited <- clause
		}
	}
}

func (w *watch) noteExits(pod *corev1.Pod) {
	for _, before := range statusesOf(w.pod) {
		now := statusOf(pod, before.Name)
		if _, noted := w.exits[before.Name]; !noted && before.State.Running != nil && (now.State.Running == nil || now.RestartCount > before.RestartCount) {
			w.exits[before.Name] = time.Now()
			w.anyExit.Store(true)
		}
	}
}

// exitOf says how the first of a pod's containers to end did so, or is empty.
func exitOf(pod *corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil {
			return fmt.Sprintf("container %s: %s, exit status %d", status.Name, ended.Reason, ended.ExitCode)
		}
	}
	return ""
}
