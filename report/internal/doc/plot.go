package doc

import (
	"cmp"
	"math"
	"slices"
)

// Plot is a chart. Only HTML shows it.
type Plot struct {
	Title  string
	Height int
	X, Y   Axis
	Bands  []Band
	// Rules are horizontal lines.
	Rules []Tick
	// RulesRight puts their labels at the right, for data that crosses them at the left.
	RulesRight bool
	Series     []Series
}

// Axis spans Min to Max. What lies outside is drawn at its edge.
type Axis struct {
	Title    string
	Min, Max float64
	Log      bool
	Ticks    []Tick
}

// Tick is a labelled value.
type Tick struct {
	At    float64
	Label string
}

// Band is a labelled stretch of the X axis.
type Band struct {
	From, To float64
	Label    string
}

// Series is told from the others by its shape, and not by colour alone.
type Series struct {
	Name  string
	Shape Shape
	Tone  Tone
	// Moments are drawn as vertical lines under their markers, whatever their Y.
	Moments bool
	Points  []Point
}

// Point is in the units of the axes.
type Point struct{ X, Y float64 }

// Shape is a kind of line or of marker.
type Shape string

// The values are also the names of CSS classes and SVG elements.
const (
	Solid   Shape = "solid"
	Dashed  Shape = "dashed"
	Dot     Shape = "dot"
	Cross   Shape = "cross"
	Square  Shape = "square"
	Diamond Shape = "diamond"
	Down    Shape = "down"
	Up      Shape = "up"
)

func (s Shape) isLine() bool { return s == Solid || s == Dashed }

// LinearAxis spans 0 to at least end, with a few round ticks.
func LinearAxis(end float64, label func(float64) string) Axis {
	end = max(end, 1)
	interval := math.Pow(10, math.Floor(math.Log10(end/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if end/interval > 5 {
			interval *= factor
		}
	}
	return EvenAxis(math.Ceil(end/interval)*interval, interval, label)
}

// EvenAxis spans 0 to end, with a tick at every interval.
func EvenAxis(end, interval float64, label func(float64) string) Axis {
	axis := Axis{Max: end}
	for i := range int(end/interval+1e-9) + 1 {
		at := float64(i) * interval
		axis.Ticks = append(axis.Ticks, Tick{at, label(at)})
	}
	return axis
}

// LogAxis spans low to high with some room, and has a tick at each power of ten. Low must be above 0.
func LogAxis(low, high float64, label func(float64) string) Axis {
	axis := Axis{Log: true, Min: math.Pow(10, math.Floor(math.Log10(low))), Max: 2.5 * max(low, high)}
	for at := axis.Min; at <= axis.Max; at *= 10 {
		axis.Ticks = append(axis.Ticks, Tick{at, label(at)})
	}
	return axis
}

// place says how far along the axis a value lies, from 0 to 1.
func (a Axis) place(value float64) float64 {
	if a.Max <= a.Min {
		return 0
	}
	value = min(max(value, a.Min), a.Max)
	if a.Log {
		return math.Log(value/a.Min) / math.Log(a.Max/a.Min)
	}
	return (value - a.Min) / (a.Max - a.Min)
}

// thinColumns is about as many markers as fit side by side on a wide screen.
const thinColumns = 240

// thin keeps the lowest and the highest point in each column of the plot, so
// that a page stays small however long the run was, and no peak is lost.
func thin(points []Point, x Axis) []Point {
	if len(points) <= 2*thinColumns {
		return points
	}
	var columns [thinColumns + 1]struct {
		low, high Point
		used      bool
	}
	for _, point := range points {
		column := &columns[int(x.place(point.X)*thinColumns)]
		if !column.used || point.Y < column.low.Y {
			column.low = point
		}
		if !column.used || point.Y > column.high.Y {
			column.high = point
		}
		column.used = true
	}
	var kept []Point
	for _, column := range columns {
		if column.used {
			kept = append(kept, column.low, column.high)
		}
	}
	slices.SortStableFunc(kept, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return slices.Compact(kept)
}
