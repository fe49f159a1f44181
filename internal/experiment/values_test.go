package experiment

import (
	"strings"
	"testing"
)

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"30s:100,1m:500", "Name: value", "NaN", "1s:Inf", "a: b\r\nc: d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stages, _ := parseStages(text, 0)
		for _, stage := range stages {
			if stage.Length < shortestStage || stage.Length > longestRun || stage.Shape.Rate <= 0 || stage.Shape.Validate() != nil {
				t.Errorf("the stage %+v", stage)
			}
		}
		headers, _ := parseHeaders("--probe-header", []string{text})
		for _, header := range headers {
			if header.Name == "" || strings.ContainsAny(header.Name+header.Value, "\r\n") {
				t.Errorf("the header %q", header)
			}
		}
	})
}
