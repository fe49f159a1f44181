package main

import (
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"::1": "[::1]:0", "[::1]": "[::1]:0", "[::1]:80": "[::1]:80", "localhost": "localhost:0", "10.0.0.1:8080": "10.0.0.1:8080", ":8080": "127.0.0.1:8080",
	} {
		if host, port, err := parseAddress(text); err != nil || joinAddress(host, port) != want {
			t.Errorf("%q: %s, %v; want %s", text, joinAddress(host, port), err, want)
		}
	}
}

func FuzzFlagValues(f *testing.F) {
	for _, seed := range []string{"30s:100,1m:500", "8080=18080", "[::1]:80", "1%", "0.01", "Name: value", "NaN", "1s:Inf", "[]:1", "a: b\r\nc: d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		steps, _ := parseStages(text, 0)
		for _, step := range steps {
			if step.Length < shortestStage || step.Length > longestRun || step.Shape.Rate <= 0 || step.Shape.Validate() != nil {
				t.Errorf("the stage %+v", step)
			}
		}
		checkPorts(t, text)
		var value, again share
		if value.Set(text) == nil && (value < 0 || value >= 1 || again.Set(value.String()) != nil) {
			t.Errorf("the share %s", &value)
		}
		headers, _ := parseHeaders("--probe-header", []string{text})
		for _, header := range headers {
			if header.Name == "" || strings.ContainsAny(header.Name+header.Value, "\r\n") {
				t.Errorf("the header %q", header)
			}
		}
	})
}

func checkPorts(t *testing.T, text string) {
	t.Helper()
	isPort := func(port int) bool { return port >= 1 && port <= 65535 }
	if host, port, err := parseAddress(text); err == nil && (host == "" || port != 0 && !isPort(port)) {
		t.Errorf("the address %q, %d", host, port)
	}
	ports, _ := parsePortMap(strings.Split(text, ","))
	for pod, local := range ports {
		if !isPort(pod) || !isPort(local) {
			t.Errorf("the ports %d=%d", pod, local)
		}
	}
}
