package targets

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/manifest"
)

// Sleep is the handler of a hook that the kubelet itself waits in. No probe has it.
const Sleep Handler = "sleep"

// Stop is how the kubelet stops a container whose pod is deleted.
type Stop struct {
	GraceSeconds int
	// Signal is lifecycle.stopSignal. Without one it is the image's, which a manifest does not show.
	Signal string
	// SharesProcesses says that the app is not the first process of a PID namespace.
	SharesProcesses bool
	PreStop         *Hook
}

// Hook is a postStart or preStop hook.
type Hook struct {
	Request
	// SleepSeconds is set if all that the hook does is to sleep, by its handler or by its command.
	SleepSeconds *int
}

// Stopping is how the container is stopped.
func (c Container) Stopping() Stop {
	return lo.FromPtrOr(c.Stop, Stop{GraceSeconds: corev1.DefaultTerminationGracePeriodSeconds})
}

// Grace is the grace period, which is at least a second.
func (s Stop) Grace() time.Duration { return seconds(max(s.GraceSeconds, 1)) }

// SleepSeconds is 0 unless the container has a hook that only sleeps.
func (s Stop) SleepSeconds() int { return lo.FromPtr(lo.FromPtr(s.PreStop).SleepSeconds) }

// IsRejected says that the API server would refuse the hook's sleep.
func (s Stop) IsRejected() bool {
	return lo.FromPtr(s.PreStop).Handler == Sleep && (s.SleepSeconds() < 0 || s.SleepSeconds() > s.GraceSeconds)
}

// StopOf is how a container of a pod is stopped, whether or not it has a probe.
func StopOf(container *corev1.Container, pod *corev1.PodSpec) Stop {
	return newOwner(manifest.Containers, container, pod).Stopping()
}

func (o owner) stop(container *corev1.Container, pod *corev1.PodSpec) *Stop {
	lifecycle := lo.FromPtr(container.Lifecycle)
	stop := Stop{
		GraceSeconds: int(lo.FromPtrOr(pod.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)),
		Signal:       string(lo.FromPtr(lifecycle.StopSignal)), SharesProcesses: pod.HostPID || lo.FromPtr(pod.ShareProcessNamespace),
	}
	stop.PreStop = o.hook(lifecycle.PreStop)
	return lo.Ternary(stop == Container{}.Stopping(), nil, &stop)
}

func (o owner) hook(handler *corev1.LifecycleHandler) *Hook {
	switch hook := lo.FromPtr(handler); {
	case hook.Sleep != nil:
		return &Hook{Request{Handler: Sleep}, new(int(hook.Sleep.Seconds))}
	case hook.Exec != nil:
		// Unlike a probe's, a hook's command has no $(VAR) put in.
		return &Hook{Request{Handler: Exec, Command: hook.Exec.Command}, sleepOf(hook.Exec.Command)}
	case hook.HTTPGet != nil, hook.TCPSocket != nil:
		return &Hook{Request: o.request(corev1.ProbeHandler{HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket}, new(faults))}
	}
	return nil
}

var onlySleeps = regexp.MustCompile(`^(?:(?:\S*/)?(?:ba|a|da)?sh -c )?(?:\S*/)?sleep +(\d{1,6}(?:\.\d+)?)s?;?\s*$`)

func sleepOf(command []string) *int {
	match := onlySleeps.FindStringSubmatch(strings.Join(command, " "))
	// A lone "sleep 5" names a program that does not exist, and sh -c takes one argument as its script.
	if match == nil || len(command) != lo.Ternary(lo.NthOrEmpty(command, 1) == "-c", 3, 2) {
		return nil
	}
	length, _ := strconv.ParseFloat(match[1], 64)
	return new(int(math.Floor(length)))
}

func lifecycleOf(node *manifest.Node) *corev1.Lifecycle {
	return &corev1.Lifecycle{StopSignal: new(corev1.Signal(node.Get("stopSignal").Scalar())), PreStop: hookOf(node.Get("preStop"))}
}

func hookOf(node *manifest.Node) *corev1.LifecycleHandler {
	if !node.Is(manifest.Map) {
		return nil
	}
	handlers := (&decoder{lines: map[string]int{}, unread: map[string]bool{}}).probe(node)
	hook := &corev1.LifecycleHandler{Exec: handlers.Exec, HTTPGet: handlers.HTTPGet, TCPSocket: handlers.TCPSocket}
	if length, isNumber := node.Get("sleep", "seconds").Int32(); isNumber {
		hook.Sleep = &corev1.SleepAction{Seconds: int64(length)}
	}
	return hook
}
