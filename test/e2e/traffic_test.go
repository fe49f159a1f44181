//go:build e2e && unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
)

const (
	secret = "s3cr3t"
	login  = `echo "Authorization: Bearer $(curl -fsS -X POST "$PROBEBENCH_URL/login")"`
)

// store is testdata/store.py with one worker behind nginx. It returns its probe's URL, and nginx's log.
func store(t *testing.T) (url, log string) {
	t.Helper()
	need(t, "curl")
	address, log := vacantAddress(t), filepath.Join(t.TempDir(), "access.log")
	p := command(t, need(t, "gunicorn"), "--preload", "--bind", address, "--chdir", "testdata", "store")
	p.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
	daemon(t, address, p)
	url = "http://" + nginx(t, "location / { access_log "+log+" combined; proxy_pass http://"+address+"; }") + "/healthz"
	probebench(t, "probe", url, "--timeout-seconds", "60").exits(pass)
	return url, log
}

func (r result) keepsSecrets() result {
	r.t.Helper()
	shown := []string{r.stdout, r.stderr}
	if r.Record != nil {
		for _, format := range report.Formats() {
			shown = append(shown, probebench(r.t, "report", r.save(), "--details", "-o", string(format)).stdout)
		}
	}
	if strings.Contains(strings.Join(shown, "\n"), secret) {
		r.t.Fatalf("a secret is shown:\n%s", r)
	}
	return r
}

func TestRealTraffic(t *testing.T) {
	t.Parallel()
	in(t, "one cached URL passes with a note, and its mix is the server's count", func(t *testing.T) {
		url, log := store(t)
		config := write(t, "probebench.yaml", fmt.Sprintf(`version: 1
load-header-command: %q
load:
  - 3=/items/1
  - {method: POST, path: /orders, headers: {X-Key: %s}, body: '{"item": 1}'}
`, login, secret))
		r := run(t, url, "--config", config, "--rate", "20", "--warmup", "2s", "--timeout-seconds", "3").exits(pass).says("a cache may have answered").keepsSecrets()
		logged, _ := os.ReadFile(log)
		reads, writes := strings.Count(string(logged), `"GET /items/1 HTTP/1.1" 200`), strings.Count(string(logged), `"POST /orders HTTP/1.1" 201`)
		if off := reads - 3*writes; writes < int(r.Load.Targets[1].Requests) || writes == 0 || off < -3 || off > 3 {
			t.Errorf("nginx logged %d reads and %d writes", reads, writes)
		}
		probebench(t, "run", url, "--config", config, "--dry-run").exits(pass).says("/items/1, 75%").says("POST http").keepsSecrets()
	})
	in(t, "varied ids fail, and so does the log that they leave", func(t *testing.T) {
		url, log := store(t)
		flags := []string{"--load-header-command", login, "--concurrency", "4", "-d", "6s"}
		run(t, append(flags, url, "--load", "3=/items/{{int 1 1000000}}?key="+secret, "--load", "POST /orders", "--load-body", `{"item": {{seq}}}`)...).exits(fail).keepsSecrets()
		url, _ = store(t)
		run(t, append(flags, url, "--requests", log)...).exits(fail).says("GET http").says("/items/{id}").says("sent by the kubelet").keepsSecrets()
	})
	in(t, "a script is the load", func(t *testing.T) {
		url, _ := store(t)
		pids := filepath.Join(t.TempDir(), "pids")
		script := `header=$(` + login + `); for client in 1 2 3 4; do
			(for n in $(seq 100); do curl -fs -H "$header" "$PROBEBENCH_URL/items/${client}0$n"; done) & echo $! >> ` + pids + `; done; wait`
		run(t, url, "--load-command", script, "-d", "6s").exits(fail).finds(report.SlowUnderLoad).says("under the load command").says("could not count").keepsSecrets()
		awaitGone(t, pids)
	})
}

func TestCommandsThatGoWrong(t *testing.T) {
	t.Parallel()
	url := func(t *testing.T) string {
		t.Helper()
		return "http://" + serve(t, status(http.StatusOK))
	}
	for script, want := range map[string]string{"sleep 1; exit 4": "failed (exit status 4)", "true": "load command ended after"} {
		in(t, script, func(t *testing.T) { run(t, url(t), "--load-command", script).exits(inconclusive).says(want) })
	}
	for script, want := range map[string]string{"echo " + secret: "line 1 of its output", "echo " + secret + " >&2; false": "exit status 1", "true": "no header", "echo 'A: '": "line 1"} {
		in(t, "headers from "+script, func(t *testing.T) {
			run(t, url(t), "--load", "/", "--load-header-command", script).exits(badInput).says(want).keepsSecrets()
		})
	}
}

func TestACommandGetsItsManifestsEnvironment(t *testing.T) {
	t.Parallel()
	deploy := manifest(t, `env: [{name: MODE, value: fast}, {name: KEY, valueFrom: {secretKeyRef: {name: db, key: k}}}]`,
		`livenessProbe: {exec: {command: [sh, -c, 'test "$MODE $EXTRA" = "fast `+secret+`"']}, timeoutSeconds: 5}`)
	args := []string{"-f", deploy, "--local-exec", "--manifest-env", "--env", "EXTRA=" + secret, "--", "sh", "-c", `test "$MODE" = fast && sleep 600`}
	run(t, args...).exits(pass).says("KEY from Secret db").keepsSecrets()
	probebench(t, append([]string{"run", "--dry-run"}, args...)...).exits(pass).keepsSecrets()
}
