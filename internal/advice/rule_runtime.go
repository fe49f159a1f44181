package advice

import (
	"fmt"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/targets"
)

// runtimeLimits are for probes that a restart policy, a container runtime or Knative treats otherwise than their settings say.
func runtimeLimits(p *probe) (all []conclusion) {
	if p.NeverRestarts && p.Role != targets.Readiness {
		all = append(all, conclusion{Note: "The restartPolicy is Never: where this report says restart, the kubelet kills the container and leaves it so."})
	}
	if longest := kubelet.DetectSecondsWithChildren(p.advised()); p.OutlivesTimeout && p.Role != targets.Startup {
		c := conclusion{Note: fmt.Sprintf("The command of %s starts others, which containerd does not end at the timeout. "+
			"If they hang, the kubelet can take %d s to act. Give each a time limit of its own.", p.title(), longest)}
		if within := p.run.Gate.DetectWithinSeconds; within > 0 && longest > within {
			c.Effect, c.Reason = findings.Doubt, fmt.Sprintf("%s can take %d s to notice a hang, since its command starts others", p.title(), longest)
		}
		all = append(all, c)
	}
	return append(all, p.knativeTries()...)
}

// knativeTries is for a readiness probe that Knative's queue-proxy sends again and again, each time with a short timeout of its own.
func (p *probe) knativeTries() []conclusion {
	t := p.measured(p.corrected)
	if p.TryTimeout == 0 || p.failing || len(t) == 0 || t.median() <= p.TryTimeout {
		return nil
	}
	c := conclusion{
		Kind: findings.SlowUnderLoad, Reason: fmt.Sprintf("takes %s, and Knative gives it %s", t.median(), p.TryTimeout),
		Message: fmt.Sprintf("The check takes %s at the median. Without periodSeconds, Knative sends it itself and gives each try %s.", t.median(), p.TryTimeout),
		Remedy:  "Set periodSeconds, so that timeoutSeconds applies.", Snippet: fmt.Sprintf("readinessProbe:\n  periodSeconds: %d", p.Settings.PeriodSeconds),
		NoAdvice: "The settings would pass if the manifest stated periodSeconds.",
	}
	if p.run.Load == nil || p.idle().median() > p.TryTimeout {
		c.Kind = findings.SlowWhenIdle
	}
	return []conclusion{c}
}
