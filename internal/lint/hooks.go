package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/targets"
)

// preStop is about the container, so only its first probe has the finding.
func preStop(p subject) *findings.Conclusion {
	stop := p.Container.Stopping()
	sleep := cmp.Or(stop.SleepSeconds(), sleepsIn(lo.FromPtr(stop.PreStop).Command))
	longer := fmt.Sprintf("terminationGracePeriodSeconds: %d", max(sleep, 0)+targets.Container{}.Stopping().GraceSeconds)
	switch {
	case stop.PreStop == nil || p.Role != lo.FirstOrEmpty(p.Container.Roles):
		return nil
	case stop.IsRejected():
		return &findings.Conclusion{
			Kind: findings.PreStopFails, Snippet: lo.Ternary(sleep > 0, longer, ""),
			Message: fmt.Sprintf("The API server rejects a preStop sleep of %d s: it must be from 0 to the grace period, which is %d s.", sleep, stop.GraceSeconds),
			Remedy:  "The grace period covers the sleep and the app's own stop, so make it longer than both together.",
		}
	case stop.PreStop.Handler == targets.TCPSocket:
		return &findings.Conclusion{
			Kind: findings.PreStopFails, Severity: findings.Warning,
			Message: "The kubelet cannot run a tcpSocket hook, so the stop signal comes at once.", Remedy: "Use a sleep, httpGet or exec hook.",
		}
	case stop.PreStop.PortName != "" && stop.PreStop.Port == 0:
		return &findings.Conclusion{
			Kind: findings.PreStopFails, Severity: findings.Warning, Remedy: "Give the port as a number, or declare the name on this container.",
			Message: fmt.Sprintf("The container declares no port named %q, so its preStop hook fails and the stop signal comes at once.", stop.PreStop.PortName),
		}
	case sleep > 0 && kubelet.UntilKill(stop.Grace(), time.Duration(sleep)*time.Second) == kubelet.LeastDrain:
		return &findings.Conclusion{
			Kind: findings.GraceTooShort, Severity: findings.Warning, Snippet: longer,
			Message: fmt.Sprintf("A preStop sleep of %d s uses up the grace period of %d s, so the app gets only 2 s between the stop signal and SIGKILL.", sleep, stop.GraceSeconds),
			Remedy:  "Add the time that the app needs to finish its requests. probebench run --rollout measures it.",
		}
	}
	return nil
}

var (
	sleepCommand = regexp.MustCompile(`(?:^|[\s;/])sleep +(\d{1,6})(m?)`)
	mayBeSkipped = regexp.MustCompile(`\|\||\b(?:if|while|until|case|timeout)\b|[^&>]&(?:[^&]|$)|#`)
)

// sleepsIn adds up the seconds that a command is sure to sleep for.
func sleepsIn(command []string) (seconds int) {
	if script := strings.Join(command, " "); !mayBeSkipped.MatchString(script) {
		for _, match := range sleepCommand.FindAllStringSubmatch(script, -1) {
			length, _ := strconv.Atoi(match[1])
			seconds += length * lo.Ternary(match[2] == "m", 60, 1)
		}
	}
	return seconds
}
