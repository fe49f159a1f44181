//go:build e2e && unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/probebench/probebench/report"
)

// These are the data stores of docs/recipes.md.

// etcd is the command line of a cluster of one.
func etcd(t *testing.T, address string) []string {
	t.Helper()
	client, peer := "http://"+address, "http://"+vacantAddress(t)
	return []string{
		need(t, "etcd"), "--data-dir", t.TempDir(), "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
	}
}

func TestEtcd(t *testing.T) {
	t.Parallel()
	in(t, "under writes, then frozen", func(t *testing.T) {
		address := vacantAddress(t)
		r := run(t, append([]string{
			"grpc://" + address, "--initial-delay-seconds", "60", "--period-seconds", "1", "--hang-test", "5s",
			"--load", "http://" + address + "/v3/kv/put", "--load-body", `{"key": "YQ==", "value": "Yg=="}`, "--concurrency", "1", "--rate", "2", "--",
		}, etcd(t, address)...)...)
		if hang := r.raisesNothing().Probes[0].Hang; hang.Tripped == 0 {
			t.Errorf("it did not trip: %+v", hang)
		}
	})
	in(t, "a service name that it lacks", func(t *testing.T) {
		address := vacantAddress(t)
		line := etcd(t, address)
		daemon(t, address, command(t, line[0], line[1:]...))
		probebench(t, "probe", "grpc://"+address, "--timeout-seconds", "60").exits(pass)
		run(t, "grpc://"+address+"/liveness").exits(fail).finds(report.FailsWhenIdle).says(`does not know the name "liveness"`)
	})
}

// onlyTheCommandNotices freezes a server whose liveness is a TCP probe, and whose readiness is a command.
func onlyTheCommandNotices(t *testing.T, address, check string, server []string) {
	t.Helper()
	const timings = ", initialDelaySeconds: 60, periodSeconds: 1}"
	deploy := manifest(t, "livenessProbe: {tcpSocket: {port: "+portOf(address)+"}"+timings,
		"readinessProbe: {exec: {command: "+check+"}, timeoutSeconds: 2"+timings)
	r := run(t, append([]string{"-f", deploy, "--address", address, "--local-exec", "--sample-rate", "2", "--hang-test", "8s", "--"}, server...)...)
	r.exits(fail).finds(report.BlindProbe).advises(report.Decline, report.Keep)
	if port, command := r.Probes[0].Hang, r.Probes[1].Hang; port.FirstFailure != 0 || command.Tripped == 0 {
		t.Errorf("the port's probe got %+v and the command %+v, want only the command to notice", port, command)
	}
}

func redis(t *testing.T, address string, flags ...string) []string {
	t.Helper()
	return append([]string{need(t, "redis-server"), "--bind", "127.0.0.1", "--port", portOf(address), "--save", "", "--dir", t.TempDir()}, flags...)
}

func TestRedis(t *testing.T) {
	t.Parallel()
	ping := func(t *testing.T, address, flags string) string {
		t.Helper()
		return "[" + need(t, "redis-cli") + ", " + flags + "-p, '" + portOf(address) + "', ping]"
	}
	serving := func(t *testing.T, flags ...string) string {
		t.Helper()
		address := vacantAddress(t)
		line := redis(t, address, flags...)
		daemon(t, address, command(t, line[0], line[1:]...))
		return address
	}
	pinging := func(t *testing.T, address, flags string) []string {
		t.Helper()
		return []string{"-f", manifest(t, "livenessProbe: {exec: {command: "+ping(t, address, flags)+"}}"), "--local-exec", "--sample-rate", "4"}
	}
	in(t, "frozen", func(t *testing.T) {
		address := vacantAddress(t)
		onlyTheCommandNotices(t, address, ping(t, address, "-e, "), redis(t, address))
	})
	in(t, "an error reply fails only with -e", func(t *testing.T) {
		address := serving(t, "--requirepass", "example")
		run(t, pinging(t, address, "")...).exits(pass)
		run(t, pinging(t, address, "-e, ")...).exits(fail).finds(report.FailsWhenIdle).says("exits with status 1")
	})
	in(t, "a slow command", func(t *testing.T) {
		address := serving(t, "--enable-debug-command", "local")
		p := command(t, binary, runArgs(append(pinging(t, address, "-e, "), "-d", "12s")...)...).start()
		p.await("Measuring")
		command(t, "redis-cli", "-e", "-p", portOf(address), "debug", "sleep", "3").start().wait().exits(0)
		p.wait().exits(fail).finds(report.Stalls).advises(report.Change)
	})
}

// postgres is the command line of a server with a new database. It refuses to run as root.
func postgres(t *testing.T, address string) []string {
	t.Helper()
	// Debian keeps the server's programs off the PATH.
	programs := "/usr/lib/postgresql/*/bin"
	if found, _ := filepath.Glob(programs + "/postgres"); found != nil {
		programs = filepath.Dir(found[0])
	} else {
		programs = filepath.Dir(need(t, "postgres"))
	}
	folder := t.TempDir()
	var asUser []string
	if os.Geteuid() == 0 {
		const nobody = 65534
		asUser = []string{need(t, "setpriv"), "--reuid", "65534", "--regid", "65534", "--clear-groups"}
		for _, path := range []string{filepath.Dir(folder), folder} {
			if err := os.Chown(path, nobody, nobody); err != nil {
				t.Fatal(err)
			}
		}
	}
	initdb := slices.Concat(asUser, []string{programs + "/initdb", "--no-sync", "--no-locale", "--auth", "trust", folder})
	command(t, initdb[0], initdb[1:]...).start().wait().exits(0)
	return slices.Concat(asUser, []string{programs + "/postgres", "-D", folder, "-F", "-h", "127.0.0.1", "-p", portOf(address), "-k", ""})
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	address := vacantAddress(t)
	onlyTheCommandNotices(t, address, "["+need(t, "pg_isready")+", -h, 127.0.0.1, -p, '"+portOf(address)+"']", postgres(t, address))
}
