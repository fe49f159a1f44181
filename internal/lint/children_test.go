package lint

import (
	"testing"

	"github.com/probebench/probebench/targets"
)

func TestOutlivesTimeout(t *testing.T) {
	t.Parallel()
	for want, commands := range map[bool][][]string{
		true: {{"sh", "-c", "curl -s localhost | grep ok"}, {"/health.sh"}, {"bash", "/health"}, {"sh", "-c", "/health.sh 5"}, {"sh", "-c", `[ "$(redis-cli ping)" = PONG ]`}},
		false: {
			nil, {"curl", "localhost"}, {"sh", "-c", "pg_isready -U app"}, {"sh", "-c", "timeout 1 curl localhost | grep ok"},
			{"sh", "-c", "test $(( $(date +%s) - $(stat -c %Y /tmp/beat) )) -lt 30"},
		},
	} {
		for _, command := range commands {
			if OutlivesTimeout(targets.Request{Command: command}) != want {
				t.Errorf("%q: want %t", command, want)
			}
		}
	}
}
