package site

import (
	"strings"
	"testing"

	"github.com/probebench/probebench/internal/address"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"::1": "[::1]:0", "[::1]": "[::1]:0", "[::1]:80": "[::1]:80", "localhost": "localhost:0", "10.0.0.1:8080": "10.0.0.1:8080", ":8080": "127.0.0.1:8080",
	} {
		if host, port, err := parseAddress(text); err != nil || address.Join(host, port) != want {
			t.Errorf("%q: %s, %v; want %s", text, address.Join(host, port), err, want)
		}
	}
}

func FuzzAddresses(f *testing.F) {
	for _, seed := range []string{"8080=18080", "[::1]:80", "[]:1", "NaN"} {
		f.Add(seed)
	}
	f.Fuzz(checkPorts)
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
