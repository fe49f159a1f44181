package report_test

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func ExampleRead() {
	saved := `{"schemaVersion": 1, "command": "run", "verdict": "inconclusive", "summary": "The run was interrupted."}`
	record, err := report.Read(strings.NewReader(saved))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(record.Verdict)

	_, err = report.Read(strings.NewReader(saved[:40]))
	fmt.Println(err)
	// Output:
	// inconclusive
	// the record is cut short at line 1: it was not written or copied to its end
}

func ExampleWrite() {
	record := &report.Record{
		SchemaVersion: report.SchemaVersion, Command: report.CommandRun,
		Verdict: report.Pass, Summary: "Every probe answered in time.",
	}
	if err := report.Write(os.Stdout, record, report.Text, report.Style{}); err != nil {
		log.Fatal(err)
	}
	// Output: PASS  Every probe answered in time.
}

func ExampleProbeOf() {
	target, err := targets.ParseURL("http://localhost:8080/healthz")
	if err != nil {
		log.Fatal(err)
	}
	probe := report.ProbeOf(target)
	fmt.Println(probe.ID, probe.Handler, probe.Path, probe.Settings.TimeoutSeconds)
	// Output: url/localhost:8080/liveness httpGet /healthz 1
}

func ExampleLatencyOf() {
	h := report.NewHistogram()
	for ms := range 100 {
		if err := h.RecordValue(int64(ms+1) * 1000); err != nil {
			log.Fatal(err)
		}
	}
	latency := report.LatencyOf(h)
	fmt.Println(latency.P50, latency.P99)

	// Any other percentile comes from the histogram that a record keeps.
	whole, err := latency.Histogram()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Millis(whole.ValueAtPercentile(75)) / 1000)
	// Output:
	// 50 ms 99 ms
	// 75 ms
}

func ExampleMillisOf() {
	took := report.MillisOf(1893 * time.Millisecond)
	fmt.Println(took, float64(took), took.Duration())
	// Output: 1.89 s 1893 1.893s
}

func ExampleFindingIDs() {
	fmt.Println(slices.Contains(report.FindingIDs(), "slow-under-load"))
	// Output: true
}

func ExampleFormatOf() {
	fmt.Println(report.FormatOf("results/probes.XML"))
	// Output: junit <nil>
}

func ExampleParseFormat() {
	fmt.Println(report.ParseFormat("md"))
	fmt.Println(report.Formats())
	// Output:
	// markdown <nil>
	// [text json junit markdown sarif hlog html]
}
