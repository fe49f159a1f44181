package report

import (
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

func seconds(n int) string { return strconv.Itoa(n) + " s" }

func millisOfSeconds(n int) Millis { return Millis(n) * 1000 }

// round writes a time that was chosen and not measured, as in "20 ms" or "2 s".
func (m Millis) round() string {
	if m < 1000 {
		return words.Number(float64(m)) + " ms"
	}
	return words.Number(float64(m)/1000) + " s"
}

// show writes one of l's figures, as a lower bound if it is one.
func (l Latency) show(m Millis) string {
	if l.AtLeast > 0 && m >= l.AtLeast {
		return "≥ " + m.String()
	}
	return m.String()
}

var percentileHeads = []string{"p50", "p90", "p99", "max"}

func (l Latency) percentiles() []string {
	if l == (Latency{}) {
		return []string{"-", "-", "-", "-"}
	}
	return []string{l.show(l.P50), l.show(l.P90), l.show(l.P99), l.show(l.Max)}
}

func (v Verdict) badge() doc.Span {
	badge := doc.Span{Text: strings.ToUpper(string(v)), Tone: doc.Unsure}
	switch v {
	case Pass:
		badge.Tone = doc.Good
	case Fail:
		badge.Tone = doc.Bad
	}
	return badge
}

// alarm is the tone for a row of figures: none unless something is amiss.
func (v Verdict) alarm() doc.Tone {
	if v == Pass || v == "" {
		return ""
	}
	return v.badge().Tone
}

// owner names the probe's container, as in "deployment/api/web".
func (p Probe) owner() string {
	return strings.TrimSuffix(strings.ToLower(p.Kind)+"/"+p.Workload+"/"+p.Container, "/")
}

// request says what the probe sends, as in "GET :8080/healthz".
func (p Probe) request() string {
	port := ":" + strconv.Itoa(p.Port)
	if p.Port == 0 {
		port = ":?"
	}
	var request string
	switch p.Handler {
	case targets.HTTPGet:
		request = "GET " + port + "/" + strings.TrimPrefix(p.Path, "/")
	case targets.TCPSocket:
		request = "TCP " + port
	case targets.GRPC:
		request = strings.TrimSpace("gRPC " + port + " " + p.Service)
	case targets.Exec:
		request = "exec " + p.Program
	default:
		request = "no handler"
	}
	if p.TLS {
		request += " (TLS)"
	}
	return request
}

// stageName tells the stages of a run apart.
func (r *Record) stageName(index int) string {
	switch stage := r.Stages[index]; {
	case stage.Slowed && stage.Kind == StageMeasured:
		return "fewer probes"
	case stage.Kind == StageSilence:
		return "after silence" + lo.Ternary(stage.Load != nil, ", under load", "")
	case stage.Kind != StageMeasured && stage.Kind != StageLimitStep:
		return strings.ReplaceAll(string(stage.Kind), "-", " ")
	case r.Load == nil:
		return "measured"
	case stage.Load == nil:
		return "no load"
	case stage.Kind == StageMeasured && !r.isStage(index-1, StageMeasured) && !r.isStage(index+1, StageMeasured):
		return "under load"
	default:
		return "at " + stage.Load.pace()
	}
}

func (r *Record) isStage(index int, kind StageKind) bool {
	return index >= 0 && index < len(r.Stages) && r.Stages[index].CountsAs() == kind
}

// pace is how hard the load pushed, as in "50/s" or "8 clients".
func (l *Load) pace() string {
	if l.Command != nil {
		return "the command's pace"
	}
	if l.OfferedRate > 0 {
		return words.Number(l.OfferedRate) + "/s"
	}
	return words.Count(l.Concurrency, "client")
}
