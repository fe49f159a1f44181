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

// These are the web servers of docs/recipes.md.

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// wsgiServer is the command line that serves testdata/shop.py with two workers.
type wsgiServer func(t *testing.T, address string) *process

func gunicorn(t *testing.T, address string) *process {
	t.Helper()
	return command(t, need(t, "gunicorn"), "--workers", "2", "--preload", "--bind", address, "--chdir", "testdata", "shop")
}

func uwsgi(t *testing.T, address string) *process {
	t.Helper()
	return command(t, need(t, "uwsgi"), "--plugin", "python3", "--need-app", "--master", "--processes", "2",
		"--http-socket", address, "--chdir", "testdata", "--module", "shop")
}

// django returns the address of the shop, once it has answered a request.
func django(t *testing.T, server wsgiServer, settings ...string) string {
	t.Helper()
	address := vacantAddress(t)
	p := server(t, address)
	p.Env = append(append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1"), settings...)
	daemon(t, address, p)
	probebench(t, "probe", "http://"+address+"/healthz/", "--timeout-seconds", "60",
		"--probe-header", "Host: localhost", "--probe-header", "X-Forwarded-Proto: https").exits(pass)
	return address
}

const djangoLiveness = "livenessProbe: {httpGet: {path: /healthz/, port: 8000}}"

func TestDjango(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]wsgiServer{"gunicorn": gunicorn, "uWSGI": uwsgi} {
		in(t, name+" with ALLOWED_HOSTS", func(t *testing.T) {
			args := []string{"-f", manifest(t, djangoLiveness), "--address", django(t, server, "ALLOWED_HOSTS=localhost")}
			run(t, args...).exits(fail).finds(report.HostRejected).advises(report.Decline).says("value: localhost")
			run(t, append(args, "--probe-header", "Host: localhost")...).raisesNothing()
		})
		in(t, name+" with SECURE_SSL_REDIRECT", func(t *testing.T) {
			args := []string{"-f", manifest(t, djangoLiveness), "--address", django(t, server, "SECURE_SSL_REDIRECT=1")}
			run(t, args...).exits(fail).finds(report.FailsWhenIdle).advises(report.Decline).says("redirected to HTTPS")
			run(t, append(args, "--probe-header", "X-Forwarded-Proto: https")...).raisesNothing()
		})
	}
	in(t, "APPEND_SLASH redirects the probe, which follows, and the load, which does not", func(t *testing.T) {
		url := "http://" + django(t, gunicorn) + "/healthz"
		run(t, url, "--load", "/orders", "--rate", "5").exits(inconclusive).finds(report.LoadRejected).says("301")
		run(t, url, "--load", "/orders/", "--concurrency", "1").raisesNothing()
	})
	in(t, "uWSGI with busy workers", func(t *testing.T) {
		run(t, "http://"+django(t, uwsgi)+"/healthz/", "--load", "/orders/", "--concurrency", "4", "-d", "8s").
			exits(fail).finds(report.SlowUnderLoad).advises(report.Change)
	})
}

func node(t *testing.T) string {
	t.Helper()
	address := vacantAddress(t)
	daemon(t, address, command(t, need(t, "node"), "testdata/reports.js", portOf(address)))
	return address
}

func TestNode(t *testing.T) {
	t.Parallel()
	loading := func(t *testing.T, route string, flags ...string) result {
		t.Helper()
		return run(t, append([]string{"http://" + node(t) + "/healthz", "--load", route, "-d", "9s"}, flags...)...)
	}
	in(t, "a route that waits", func(t *testing.T) { loading(t, "/report?ms=2000", "--rate", "0.25").raisesNothing() })
	in(t, "a route that blocks", func(t *testing.T) {
		loading(t, "/report-sync?ms=2000", "--rate", "0.25", "--arrivals", "even").exits(fail).advises(report.Change).says("blocked event loop")
	})
	// A turn of the loop takes 200 ms and admits one connection, so 10 samples a second would wait 6 s for each other.
	in(t, "a busy loop that the samples would flood", func(t *testing.T) {
		loading(t, "/report-sync?ms=25", "--concurrency", "8", "--timeout-seconds", "3").exits(pass).finds(report.WaitsBehindLoad, report.CausedByProbes)
	})
}

