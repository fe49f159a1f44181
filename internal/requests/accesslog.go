package requests

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

// A log's sample has at most this many requests and bytes.
const (
	mostSampled      = 100_000
	mostSampledBytes = 16 << 20
	longestPath      = 8 << 10
)

// requestStart ends a log line's time and begins its request, whatever stands before them.
var requestStart = []byte(`] "`)

// accessLog keeps a uniform sample of a log's reads. Its formats are those that go on
// as the common one does: [time] "METHOD target PROTOCOL" status.
type accessLog struct {
	file      File
	firstLine int
	// Each request is kept with this chance, which halves whenever the sample is full.
	chance          float64
	random          *rand.Rand
	size, mostBytes int
}

func newAccessLog(firstLine, mostBytes int) *accessLog {
	return &accessLog{
		file:      File{RequestFile: report.RequestFile{Format: report.AccessLog, LeftOut: map[report.LeftOut]int64{}}},
		firstLine: firstLine, chance: 1, mostBytes: min(mostBytes, mostSampledBytes),
		// The same log gives the same mix, so that two runs can be compared.
		random: rand.New(rand.NewPCG(1, 1)),
	}
}

func (l *accessLog) take(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	method, target, why := readLogLine(line)
	if why != "" {
		l.file.LeftOut[why]++
		return nil
	}
	if l.file.RequestFile.Requests++; l.random.Float64() >= l.chance {
		return nil
	}
	path, _, _ := pathOf(unescapeLogged(string(target)))
	// A log's text is its clients', so nothing in it may pass for a value that varies.
	request := Request{Method: method, Path: strings.ReplaceAll(Escape(path), "{{", "%7B%7B")}
	l.file.Requests, l.size = append(l.file.Requests, request), l.size+request.size()
	for len(l.file.Requests) > mostSampled || l.size > l.mostBytes {
		l.file.Requests = slices.DeleteFunc(l.file.Requests, func(Request) bool { return l.random.IntN(2) == 0 })
		l.chance, l.size = l.chance/2, lo.SumBy(l.file.Requests, Request.size)
	}
	return nil
}

// readLogLine gives a line's request, or why it is left out.
func readLogLine(line []byte) (method string, target []byte, why report.LeftOut) {
	_, rest, _ := bytes.Cut(line, requestStart)
	request, rest := cutQuoted(rest)
	name, target, _ := bytes.Cut(request, []byte(" "))
	if end := bytes.LastIndex(target, []byte(" HTTP/")); end >= 0 {
		target = target[:end]
	}
	digits, rest, _ := bytes.Cut(bytes.TrimLeft(rest, " "), []byte(" "))
	status, err := strconv.Atoi(string(digits))
	switch isTarget := bytes.HasPrefix(target, []byte("/")) || bytes.HasPrefix(target, []byte("http://")) || bytes.HasPrefix(target, []byte("https://")); {
	case err != nil || len(digits) != 3 || !isTarget || len(target) > longestPath:
		why = report.Unreadable
	case string(name) != http.MethodGet && string(name) != http.MethodHead:
		why = report.OtherMethod
	case bytes.Contains(rest, []byte(`"kube-probe/`)):
		why = report.KubeletProbe
	case !reachedTheWork(status):
		why = report.NotServed
	}
	return lo.Ternary(string(name) == http.MethodHead, http.MethodHead, http.MethodGet), target, why
}

// reachedTheWork also holds for requests that failed, were shed or were given up, since those are often the heaviest.
func reachedTheWork(status int) bool {
	const clientGaveUp = 499
	return status/100 == 2 || status >= clientGaveUp || status == http.StatusNotModified || status == http.StatusTooManyRequests
}

// cutQuoted splits at the first quote that no backslash escapes.
func cutQuoted(text []byte) (quoted, rest []byte) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return text[:i], text[i+1:]
		}
	}
	return nil, nil
}

var loggedEscape = regexp.MustCompile(`\\(x[0-9A-Fa-f]{2}|["\\])`)

// unescapeLogged turns the escapes of nginx and Apache into those of a URL.
func unescapeLogged(target string) string {
	return loggedEscape.ReplaceAllStringFunc(target, func(escape string) string {
		return lo.Ternary(escape[1] == 'x', "%"+escape[2:], fmt.Sprintf("%%%02X", escape[1]))
	})
}

func (l *accessLog) finish() (*File, error) {
	switch l.file.Kept = len(l.file.Requests); {
	case l.file.Kept > 0:
		return &l.file, nil
	case len(l.file.LeftOut) == 1 && l.file.LeftOut[report.Unreadable] > 0:
		return nil, fmt.Errorf(`line %d is neither a request, as in "GET /path", nor a line of an access log in the common or combined format; `+
			"a compressed file must be unpacked first", l.firstLine)
	}
	return nil, fmt.Errorf("the log has no request to send: %s", l.file.LeftOutInWords())
}
