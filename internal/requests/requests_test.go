package requests

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"

	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

var options = Options{MostBytes: 1 << 20, ReadBody: func(name string) ([]byte, error) {
	return []byte("from " + name), lo.Ternary(name == "gone", errors.New("no such file"), nil)
}}

const (
	httpFile = `# the shop
GET http://shop.example:8080/items?page=2#top
HEAD https://u:p@shop.example
POST /orders/{{int 1 9}}/é
X-Tenant: http://a
# between
Content-Length: 3
@order.json

DELETE	http://shop.example?all
`
	jsonFile = `{"method":"GET","url":"http://shop.example:8080/items?page=2#top"}
{"method":"HEAD","url":"https://u:p@shop.example"}

{"method":"POST","url":"/orders/{{int 1 9}}/é","header":{"X-Tenant":["http://a"]},"body":"ZnJvbSBvcmRlci5qc29u"}
{"method":"DELETE","url":"http://shop.example?all","header":null}`
	logFile = `I1230 10:00:00.1       7 controller.go:190] "Configuration changes detected, backend reload required"
10.0.0.1 - frank [30/Dec/2026:10:00:00 +0000] "GET /a?b=1 HTTP/1.0" 200 23
10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] "HEAD http://elsewhere.example/b HTTP/1.1" 304 - "-" "curl/8"
::1 - - [30/Dec/2026:10:00:00 +0000] "GET /c\x22\"/{{seq}} d HTTP/2.0" 504 0 "-" "a] \"GET /no" 90 0.1 [shop-api-80] [] 10.1.0.4:80 0 0.1 504 8f2c
10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] "POST /orders HTTP/1.1" 201 2 "-" "-"
10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] "GET /wp-login.php HTTP/1.1" 404 2 "-" "-"
10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] "GET /healthz HTTP/1.1" 200 2 "-" "kube-probe/1.34"
10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] "\x16\x03\x01" 400 0 "-" "-"
10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] "GET /cut
`
)

func TestEveryFormatAsItIsSaved(t *testing.T) {
	t.Parallel()
	fromTargets := &File{report.RequestFile{Format: report.TargetsFile, Requests: 4, Kept: 4}, []Request{
		{Method: "GET", Path: "/items?page=2"},
		{Method: "HEAD", Path: "/", Headers: []targets.Header{{Name: "Authorization", Value: "Basic dTpw"}}},
		{Method: "POST", Path: "/orders/{{int 1 9}}/%C3%A9", Headers: []targets.Header{{Name: "X-Tenant", Value: "http://a"}}, Body: []byte("from order.json")},
		{Method: "DELETE", Path: "/?all"},
	}}
	leftOut := map[report.LeftOut]int64{report.Unreadable: 3, report.OtherMethod: 1, report.NotServed: 1, report.KubeletProbe: 1}
	fromLog := &File{report.RequestFile{Format: report.AccessLog, Requests: 3, Kept: 3, LeftOut: leftOut}, []Request{
		{Method: "GET", Path: "/a?b=1"}, {Method: "HEAD", Path: "/b"}, {Method: "GET", Path: "/c%22%22/%7B%7Bseq}}%20d"},
	}}
	for text, want := range map[string]*File{httpFile: fromTargets, jsonFile: fromTargets, logFile: fromLog} {
		wide := lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		for _, saved := range []string{text, "\ufeff" + text, wide, strings.ReplaceAll(text, "\n", " \r\n"), strings.ReplaceAll(text, "\n", "\r")} {
			got, err := Read(iotest.OneByteReader(strings.NewReader(saved)), options)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%.30q: %v\n%s", saved, err, diff)
			}
		}
	}
}

