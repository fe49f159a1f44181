package advice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

func attempted(load report.LoadFigures) int64 { return load.Answered + load.Errors }

// rejected counts the requests that the app turned away without doing the work.
func rejected(load report.LoadFigures) int64 {
	classes := load.ErrorClasses
	return load.Answered - load.Accepted + classes[report.LoadRefused] + classes[report.LoadReset] +
		classes[report.LoadTLS] + classes[report.LoadProtocol] + classes[report.LoadOther]
}

func mostlyRejected(load report.LoadFigures) bool { return 2*rejected(load) > attempted(load) }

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

// unserved counts the requests that timed out, broke or got a server error.
func unserved(load report.LoadFigures) int64 {
	count := load.Errors
	if load.Answered > 0 {
		count -= load.ErrorClasses[report.LoadAbandoned]
	}
	return count + answeredIn(load, '5')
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

func oftenUnserved(load report.LoadFigures) bool {
	return float64(unserved(load)) > rateTolerance*float64(attempted(load))
}

// fallsShort says that an open loop's queue grew, or that too many of its requests were not delivered.
func fallsShort(stage report.Stage) bool {
	_, grows := growthOf(stage)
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
	if load.OfferedRate > 0 {
		return perSecond(load.OfferedRate)
	}
	return words.Count(load.Concurrency, "client")
}
