//go:build e2e && unix

package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/probebench/probebench/report"
)

func serveGRPC(t *testing.T, withHealth bool) string {
	t.Helper()
	server := grpc.NewServer()
	if withHealth {
		healthpb.RegisterHealthServer(server, health.NewServer())
	}
	listener := listen(t, "127.0.0.1:0")
	go server.Serve(listener) //nolint:errcheck // a server that fails shows as refused probes
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func redirecting(to func(r *http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to(r), http.StatusFound) }
}

func TestFailsWhenIdle(t *testing.T) {
	t.Parallel()
	toHTTPS := redirecting(func(r *http.Request) string { return "https://" + r.Host + "/" })
	for url, cause := range map[string]string{
		"http://" + serve(t, status(401)):       "does not log in",
		"http://" + serve(t, status(404)):       "HTTP probe failed with statuscode: 404",
		"http://" + serve(t, status(500)):       "says that it is unhealthy",
		"http://" + vacantAddress(t):            "connection refused",
		"tcp://" + vacantAddress(t):             "nothing listens",
		"https://" + serve(t, healthy):          "the probe speaks TLS and the port does not",
		"http://" + serveTLS(t, healthy):        "the port speaks TLS and the probe does not",
		"grpc://" + serveGRPC(t, false):         "no gRPC health service",
		"grpc://" + serveGRPC(t, true) + "/pay": `does not know the name "pay"`,
		"http://" + serve(t, toHTTPS):           "redirected to HTTPS",
		"http://" + serve(t, resetting):         "closed without an answer",
		"http://" + serve(t, hanging):           "nothing answers on it",
	} {
		in(t, cause, func(t *testing.T) {
			loaded := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a probe that cannot pass got load") })
			run(t, url, "--load", "http://"+loaded).exits(fail).finds(report.FailsWhenIdle).advises(report.Decline).says(cause)
		})
	}
}

func TestEveryHandlerPassesOnAHealthyApp(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"http://" + serve(t, healthy), "https://" + serveTLS(t, healthy), "tcp://" + serve(t, healthy), "grpc://" + serveGRPC(t, true)} {
		scheme, _, _ := strings.Cut(url, ":")
		in(t, scheme, func(t *testing.T) { run(t, url).raisesNothing().says("without load") })
	}
	in(t, "exec", func(t *testing.T) {
		deploy := manifest(t, "env: [{name: WANT, value: up}]", "livenessProbe: {exec: {command: [test, $(WANT), =, up]}}")
		run(t, "-f", deploy).exits(inconclusive).says("--local-exec")
		if r := run(t, "-f", deploy, "--local-exec", "--sample-rate", "5").raisesNothing(); r.Probes[0].CPUPerCheck <= 0 {
			t.Error("the check's CPU cost is missing")
		}
	})
}

func TestHostRejected(t *testing.T) {
	t.Parallel()
	const probe = "livenessProbe: {httpGet: {path: /, port: 8080}}"
	in(t, "manifest", func(t *testing.T) {
		run(t, "-f", manifest(t, probe), "--address", serve(t, allowingHosts(400))).
			exits(fail).finds(report.HostRejected).advises(report.Decline).says("name: Host value: localhost")
	})
	in(t, "URL", func(t *testing.T) {
		run(t, "http://"+serve(t, allowingHosts(403))).exits(fail).finds(report.HostRejected).advises(report.Decline)
	})
	in(t, "the app is told its pod IP", func(t *testing.T) {
		deploy := manifest(t, "env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]", probe)
		run(t, "-f", deploy, "--address", serve(t, allowingHosts(400))).exits(pass).finds(report.HostRejected).advises(report.Keep)
	})
	in(t, "mended", func(t *testing.T) {
		deploy := manifest(t, "livenessProbe: {httpGet: {path: /, port: 8080, httpHeaders: [{name: Host, value: localhost}]}}")
		run(t, "-f", deploy, "--address", serve(t, allowingHosts(400))).raisesNothing()
	})
	in(t, "waived", func(t *testing.T) {
		run(t, "http://"+serve(t, allowingHosts(400)), "--ignore", "host-rejected=only on laptops").
			exits(pass).finds(report.HostRejected).says("only on laptops")
	})
}

