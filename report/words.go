package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

// series joins items as in "a, b and c".
func series(items []string, conjunction string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

// grouped writes n as in "12,500".
func grouped[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// figure writes a rate with two or three digits, and no zeros after the point.
func figure(n float64) string {
	switch {
	case n >= 99.95:
		return grouped(int64(math.Round(n)))
	case n >= 1:
		return strconv.FormatFloat(math.Round(n*10)/10, 'f', -1, 64)
	default:
		return strconv.FormatFloat(math.Round(n*100)/100, 'f', -1, 64)
	}
}

// roughly writes an estimate with two significant digits.
func roughly(n float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 2, 64), 64)
	return figure(rounded)
}

// percent never rounds a share to none or to all.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.99 && share < 1:
		return ">99%"
	case share < 0.0995:
		return figure(math.Round(share*1000)/10) + "%"
	default:
		return fmt.Sprintf("%.0f%%", share*100)
	}
}

func seconds(n int) string { return strconv.Itoa(n) + " s" }

func millisOfSeconds(n int) Millis { return Millis(n) * 1000 }

// round writes a time that was chosen and not measured, as in "20 ms" or "2 s".
func (m Millis) round() string {
	if m < 1000 {
		return figure(float64(m)) + " ms"
	}
	return figure(float64(m)/1000) + " s"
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

// owner is the probe's ID without its role.
func (p Probe) owner() string { return strings.TrimSuffix(p.ID, "/"+string(p.Role)) }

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
	stage := r.Stages[index]
	switch {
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
	return index >= 0 && index < len(r.Stages) && r.Stages[index].Kind == kind
}

// pace is how hard the load pushed, as in "50/s" or "8 clients".
func (l *Load) pace() string {
	if l.OfferedRate > 0 {
		return figure(l.OfferedRate) + "/s"
	}
	return count(l.Concurrency, "client")
}
