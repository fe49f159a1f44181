package targets_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/probebench/probebench/targets"
)

func TestParseURL(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]targets.Request{
		"http://app":                    {Handler: targets.HTTPGet, Host: "app", Port: 80, Path: "/"},
		"HTTPS://app/a%2Fb?x=a b#part":  {Handler: targets.HTTPGet, Host: "app", Port: 443, TLS: true, Path: "/a%2Fb?x=a b"},
		" http://[::1]:8080?full=true ": {Handler: targets.HTTPGet, Host: "::1", Port: 8080, Path: "/?full=true"},
		"http://app/%zz/me@home":        {Handler: targets.HTTPGet, Host: "app", Port: 80, Path: "/%zz/me@home"},
		"tcp://db:5432/":                {Handler: targets.TCPSocket, Host: "db", Port: 5432},
		"grpc://app:9000":               {Handler: targets.GRPC, Host: "app", Port: 9000},
		"grpcs://app/shop.Cart":         {Handler: targets.GRPC, Host: "app", Port: 443, TLS: true, Service: "shop.Cart"},
	} {
		probe, err := targets.ParseURL(raw)
		if diff := cmp.Diff(want, probe.Request); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", raw, err, diff)
		}
		if probe.Kind != targets.KindURL || probe.Role != targets.Liveness || probe.Settings != targets.DefaultSettings() {
			t.Errorf("%s: got %+v", raw, probe)
		}
	}
}

func TestParseURLErrors(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"localhost:8080/healthz":       "no scheme",
		"ftp://app":                    "no probe has that scheme",
		"http://:8080":                 "no host",
		"http://::1:8080/":             "brackets",
		"http://app:0":                 "between 1 and 65535",
		"http://app:70000?key=hunter2": "between 1 and 65535",
		"http://app:web":               "must be a number",
		"http://me:hunter2@app":        "--probe-header",
		"me:hunter2@app":               "no scheme",
		"tcp://db":                     "no port",
		"grpc://app":                   "no port",
		"tcp://db:1/x":                 "no path",
		"grpc://app:1/s?x":             "no query",
	} {
		_, err := targets.ParseURL(raw)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no secret", raw, err, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"http://a/b?c", "grpcs://[::1]:1/s", "tcp://a:65536", "https://u:p@h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		probe, err := targets.ParseURL(raw)
		if request := probe.Request; err == nil && (request.Host == "" || request.Port < 1 || request.Port > 65535) {
			t.Errorf("accepted with %+v", request)
		}
	})
}