// nginx returns the address of a server with these locations.
func nginx(t *testing.T, locations string) string {
	t.Helper()
	address := vacantAddress(t)
	config := write(t, "nginx.conf", fmt.Sprintf(`daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	limit_req_zone $binary_remote_addr zone=clients:1m rate=1r/s;
	server { listen %s; %s }
}
`, address, locations))
	daemon(t, address, command(t, need(t, "nginx"), "-e", "stderr", "-p", filepath.Dir(config), "-c", config))
	return address
}

func TestNginx(t *testing.T) {
	t.Parallel()
	loading := func(t *testing.T, path string, flags ...string) result {
		t.Helper()
		address := nginx(t, "location = /nginx-health { return 200; } location / { proxy_pass http://"+django(t, gunicorn)+"; }")
		return run(t, append([]string{"http://" + address + path, "--load", "/orders/", "-d", "8s"}, flags...)...)
	}
	in(t, "a worker is free", func(t *testing.T) { loading(t, "/healthz/", "--concurrency", "1").raisesNothing() })
	in(t, "the probe waits for the pool", func(t *testing.T) {
		loading(t, "/healthz/", "--concurrency", "4").exits(fail).finds(report.SlowUnderLoad).advises(report.Change)
	})
	in(t, "nginx answers for a swamped pool", func(t *testing.T) {
		loading(t, "/nginx-health", "--concurrency", "8", "--load-timeout", "3s").exits(inconclusive).finds(report.BlindProbe)
	})
	limited := func(t *testing.T) string {
		t.Helper()
		return "http://" + nginx(t, "location / { limit_req zone=clients; proxy_pass http://"+serve(t, healthy)+"; }")
	}
	in(t, "limit_req turns the samples away", func(t *testing.T) {
		run(t, limited(t), "-d", "10s").exits(inconclusive).finds(report.RateLimited)
	})
	in(t, "limit_req at the kubelet's pace", func(t *testing.T) {
		run(t, limited(t), "--sample-rate", "0", "--period-seconds", "2", "--idle", "10s", "-d", "12s").raisesNothing()
	})
	in(t, "the pool is down", func(t *testing.T) {
		run(t, "http://"+nginx(t, "location / { proxy_pass http://"+vacantAddress(t)+"; }")).exits(fail).finds(report.FailsWhenIdle).says("502")
	})
}

// piped runs what a program prints.
func piped(t *testing.T, rendered result, args ...string) result {
	t.Helper()
	p := command(t, binary, runArgs(append([]string{"-f", "-"}, args...)...)...)
	p.Stdin = strings.NewReader(rendered.exits(0).stdout)
	return p.start().wait()
}

func TestPipedFromHelm(t *testing.T) {
	t.Parallel()
	chart, address := filepath.Join(t.TempDir(), "shop"), serve(t, routes{"/healthz": healthy}.handle)
	helm := func(args ...string) result { return command(t, need(t, "helm"), args...).start().wait() }
	helm("create", chart).exits(0)
	piped(t, helm("template", chart), "--address", address).exits(fail).finds(report.FailsWhenIdle).says("404")
	piped(t, helm("template", chart, "--set", "livenessProbe.httpGet.path=/healthz,readinessProbe.httpGet.path=/healthz"), "--address", address).
		raisesNothing()
}

func TestPipedFromKustomize(t *testing.T) {
	t.Parallel()
	address := serve(t, allowingHosts(http.StatusBadRequest))
	build := func(folder string) result {
		return command(t, need(t, "kustomize"), "build", "testdata/kustomize/"+folder).start().wait()
	}
	piped(t, build("base"), "--address", address).exits(fail).finds(report.HostRejected)
	piped(t, build("production"), "--address", address).raisesNothing()
}