func TestABadLineIsNamedAndNotShown(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"\n# nothing\n":                                    "no request",
		"\ns3cr3t\nGET /a":                                 "line 2 is neither",
		"GET /a\ns3cr3t":                                   "line 2: this is neither",
		"GET /a\nhttp://h/s3cr3t":                          "line 2: this is neither",
		"GET /a\nGET h:80/s3cr3t":                          "line 2: a header",
		"GET /a\n\nToken: s3cr3t":                          "line 3: a request must begin",
		"GET /a\nget /s3cr3t":                              "line 2: the method",
		"GET /s3cr3t HTTP/1.1":                             "line 1: something follows",
		"GET /s3cr3t\xe9":                                  "line 1: the URL has a character",
		"POST /a\n@gone":                                   "line 2: no such file",
		`{"method":"GET","url":"s3cr3t"}`:                  "line 1: the method is followed",
		`{"method":"DELETE","url":"/s3cr3t","status":200}`: "line 1: this is not one JSON object",
		`{"method":"GET","url":"/"}{"url":"s3cr3t"}`:       "line 1: this is not one JSON object",
		`- [t] "POST /s3cr3t HTTP/1.1" 200 1`:              "1 neither GET nor HEAD",
		strings.Repeat("GET /s3cr3t\n", 30_000):            "too large",
	} {
		if _, err := Read(strings.NewReader(text), options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%.40q: %v, want %q", text, err, want)
		}
	}
}

func TestALargeLogKeepsItsMix(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	for i := range 100_000 {
		fmt.Fprintf(&log, "- [t] \"GET /%s/%d HTTP/1.1\" 200 1\n", lo.Ternary(i < 80_000, "early", "late"), i)
	}
	file := lo.Must(Read(&log, Options{MostBytes: 200_000}))
	routes := Routes(file.Requests)
	if share := float64(len(routes[0].Requests)) / float64(file.Kept); len(routes) != 2 || math.Abs(share-0.8) > 0.03 || file.Kept > 5000 || file.RequestFile.Requests != 100_000 {
		t.Errorf("%d routes, %v of them early, in %+v", len(routes), share, file.RequestFile)
	}
}

func TestRoutesHoldNoID(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]string{
		"/api/v2/orders/17/line-items/?token=abc":      "/api/v2/orders/{id}/line-items/",
		"/u/0b5f7c1e-55aa-4c1d-9c7e-0123456789ab/feed": "/u/{id}/feed",
		"/users/ann@example.com":                       "/users/{id}",
		"/files/QUJDREVGRw":                            "/files/{id}",
		"/files/xkcdqzwrtp":                            "/files/{id}",
		"/reset/swordfish":                             "/reset/{id}",
		"/cart;jsessionid=AB":                          "/{id}",
		"/items/{{int 1 5}}/favicon.ico":               "/items/{id}/favicon.ico",
	} {
		if got := Routes([]Request{{Path: path}})[0].Path; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	var many []Request
	for i := range 600 {
		word := "ba" + string(rune('a'+i%26)) + "o" + string(rune('a'+i/26))
		many = append(many, Request{Path: "/blog/" + word}, Request{Path: "/blog/search"}, Request{Method: word, Path: "/"})
	}
	routes := Routes(many)
	if len(routes) != mostRoutes+1 || routes[0].Path != "/blog/{id}" || routes[1].Path != "/blog/search" || lo.SumBy(routes, func(r Route) int { return len(r.Requests) }) != len(many) {
		t.Errorf("%d routes, of which the first are %s and %s", len(routes), routes[0].Path, routes[1].Path)
	}
}

func FuzzTargets(f *testing.F) {
	f.Add(httpFile)
	f.Add(jsonFile)
	f.Fuzz(checkRead)
}

func FuzzAccessLog(f *testing.F) {
	for line := range strings.Lines(logFile) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) { checkRead(t, "a log\n"+text) })
}

// checkRead holds that whatever is read can be sent as one request, and that a log gives only plain reads.
func checkRead(t *testing.T, text string) {
	t.Helper()
	file, err := Read(strings.NewReader(text), options)
	if err != nil {
		return
	}
	for _, route := range Routes(file.Requests) {
		for _, r := range route.Requests {
			shape := vary.Shape(r.Path, "1")
			sendable := httpguts.ValidHeaderFieldName(r.Method) && shape[0] == '/' && shape == Escape(shape) &&
				lo.EveryBy(r.Headers, func(h targets.Header) bool {
					return httpguts.ValidHeaderFieldName(h.Name) && httpguts.ValidHeaderFieldValue(h.Value)
				})
			onlyReads := (r.Method == http.MethodGet || r.Method == http.MethodHead) && !vary.Has(r.Path)
			if !sendable || file.Format == report.AccessLog && !onlyReads || strings.ContainsAny(route.Path, "?=%@") {
				t.Errorf("%+v in route %s", r, route.Path)
			}
		}
	}
}
