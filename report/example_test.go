package report_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/probebench/probebench/report"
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
