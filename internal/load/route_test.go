package load

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/targets"
)

// received sends exactly n requests, and returns each as net/http read it.
func received(t *testing.T, config Config, n int64) (got []string) {
	t.Helper()
	var mu sync.Mutex
	s := serveHTTP(t, "http", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		got = append(got, strings.Join(lo.Compact([]string{r.Method, r.RequestURI, r.Header.Get("X-Who"), r.Header.Get("Content-Type"), string(body)}), " "))
		write(w, "a body, which HEAD leaves out")
	})
	at := lo.Must(ParseEndpoint("http://" + s.address))
	for i := range config.Endpoints {
		e := &config.Endpoints[i]
		e.Scheme, e.Host, e.Port = at.Scheme, at.Host, at.Port
	}
	wantAll(t, runUntil(t, generate(t, config), Shape{Concurrency: 1}, n), "200")
	mu.Lock()
	defer mu.Unlock()
	return got[:n]
}

func TestEachRouteHasItsOwnRequest(t *testing.T) {
	t.Parallel()
	for _, protocol := range []Protocol{HTTP1, H2} {
		config := withTargets(t, Config{
			Protocol: protocol, Body: []byte(`{"n": {{seq}}, "q": "{{line f}}"}`), Lines: vary.Lines{"f": {`a "b"/c`}},
			Headers: []targets.Header{{Name: "X-Who", Value: "user{{seq}}"}}, Part: Part{Index: 1, Count: 2, Before: 100},
		}, "/items/{{int 5 5}}?q={{line f}}", "post /orders", "HEAD /", "PUT /own")
		config.Endpoints[3].Headers, config.Endpoints[3].Body = []targets.Header{{Name: "x-who", Value: "admin"}}, []byte("text")
		want := []string{
			"GET /items/5?q=a%20%22b%22%2Fc user102", `POST /orders user104 application/json {"n": 104, "q": "a \"b\"/c"}`,
			"HEAD / user106", "PUT /own admin application/octet-stream text", "GET /items/5?q=a%20%22b%22%2Fc user110",
		}
		if diff := cmp.Diff(want, received(t, config, 5)); diff != "" {
			t.Errorf("%s: %s", protocol, diff)
		}
	}
}

func TestALongBodyVariesToo(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat("x", 2*shortBody)
	for i, got := range received(t, withTargets(t, Config{Body: []byte(padding + "{{seq}}")}, "/"), 11) {
		if !strings.HasSuffix(got, fmt.Sprint(" ", padding, i+1)) {
			t.Errorf("request %d ends in %s", i, got[len(got)-5:])
		}
	}
}

func TestAShortRunHasTheMixOfASortedFile(t *testing.T) {
	t.Parallel()
	config := withTargets(t, Config{Headers: []targets.Header{{Name: "X-Who", Value: "fresh"}}}, "2=/", "POST /orders")
	for i := range 1000 {
		config.Endpoints[0].Requests = append(config.Endpoints[0].Requests, requests.Request{
			Method: "GET", Path: fmt.Sprint(lo.Ternary(i < 900, "/items/", "/reports/"), i), Headers: []targets.Header{{Name: "X-Who", Value: "stale"}},
		})
	}
	got := received(t, config, 150)
	routes := config.Routes()
	for i, prefix := range []string{"GET /items/", "GET /reports/", "POST /orders"} {
		sent := lo.Filter(got, func(r string, _ int) bool { return strings.HasPrefix(r, prefix) && strings.HasSuffix(r, " fresh") })
		if want := []int{90, 10, 50}[i]; len(sent) != want || math.Abs(routes[i].Share*150-float64(want)) > 0.01 || routes[i].Repeats != (len(lo.Uniq(sent)) == 1) {
			t.Errorf("%s: %d requests, %d distinct, and described as %+v", prefix, len(sent), len(lo.Uniq(sent)), routes[i])
		}
	}
}

func TestARareRouteComesEarly(t *testing.T) {
	t.Parallel()
	if got := received(t, withTargets(t, Config{}, "999=/common", "/rare"), 10); lo.Count(got, "GET /rare") != 1 {
		t.Errorf("got %q", got)
	}
}

func TestWhatNoRouteWouldGetIsRefused(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]Config{
		"load method":            withTargets(t, Config{Method: "PUT"}, "GET http://a/"),
		"load body":              withTargets(t, Config{Body: []byte("x")}, "GET http://a/", "http://a/b"),
		"needs an http or https": {Endpoints: []Endpoint{{Scheme: "tcp", Host: "a", Port: 1, Method: "GET"}}},
		"smaller number":         withTargets(t, Config{}, "http://a/{{int 9 1}}"),
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
