package advice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

func attempted(load report.LoadFigures) int64 { return load.Answered + load.Errors }

// rejected counts the requests that the app turned away without doing the work.
func rejected(load report.LoadFigures) int64 {
	classes := load.ErrorClasses
	return load.Answered - load.Accepted - serverErrors(load) + classes[report.LoadRefused] + classes[report.LoadReset] +
		classes[report.LoadTLS] + classes[report.LoadProtocol] + classes[report.LoadOther]
}

func mostlyBad(load report.LoadFigures) bool { return badShare(load) > 0.5 }

// undeliveredShare is the share of an open loop's requests that were unsent, refused or abandoned.
func undeliveredShare(load *report.Load) float64 {
	due := attempted(load.LoadFigures) + load.Unsent
	if load.OfferedRate == 0 || due == 0 {
		return 0
	}
	classes := load.ErrorClasses
	return float64(load.Unsent+classes[report.LoadRefused]+classes[report.LoadAbandoned]) / float64(due)
}

// rateTolerance is the share of an offered rate that may go missing.
const rateTolerance = 0.05

// unserved counts the requests that timed out or got a server error. Those that
// were still in flight at the end count only if they outnumber the answers.
func unserved(load report.LoadFigures) int64 {
	abandoned := load.ErrorClasses[report.LoadAbandoned]
	return serverErrors(load) + load.ErrorClasses[report.LoadTimeout] + lo.Ternary(abandoned > load.Answered, abandoned, 0)
}

// serverErrors counts HTTP's 5xx, and the gRPC codes that stand for them.
func serverErrors(load report.LoadFigures) int64 {
	return answeredIn(load, '5') + lo.Sum(lo.Values(lo.PickByKeys(load.Statuses, []string{"Unknown", "DeadlineExceeded", "Internal", "Unavailable", "DataLoss"})))
}

// badShare is the part of the load that got no good answer.
func badShare(load report.LoadFigures) float64 {
	return float64(rejected(load)+unserved(load)) / float64(max(attempted(load), 1))
}

// answeredIn counts the HTTP statuses of one class.
func answeredIn(load report.LoadFigures, class byte) int64 {
	var count int64
	for status, n := range load.Statuses {
		if len(status) == 3 && status[0] == class {
			count += n
		}
	}
	return count
}

// outcomesInWords is "404 × 280, refused × 20", the commonest first.
func outcomesInWords(load report.LoadFigures) string {
	counts := maps.Clone(load.Statuses)
	if counts == nil {
		counts = map[string]int64{}
	}
	for class, n := range load.ErrorClasses {
		counts[string(class)] += n
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(len(names), 4)] {
		parts = append(parts, fmt.Sprintf("%s × %d", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}

// slowestMedian is the usual latency of the slowest route in the load.
func slowestMedian(load *report.Load) report.Millis {
	slowest := load.Latency.P50
	for _, target := range load.Targets {
		slowest = max(slowest, target.Latency.P50)
	}
	return slowest
}

func isNoticeable(load report.LoadFigures) bool {
	return badShare(load) >= rateTolerance && (rejected(load)+unserved(load) >= leastMisses || mostlyBad(load))
}

// fallsShort says that an open loop's queue grew, or that too many of its requests were not delivered.
func (r *run) fallsShort(stage report.Stage) bool {
	_, grows := r.growthOf(stage)
	return grows || stage.Load != nil && undeliveredShare(stage.Load) > rateTolerance
}
func perSecond(rate float64) string {
	if rate == 1 {
		return "1 request a second"
	}
	return words.Number(rate) + " requests a second"
}

// loadInWords is "4 clients" or "50 requests a second".
func loadInWords(load *report.Load) string {
	if load.Command != nil {
		return "the load command"
	}
	if load.OfferedRate > 0 {
		return perSecond(load.OfferedRate)
	}
	return words.Count(load.Concurrency, "client")
}
