package advice

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/probebench/probebench/report"
)

// BenchmarkReport does the report command's work, whose cost must grow no faster than the record.
func BenchmarkReport(b *testing.B) {
	for _, minutes := range []float64{6, 60} {
		var starts []float64
		for at := 6.0; at < minutes*60; at += 8 {
			starts = append(starts, at)
		}
		record := probed(timings(10, 1, 3), timings(5, 1, 3)).loaded(minutes*60, stalling(2, starts...)).judged()
		var saved bytes.Buffer
		if err := report.Write(&saved, record, report.JSON, report.Style{}); err != nil {
			b.Fatal(err)
		}

		b.Run(fmt.Sprintf("render/%gm", minutes), func(b *testing.B) {
			for b.Loop() {
				read, err := report.Read(bytes.NewReader(saved.Bytes()))
				if err == nil {
					err = report.Write(io.Discard, read, report.HTML, report.Style{})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(saved.Len())/1e6, "MB-record")
		})
		b.Run(fmt.Sprintf("replay/%gm", minutes), func(b *testing.B) {
			for b.Loop() {
				Judge(record)
			}
		})
	}
}
