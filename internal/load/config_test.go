package load

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/probebench/probebench/targets"
)

var targetForms = map[string]Endpoint{
	"/orders?a=b":            {Path: "/orders?a=b", Weight: 1},
	"3=/a b/é#top":           {Path: "/a%20b/%C3%A9", Weight: 3},
	":8080":                  {Port: 8080, Path: "/", Weight: 1},
	"2=:8080/x":              {Port: 8080, Path: "/x", Weight: 2},
	"HTTP://app?q":           {Scheme: "http", Host: "app", Port: 80, Path: "/?q", Weight: 1},
	"https://u:p%2F@[::1]/x": {Scheme: "https", Host: "::1", Port: 443, Path: "/x", Weight: 1, BasicAuth: "u:p/"},
	"grpc://app:9/a.B/C":     {Scheme: "grpc", Host: "app", Port: 9, Path: "/a.B/C", Weight: 1},
	"2=post  /orders":        {Method: "POST", Path: "/orders", Weight: 2},
	"tcp://app:9":            {Scheme: "tcp", Host: "app", Port: 9, Weight: 1},
}

func TestParseEndpoint(t *testing.T) {
	t.Parallel()
	for raw, want := range targetForms {
		if got, err := ParseEndpoint(raw); !reflect.DeepEqual(got, want) || err != nil {
			t.Errorf("%s: got %#v, %v", raw, got, err)
		}
	}
	for raw, want := range map[string]string{
		"":                      "/path",
		"orders":                "/path",
		"app:8080/x":            "http://",
		"ftp://app":             "http://",
		"0=/x":                  "weight",
		"0.5=/x":                "weight",
		":0/x":                  "port",
		"http://app:65536":      "port",
		"http://":               "host",
		"http://::1:80/":        "brackets",
		"http://u:secret/@app/": "percent-encoded",
		"/a\r\nHost: b":         "control character",
		"tcp://app":             "needs a port",
		"tcp://app:1/x":         "no path",
		"grpc://app:1/a.B":      "package.Service/Method",
	} {
		if _, err := ParseEndpoint(raw); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", raw, err, want)
		}
	}
}

func FuzzParseEndpoint(f *testing.F) {
	for raw := range targetForms {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		target, err := ParseEndpoint(raw)
		if err != nil {
			return
		}
		shared := target
		shared.Path, _, _ = strings.Cut(target.Path, "?")
		shared.Weight, shared.BasicAuth = 1, ""
		if again, err := ParseEndpoint(strings.TrimPrefix(target.Method+" "+target.String(), " ")); !reflect.DeepEqual(again, shared) || err != nil {
			t.Errorf("%#v prints as %s, which reads as %#v, %v", target, target, again, err)
		}
		if target.Scheme == "" {
			target.Scheme, target.Host, target.Port = "http", "app", 80
		}
		if err := target.validate(); err != nil {
			t.Error(err)
		}
	})
}

func TestValidate(t *testing.T) {
	t.Parallel()
	header := func(name, value string) []targets.Header { return []targets.Header{{Name: name, Value: value}} }
	const web, rpc = "http://app/", "grpc://app:1" + check
	for _, tc := range []struct {
		config       Config
		target, want string
	}{
		{Config{}, "/unfilled", "scheme"},
		{Config{Endpoints: make([]Endpoint, MaxEndpoints)}, web, "the limit is 64"},
		{Config{Timeout: -1}, web, "timeout"},
		{Config{Protocol: "h3"}, web, "neither http1 nor h2"},
		{Config{Method: "GET /"}, web, "method"},
		{Config{Headers: header("A B", "")}, web, "the name"},
		{Config{Headers: header("A", "secret\r\nB: c")}, web, "line break"},
		{Config{Headers: header("Content-Length", "1")}, web, "follows from the body"},
		{Config{Headers: header("Host", "a b")}, web, "host:port"},
		{Config{Headers: header("Connection", "close"), Protocol: H2}, web, "HTTP/2"},
		{Config{Protoset: []byte("x")}, web, "needs a grpc"},
		{Config{Body: []byte("x")}, "tcp://app:1", "only opens connections"},
		{Config{Method: "PUT"}, rpc, "needs an http"},
		{Config{Headers: header("A", "é")}, rpc, "metadata"},
		{Config{Body: []byte("secret")}, rpc, "must be JSON"},
		{Config{Protoset: []byte("syntax = 'proto3';")}, rpc, "protoc --include_imports"},
		{Config{Protoset: healthProtoset(t), Body: []byte(`{"a":1}`)}, rpc, "unknown field"},
		{Config{Protoset: healthProtoset(t)}, "grpc://app:1/a.B/C", "no service a.B"},
	} {
		err := withTargets(t, tc.config, tc.target).Validate()
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, tc.want)
		}
	}
	for _, shape := range []Shape{{Rate: -1}, {Rate: math.NaN()}, {Rate: MaxRate + 1}, {Concurrency: -1}, {Concurrency: MaxConcurrency + 1}} {
		if shape.Validate() == nil {
			t.Errorf("%+v is valid", shape)
		}
	}
}

func TestConfigSurvivesJSON(t *testing.T) {
	t.Parallel()
	want := withTargets(t, Config{Method: "PUT", Body: []byte{0xff}, Timeout: 5, Protocol: H2, NewConnections: true}, "2=https://u:p@app/?q")
	encoded, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got Config
	if err := json.Unmarshal(encoded, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
