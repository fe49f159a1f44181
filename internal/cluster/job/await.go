package job

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

const (
	// StartTimeout is how long pods get to start, which includes pulling their image.
	StartTimeout = 5 * time.Minute
	// retryWait lets the Job controller make a second try.
	retryWait = 5 * time.Second
	// autoscalerWait is the wait for an autoscaler to say that it will add a node. It looks every 10 s, and not at the newest pods.
	autoscalerWait = 45 * time.Second
)

// permanentReasons are the reasons for which a container waits that do not pass by themselves.
var permanentReasons = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
}

// Await returns a Job's pods once count of them have started, or says why they will not.
func Await(ctx context.Context, client *kube.Client, name string, count int) ([]corev1.Pod, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, StartTimeout, fmt.Errorf("the pods of job/%s did not start within %v", name, StartTimeout))
	defer cancel()
	began := time.Now()
	for {
		pods, err := kube.List[corev1.Pod](ctx, client, kube.Pods, kube.Selector{Labels: nameLabel + "=" + name})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
		pending := slices.DeleteFunc(slices.Clone(pods), hasStarted)
		if len(pods)-len(pending) >= count {
			return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !hasStarted(pod) }), nil
		}
		waited := time.Since(began)
		for _, pod := range pending {
			if err := stuck(ctx, client, &pod, waited); err != nil {
				return nil, err
			}
		}
		if len(pods) < count && waited > retryWait {
			if err := notAdmitted(ctx, client, name); err != nil {
				return nil, err
			}
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

// hasStarted holds for a pod that has since ended too.
func hasStarted(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" ||
		pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func stuck(ctx context.Context, client *kube.Client, pod *corev1.Pod, waited time.Duration) error {
	if pod.DeletionTimestamp != nil {
		return fmt.Errorf("pod %s was deleted before it started", pod.Name)
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		switch {
		case waiting == nil || !slices.Contains(permanentReasons, waiting.Reason):
		case strings.Contains(waiting.Reason, "Image"):
			return fmt.Errorf("the cluster cannot pull image %s: %s: %s", status.Image, waiting.Reason, waiting.Message)
		case status.Name == containerName && strings.Contains(waiting.Message, "runAsNonRoot"):
			return fmt.Errorf("pod %s cannot start: %s; is %s probebench's image, which has a user of its own?", pod.Name, waiting.Message, status.Image)
		default:
			return fmt.Errorf("pod %s cannot start: %s: %s", pod.Name, waiting.Reason, waiting.Message)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Reason != corev1.PodReasonUnschedulable || waited < autoscalerWait {
			continue
		}
		// Where events cannot be read, a node may be on its way for as long as pods get to start.
		if message, err := lastEvent(ctx, client, pod.Name, "TriggeredScaleUp", "Nominated"); message == "" && (err == nil || waited > StartTimeout-retryWait) {
			return fmt.Errorf("pod %s cannot be scheduled: %s", pod.Name, condition.Message)
		}
	}
	return nil
}

func notAdmitted(ctx context.Context, client *kube.Client, name string) error {
	message, _ := lastEvent(ctx, client, name, "FailedCreate")
	// The Job is made before its service account, so its first try may fail.
	if message == "" || strings.Contains(message, fmt.Sprintf("serviceaccount %q not found", name)) {
		return nil
	}
	return fmt.Errorf("the cluster does not admit the pods of job/%s: %s", name, message)
}

// lastEvent is the message of the latest event with one of some reasons, or empty.
func lastEvent(ctx context.Context, client *kube.Client, object string, reasons ...string) (string, error) {
	events, err := kube.List[corev1.Event](ctx, client, kube.Events, kube.Selector{Fields: "involvedObject.name=" + object})
	var last corev1.Event
	for _, event := range events {
		if slices.Contains(reasons, event.Reason) && !event.LastTimestamp.Before(&last.LastTimestamp) {
			last = event
		}
	}
	return last.Message, err
}
