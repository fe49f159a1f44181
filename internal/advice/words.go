package advice

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/probebench/probebench/report"
)

func percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "under 0.1%"
	case share > 0 && share < 0.1, share > 0.99 && share < 1:
		return strconv.FormatFloat(math.Floor(share*1000)/10, 'f', -1, 64) + "%"
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// number has three significant digits, and no exponent.
func number(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func perSecond(rate float64) string {
	if rate == 1 {
		return "1 request a second"
	}
	return number(rate) + " requests a second"
}

// loadInWords is "4 clients" or "50 requests a second".
func loadInWords(load *report.Load) string {
	if load.OfferedRate > 0 {
		return perSecond(load.OfferedRate)
	}
	return counted(load.Concurrency, "client")
}

func listed(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func capitalised(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

func times(n int) string {
	if n == 2 {
		return "twice"
	}
	return counted(n, "time")
}
