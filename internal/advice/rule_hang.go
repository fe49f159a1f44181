package advice

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// hangResult says how long the probe took to notice a frozen app. It is nil without a hang test.
func (p *probe) hangResult() *report.HangResult {
	sent := p.kubeletProbes(p.run.in(report.StageHangTest))
	if len(sent) == 0 {
		return nil
	}
	stage := p.run.Stages[sent[0].Stage]
	first := func(is func(kubeletProbe) bool) report.Millis {
		k, found := lo.Find(sent, is)
		return lo.Ternary(found, report.MillisOf((k.Sent + k.Finished - stage.Start).Duration()), 0)
	}
	return &report.HangResult{
		Frozen: report.MillisOf(stage.Length().Duration()), Probes: len(sent),
		FirstFailure: first(func(k kubeletProbe) bool { return k.Outcome == prober.Failure }), Tripped: first(kubeletProbe.trips),
	}
}

// hangTest finds a probe that passes on a frozen app. A single failure
// shows that it noticed, even if the test ended before it tripped.
func hangTest(p *probe) []conclusion {
	if p.Hang == nil || p.Hang.FirstFailure > 0 || p.run.Ended != nil {
		return nil
	}
	blind := conclusion{
		Kind: findings.BlindProbe, Reason: fmt.Sprintf("kept passing while the app was frozen for %s", p.Hang.Frozen),
		Message:  fmt.Sprintf("The app was frozen for %s, and none of %s failed. ", p.Hang.Frozen, words.Count(p.Hang.Probes, "probe")),
		NoAdvice: "The check does not notice a hang, whatever its timing.",
	}
	switch p.Handler {
	case targets.TCPSocket:
		blind.Message += "The kernel completes a TCP handshake for a stuck process, until its listen queue is full."
		blind.Remedy = "Use httpGet or grpc, or an exec check that needs an answer from the app."
	case targets.Exec:
		blind.Message += "The kubelet goes by the exit status alone, and this command's did not change."
		blind.Remedy = "Use a command that exits non-zero when the app stops working. If it allows some age, the hang test must be longer than that."
		blind.Snippet = p.BetterCheck
	default:
		blind.Message += "Something other than the app answers it."
		blind.Remedy = "Probe the app's own port, or a route that a proxy in front of it passes on."
	}
	return []conclusion{blind}
}
