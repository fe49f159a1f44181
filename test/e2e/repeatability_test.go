//go:build e2e && unix

package e2e

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

// repeat wants the same exit status from every one of some runs, as the docs claim.
func repeat(t *testing.T, times, want int, one func(t *testing.T) result) {
	t.Helper()
	var mu sync.Mutex
	statuses := map[int]int{}
	t.Run("runs", func(t *testing.T) {
		for i := range times {
			in(t, strconv.Itoa(i), func(t *testing.T) {
				r := one(t)
				mu.Lock()
				defer mu.Unlock()
				statuses[r.status]++
			})
		}
	})
	t.Logf("of %d runs: %d pass, %d fail, %d inconclusive", times, statuses[pass], statuses[fail], statuses[inconclusive])
	if statuses[want] != times {
		t.Errorf("exit statuses: %v, want %d each time", statuses, want)
	}
}

// withDefaults is a run of the usual length, on an app with 2 workers.
func withDefaults(t *testing.T, orderTime time.Duration, load ...string) result {
	t.Helper()
	return probebench(t, append([]string{"run", "-o", "json", "http://" + serve(t, workers(2, orderTime)) + "/healthz", "--load", "/orders"}, load...)...)
}

func healthyRun(t *testing.T) result {
	t.Helper()
	return withDefaults(t, 10*time.Millisecond, "--rate", "50")
}

func TestRepeatedHealthyApp(t *testing.T) {
	byHand(t)
	repeat(t, 20, pass, func(t *testing.T) result {
		t.Helper()
		return healthyRun(t).raisesNothing()
	})
}

func TestRepeatedBesideABusyCore(t *testing.T) {
	byHand(t)
	busy := command(t, "sh", "-c", "while :; do :; done").start()
	t.Cleanup(func() { _ = busy.Wait() })
	repeat(t, 30, pass, healthyRun)
	starved := func(t *testing.T) result {
		t.Helper()
		return withDefaults(t, 2*time.Second, "--concurrency", "4")
	}
	repeat(t, 30, fail, starved)
}

func TestRepeatedBaseline(t *testing.T) {
	byHand(t)
	costing := func(t *testing.T, cost time.Duration, args ...string) result {
		t.Helper()
		return probebench(t, append([]string{"run", "-o", "json", "http://" + serve(t, taking(cost)) + "/healthz"}, args...)...)
	}
	baseline := costing(t, 100*time.Millisecond).raisesNothing().save()
	repeat(t, 20, pass, func(t *testing.T) result {
		t.Helper()
		return costing(t, 100*time.Millisecond, "--baseline", baseline).raisesNothing()
	})
	repeat(t, 20, fail, func(t *testing.T) result {
		t.Helper()
		return costing(t, 300*time.Millisecond, "--baseline", baseline).exits(fail).finds(report.SlowerThanBaseline)
	})
}
