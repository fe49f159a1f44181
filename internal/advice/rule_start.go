package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// coldStart gives a container one finding about its start, on the startup probe if that kills it, and otherwise on the probe that would.
func coldStart(p *probe) []conclusion {
	longest, startup := p.longestStart(), p.container.startup
	switch {
	case startup != nil && startup != p && startup.killedDuringStartup():
	case p.killedDuringStartup():
		return []conclusion{p.killedFinding()}
	case p.guardsStart() && !p.neverPassed() && longest >= 1000 && p.run.withHeadroom(longest) > p.Settings.StartBudgetSeconds():
		return []conclusion{{
			Kind: findings.ThinMargin,
			Message: fmt.Sprintf("The app took %s to start. The kubelet may kill it after %d s, which is less than %s× that.",
				longest, p.Settings.StartBudgetSeconds(), words.Number(p.run.Gate.Headroom)),
			Remedy: "Add a startupProbe or raise its failureThreshold: starts are slower on a busy node.",
		}}
	}
	return nil
}

func (p *probe) killedFinding() conclusion {
	worst := slices.MaxFunc(p.Starts, func(a, b report.StartResult) int {
		return cmp.Or(cmp.Compare(a.KillShare, b.KillShare), cmp.Compare(a.Settled, b.Settled))
	})
	start := fmt.Sprintf("The app first answered %s after it started", worst.FirstAnswer)
	switch {
	case worst.FirstAnswer == 0:
		start = "The app had not answered when probebench stopped waiting"
	case worst.Settled == 0:
		start += ", and then stopped answering"
	case worst.Settled > worst.FirstAnswer:
		start += fmt.Sprintf(", then stopped answering, and answered steadily from %s", worst.Settled)
	}
	often := lo.Ternary(p.NeverRestarts, "and not start it again", "and again on every retry")
	if worst.KillShare < 1 {
		// A new pod's set-up time decides when its probes fall, so this is no share of real starts.
		often = fmt.Sprintf("for %s of the moments at which its probes could fall", words.Percent(worst.KillShare))
	}
	reason := fmt.Sprintf("has the app killed %s to %s after it began to start", worst.KilledFrom, worst.KilledUntil)
	if worst.Settled > 0 {
		reason += fmt.Sprintf(", which takes %s", worst.Settled)
	}
	if _, _, counted := p.killedAtKubeletPace(); counted {
		start = fmt.Sprintf("The app's first answers are slow, and more probes use them up sooner: polled often, it was fast from %s. A second start had the kubelet's probes alone", worst.Settled)
		reason = fmt.Sprintf("kills the app %s into its start, since its first answers are slow", worst.KilledFrom)
	}
	when := lo.Ternary(worst.KilledFrom == worst.KilledUntil, "after "+worst.KilledFrom.String(), fmt.Sprintf("between %s and %s", worst.KilledFrom, worst.KilledUntil))
	return conclusion{
		Kind: findings.KilledDuringStartup, Reason: reason,
		Message: fmt.Sprintf("%s. The %s probe would have the kubelet kill it %s, %s.", start, p.Role, when, often),
		Remedy:  "Give it a startupProbe that allows for the start. Unlike a longer initial delay, that hands over to liveness as soon as the app is up.",
	}
}
