//go:build e2e && unix

package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

// adjustable serves a health route whose cost a test can change, and returns the flags that measure it.
func adjustable(t *testing.T, cost time.Duration) (*atomic.Int64, []string) {
	t.Helper()
	var nanos atomic.Int64
	nanos.Store(int64(cost))
	address := serve(t, func(http.ResponseWriter, *http.Request) { time.Sleep(time.Duration(nanos.Load())) })
	return &nanos, []string{"http://" + address + "/healthz", "--sample-rate", "3"}
}

func TestBaseline(t *testing.T) {
	t.Parallel()
	cost, args := adjustable(t, 100*time.Millisecond)
	baseline := run(t, args...).raisesNothing().save()
	args = append(args, "--baseline", baseline)
	run(t, args...).raisesNothing()

	cost.Store(int64(300 * time.Millisecond))
	slower := run(t, args...).exits(fail).finds(report.SlowerThanBaseline)
	probebench(t, "report", slower.save(), "--baseline", baseline).exits(fail).says("slower-than-baseline")
	run(t, append(args, "--load", "/")...).says("The loads differ")
}

func TestNoFormatLeaksOrExecutes(t *testing.T) {
	t.Parallel()
	const attack = "<script>alert(1)</script>\x1b[2J\x1b]0;title\a"
	var mu sync.Mutex
	received := map[string]bool{}
	var loaded atomic.Bool
	reply := raw(func(conn *net.TCPConn) { _, _ = conn.Write([]byte(attack + "\r\n\r\n")) })
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		received[r.Header.Get("Authorization")] = true
		mu.Unlock()
		switch {
		case r.Method == http.MethodPost:
			loaded.Store(true)
		case loaded.Load() && time.Now().UnixMilli()%2 == 0:
			reply(w, r)
		case loaded.Load():
			http.Error(w, "SECRET-reply "+r.Header.Get("Authorization")+attack, http.StatusInternalServerError)
		}
	})
	deploy := manifest(t, "env: [{name: TOKEN, value: SECRET-env}]",
		`livenessProbe: {httpGet: {path: "/<script>alert(1)</script>\u009b2J", port: 8080, httpHeaders: [{name: Authorization, value: SECRET-manifest}]}}`,
		`readinessProbe: {httpGet: {path: "/\e[2J<img src=x onerror=alert(1)>", port: 8080}}`,
		`startupProbe: {exec: {command: [sh, -c, 'echo SECRET-output $TOKEN; exit 1']}}`)

	folder := t.TempDir()
	args := []string{
		"run", "-f", deploy, "--address", address, "--local-exec", "--idle", "1s", "-d", "3s", "--recovery", "0s", "--probe-header", "X-Key: SECRET-flag",
		"--load", "http://user:SECRET-user@" + address + "/<script>alert(1)</script>?key=SECRET-query",
		"--load-header", "Authorization: SECRET-load", "--load-body", "SECRET-body",
	}
	for _, name := range []string{"r.json", "r.xml", "r.md", "r.sarif", "r.hlog", "r.html"} {
		args = append(args, "--save", filepath.Join(folder, name))
	}
	r := probebench(t, args...).exits(fail)
	if !received["SECRET-manifest"] || !received["SECRET-load"] {
		t.Fatalf("the headers were not sent: %v", received)
	}

	outputs := map[string]string{"r.txt": r.stdout + r.stderr}
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		outputs[filepath.Base(file)] = string(content)
	}
	if len(outputs) != 7 {
		t.Fatalf("only %v were written", files)
	}
	for name, content := range outputs {
		forbidden := []string{"SECRET", "\x1b", "\a", "\u009b"}
		if name == "r.html" || name == "r.xml" {
			forbidden = append(forbidden, "<script", "<img")
		}
		for _, text := range forbidden {
			if strings.Contains(content, text) {
				t.Errorf("%s holds %q", name, text)
			}
		}
	}
}
