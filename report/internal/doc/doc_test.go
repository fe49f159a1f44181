package doc

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"it's \"größer\" ≥ 界": "it's \"größer\" ≥ 界", "a\r\nb\tc": "a  b c", "\x1b[2J\a": `\x1b[2J\a`,
		"\u009b\u202e\u200b\u2028": `\u009b\u202e\u200b\u2028`, "\xff": "\ufffd",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWrap(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		"":                 {""},
		"one two three":    {"one two", "three"},
		"it took 12 ms.":   {"it took", "12 ms."},
		"a/long/path/name": {"a/long/", "path/name"},
		"界界界界界界":           {"界界界界界", "界"},
	} {
		if got := wrap(text, 10); !slices.Equal(got, want) {
			t.Errorf("wrap(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMarkdownPingsNobody(t *testing.T) {
	t.Parallel()
	got := inline("@team, #12, :tada: and http://a.invalid/b at 10:30:00")
	if want := "`@team`, `#12`, `:tada:` and `http://a.invalid/b` at 10:30:00"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestThinKeepsEveryPeak(t *testing.T) {
	t.Parallel()
	points := make([]Point, 100_000)
	for i := range points {
		points[i] = Point{float64(i), 5}
	}
	extremes := []Point{{0, 900}, {31_337, 20_000}, {50_001, 0.1}, {99_999, 700}}
	for _, point := range extremes {
		points[int(point.X)] = point
	}
	kept := thin(points, Axis{Max: 100_000})
	if len(kept) > 2*(thinColumns+1) {
		t.Errorf("kept %d points", len(kept))
	}
	for _, point := range extremes {
		if !slices.Contains(kept, point) {
			t.Errorf("lost %v", point)
		}
	}
}

func TestAxesHaveRoundTicks(t *testing.T) {
	t.Parallel()
	label := func(n float64) string { return strconv.FormatFloat(n, 'g', 4, 64) }
	for want, axis := range map[string]Axis{
		"0 20 40 60 80":         LinearAxis(75, label),
		"0 50 100 150":          LinearAxis(120, label),
		"0 0.2 0.4 0.6 0.8 1":   LinearAxis(0, label),
		"0.1 1 10 100 1000":     LogAxis(0.3, 1000, label),
		"10 100 1000 1e+04":     LogAxis(20, 5000, label),
		"0 1000 2000 3000 4000": EvenAxis(4500, 1000, label),
	} {
		var labels []string
		for _, tick := range axis.Ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
