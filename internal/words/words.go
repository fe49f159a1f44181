// Package words writes numbers and lists, the same way in every message and report.
package words

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/samber/lo"
)

// List joins items as in "a, b and c".
func List(items []string, conjunction string) string { return english.WordSeries(items, conjunction) }

// Int writes n as in "12,500".
func Int[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Count writes n with its noun, as in "1 probe" or "12,500 probes".
func Count[N int | int64](n N, noun string) string {
	return Int(n) + " " + english.PluralWord(int(n), noun, noun+"s")
}

// Number writes three significant digits, or all that come before the point.
func Number(n float64) string {
	if n >= 99.95 {
		return Int(int64(math.Round(n)))
	}
	return strconv.FormatFloat(Round(n, 3), 'f', -1, 64)
}

// Round keeps some significant digits of n.
func Round(n float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', digits, 64), 64)
	return rounded
}

// Percent writes a share from 0 to 1. It never rounds to none or to all.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.99 && share < 1:
		return ">99%"
	case share < 0.0995:
		return Number(math.Round(share*1000)/10) + "%"
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

// Capitalised is for text that begins with an ASCII letter.
func Capitalised(text string) string {
	first := min(len(text), 1)
	return strings.ToUpper(text[:first]) + text[first:]
}

// Indented lists up to 30 items under a title. It is empty where there are none.
func Indented(title string, items []string) string {
	const most = 30
	if len(items) == 0 {
		return ""
	}
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return title + "\n  " + strings.Join(items, "\n  ")
}

var plainShellWord = regexp.MustCompile(`^[\w./:=,%@+-]+$`)

// ForShell quotes a word where a POSIX shell would not take it as it is.
func ForShell(word string) string {
	if plainShellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Join lists names with commas.
func Join[S ~string](names []S) string {
	return strings.Join(lo.Map(names, func(name S, _ int) string { return string(name) }), ", ")
}

// Age writes a length of time in its largest unit that gives at least two, as in "90 s" or "5 h".
func Age(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", d/(24*time.Hour))
}