func TestRateLimited(t *testing.T) {
	t.Parallel()
	limitedBy := func(t *testing.T, refill time.Duration) result {
		t.Helper()
		return run(t, "http://"+serve(t, limiting(8, refill)), "--period-seconds", "1", "-d", "12s")
	}
	in(t, "only the sampler", func(t *testing.T) {
		limitedBy(t, 500*time.Millisecond).exits(pass).finds(report.RateLimited).advises(report.Keep)
	})
	in(t, "the kubelet too", func(t *testing.T) {
		limitedBy(t, 3*time.Second).exits(fail).finds(report.RateLimited).advises(report.Decline)
	})
	in(t, "cannot tell", func(t *testing.T) {
		limitedBy(t, time.Hour).exits(inconclusive).finds(report.RateLimited).advises(report.Decline)
	})
	in(t, "never", func(t *testing.T) { limitedBy(t, time.Millisecond).raisesNothing() })
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	in(t, "to another host", func(t *testing.T) {
		login := redirecting(func(*http.Request) string { return "http://login.invalid/" })
		run(t, "http://"+serve(t, login)).exits(pass).finds(report.RedirectNotFollowed).advises(report.Keep)
	})
	in(t, "on the same host", func(t *testing.T) {
		run(t, "http://"+serve(t, routes{"/": redirecting(func(*http.Request) string { return "/ok" }), "/ok": healthy}.handle)+"/").raisesNothing()
	})
}

func TestResultDiscarded(t *testing.T) {
	t.Parallel()
	in(t, "the body trickles", func(t *testing.T) {
		run(t, "http://"+serve(t, streaming(1, time.Second))).exits(fail).finds(report.ResultDiscarded).advises(report.Decline)
	})
	in(t, "the program is missing", func(t *testing.T) {
		run(t, "-f", manifest(t, "livenessProbe: {exec: {command: [/no/such/check]}}"), "--local-exec").
			exits(fail).finds(report.ResultDiscarded).advises(report.Decline).says("cannot be started")
	})
	in(t, "the program fails", func(t *testing.T) {
		run(t, "-f", manifest(t, "livenessProbe: {exec: {command: [sh, -c, exit 3]}}"), "--local-exec").
			exits(fail).finds(report.FailsWhenIdle).says("exits with status 3")
	})
	in(t, "the body never ends, but comes fast", func(t *testing.T) {
		run(t, "http://"+serve(t, streaming(16<<10, time.Millisecond))).raisesNothing()
	})
}

func TestLoadThatIsNotServed(t *testing.T) {
	t.Parallel()
	loading := func(t *testing.T, orders http.HandlerFunc, args ...string) result {
		t.Helper()
		address := serve(t, routes{"/healthz": healthy, "/orders": orders}.handle)
		return run(t, append([]string{"http://" + address + "/healthz", "--load", "/orders"}, args...)...)
	}
	in(t, "served", func(t *testing.T) { loading(t, healthy).raisesNothing() })
	in(t, "a login", func(t *testing.T) {
		loading(t, status(401)).exits(inconclusive).finds(report.LoadRejected).advises(report.Decline).says("401 ×")
	})
	in(t, "one wrong path in a mix", func(t *testing.T) {
		loading(t, healthy, "--load", "/ordres").exits(inconclusive).finds(report.LoadRejected).says("/ordres")
	})
	in(t, "refused", func(t *testing.T) {
		run(t, "http://"+serve(t, healthy), "--load", "http://"+vacantAddress(t)).exits(inconclusive).finds(report.LoadRejected).says("refused ×")
	})
	in(t, "timed out behind a green probe", func(t *testing.T) {
		loading(t, hanging, "--concurrency", "4", "--load-timeout", "500ms").exits(inconclusive).finds(report.BlindProbe).advises(report.Decline)
	})
	in(t, "a rate that no machine makes", func(t *testing.T) {
		loading(t, healthy, "--rate", "10000000", "--concurrency", "1", "-d", "1s", "--timeout-seconds", "5").exits(inconclusive).advises(report.Decline)
	})
}
