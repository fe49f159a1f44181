package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// noticeableThrottling is the share of throttled scheduler periods from which a CPU limit affects latency.
const noticeableThrottling = 0.05

// podDoubts returns the doubts that the cluster session recorded, and one for each probed container that restarted.
func podDoubts(r *run) (all []conclusion) {
	for _, reason := range lo.FromPtr(r.Pod).Doubts {
		all = append(all, doubt(strings.TrimSuffix(reason, "."))...)
	}
	for _, c := range r.containerFacts() {
		restarts := c.RestartsAfter - c.RestartsBefore
		if c.OOMKilled {
			all = append(all, conclusion{
				Kind: findings.OOMKilled, Message: "The kernel killed " + r.killedInWords(c) + " for want of memory.",
				Remedy: "No probe setting helps. Raise the memory limit, or find what the app holds on to.",
			})
		}
		if c.Exited != nil && restarts == 0 {
			all = append(all, doubt("container "+c.Name+" ended during the run")...)
		}
		if restarts > 0 && slices.ContainsFunc(r.probes, func(p *probe) bool { return p.Container == c.Name }) {
			all = append(all, doubt(fmt.Sprintf("container %s was restarted %s during the run", c.Name, words.Count(restarts, "time")))...)
		}
	}
	return all
}

// containerFacts are what the cluster or the container engine said.
func (r *run) containerFacts() []report.PodContainer {
	if r.Container != nil {
		return []report.PodContainer{r.Container.Facts}
	}
	return lo.FromPtr(r.Pod).Containers
}

func (r *run) killedInWords(c report.PodContainer) string {
	if r.Container != nil {
		return "a process of the container" + lo.Ternary(r.Container.MemoryLimit != "", ", whose limit is "+r.Container.MemoryLimit+",", "")
	}
	return "container " + c.Name + " of the clone"
}

// inPod is what the cluster says of the probe's container.
func (p *probe) inPod() report.PodContainer {
	facts, _ := lo.Find(p.run.containerFacts(), func(c report.PodContainer) bool { return c.Name == p.Container })
	return facts
}

func loopbackOnly(p *probe) []conclusion {
	if !slices.Contains(p.inPod().LoopbackPorts, p.Port) {
		return nil
	}
	if p.run.Container == nil && strings.Contains(lo.FromPtr(p.run.Route).Address, ":") {
		return []conclusion{{
			Kind: findings.LoopbackOnly, Reason: fmt.Sprintf("is refused: port %d does not listen on the pod's IPv6 address", p.Port),
			Message: fmt.Sprintf("Port %d listens on IPv4 or on loopback only. A port-forward reaches it, but the kubelet dials the pod's IPv6 address and is refused.", p.Port),
			Remedy:  "Have the app listen on [::].", NoAdvice: "The kubelet is refused however long it waits.",
		}}
	}
	return []conclusion{{
		Kind: findings.LoopbackOnly, Reason: fmt.Sprintf("is refused: port %d listens on loopback only", p.Port),
		Message: fmt.Sprintf("Port %d listens on a loopback address only. A port-forward reaches it, but the kubelet dials the pod's IP and is refused.", p.Port),
		Remedy:  "Have the app listen on 0.0.0.0 or [::].", NoAdvice: "The kubelet is refused however long it waits.",
	}}
}

// podFacts are about a clone, and about the container's CPU limit.
func podFacts(p *probe) (all []conclusion) {
	if lo.FromPtr(p.run.Pod).CloneOf != "" {
		all = p.unseenStart()
		if len(p.stream.Samples) > 0 && !p.raw.anyPassed() {
			all = append(all, conclusion{Note: "A clone has none of the pod's labels, so a NetworkPolicy may have kept it from what it needs."})
		}
	}
	if p.run.Container != nil && p.Handler == targets.TCPSocket {
		all = append(all, conclusion{Note: "If the engine publishes ports through a proxy, a TCP probe does not see the app's listen queue fill."})
	}
	switch share := p.inPod().ThrottledShare; {
	case p.CPULimit == "":
	case p.run.Pod == nil && p.run.Container == nil:
		all = append(all, conclusion{Note: fmt.Sprintf("The manifest's CPU limit of %s was not reproduced; under it the app can be slower. --run-image applies it.", p.CPULimit)})
	case share == nil:
		all = append(all, conclusion{Note: fmt.Sprintf("The CPU limit of %s was in force, but its throttling counters could not be read.", p.CPULimit)})
	case *share >= noticeableThrottling:
		all = append(all, conclusion{
			Kind: findings.CPUThrottled,
			Message: fmt.Sprintf("The CPU limit of %s held container %s back in %s of the scheduler's periods. Probes wait with everything else in it.",
				p.CPULimit, p.Container, words.Percent(*share)),
			Remedy: "Raise the CPU limit or remove it, and size the app's threads to it.",
		})
	}
	return all
}

// unseenStart is for a clone that was up before the cluster said that it ran.
// Its start is then known only to be no longer than that.
func (p *probe) unseenStart() (all []conclusion) {
	for _, t := range p.starts() {
		if !p.guardsStart() || !t[0].Outcome.Passed() {
			continue
		}
		all = append(all, conclusion{Note: "A clone answered as soon as it could be reached, so that start's time is an upper bound."})
		if budget := p.Settings.StartBudgetSeconds(); wholeSeconds(t[0].Sent) > budget {
			all = append(all, doubt(fmt.Sprintf("a clone could not be reached for its first %s, and %s may give it only %d s to start", t[0].Sent, p.title(), budget))...)
		}
	}
	return all
}
