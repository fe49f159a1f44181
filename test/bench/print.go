//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
)

// table starts a Markdown table, which docs/evidence.md can take as it is.
func table(title string, columns ...string) {
	fmt.Printf("\n## %s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func row(format string, cells ...any) { fmt.Printf("| "+format+" |\n", cells...) }

func (l *lab) goal(met bool, format string, figures ...any) {
	word := "Met"
	if !met {
		word = "MISSED"
		l.missed++
	}
	fmt.Printf("\n%s: %s\n", word, fmt.Sprintf(format, figures...))
}

// sorted lists one figure of each run, from the least.
func sorted[Run any](runs []Run, figure func(Run) float64) []float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, figure(run))
	}
	slices.Sort(values)
	return values
}

func median[Run any](runs []Run, figure func(Run) float64) float64 {
	values := sorted(runs, figure)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}
