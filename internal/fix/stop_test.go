package fix_test

import (
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/fix"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// rolledOut is a run that advises a sleep of 5 s and a grace period of 40 s.
func rolledOut(t *testing.T, text string) *report.Record {
	t.Helper()
	record, stop := run(t, text), lo.Must(targets.Parse(name, []byte(text)))[0].Container.Stopping()
	record.Rollout = &report.Rollout{
		Container: "c", Hook: lo.FromPtr(stop.PreStop).Handler, Settings: report.StopSettings{SleepSeconds: stop.SleepSeconds(), GraceSeconds: stop.GraceSeconds},
		Recommended: &report.StopSettings{SleepSeconds: 5, GraceSeconds: 40},
	}
	return record
}

const (
	stopHead = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n"
	probed   = "  containers:\n  - name: c\n    readinessProbe: {tcpSocket: {port: 80}}\n"
	grace    = "  terminationGracePeriodSeconds: 40\n"
)

func TestTheStopIsWritten(t *testing.T) {
	t.Parallel()
	for before, after := range map[string]string{
		probed: grace + probed + "    lifecycle:\n      preStop:\n        sleep:\n          seconds: 5\n",
		probed + "    lifecycle: {preStop: {sleep: {seconds: 1}}} # wait\n  terminationGracePeriodSeconds: 9\n": probed + "    lifecycle: {preStop: {sleep: {seconds: 5}}} # wait\n" + grace,
		grace + probed + "    lifecycle:\n      stopSignal: SIGINT\n":                                           grace + probed + "    lifecycle:\n      stopSignal: SIGINT\n      preStop:\n        sleep:\n          seconds: 5\n",
		grace + probed + "    lifecycle: {}\n":                                                                  grace + probed + "    lifecycle:\n      preStop:\n        sleep:\n          seconds: 5\n",
		grace + probed + "    lifecycle: # none\n":                                                              grace + probed + "    lifecycle: # none\n      preStop:\n        sleep:\n          seconds: 5\n",
	} {
		for _, save := range savedAs {
			wantFixed(t, save(stopHead+before), save(stopHead+after), rolledOut(t, save(stopHead+before)))
		}
	}
}

func TestAStopThatIsSharedOrHasChangedIsRefused(t *testing.T) {
	t.Parallel()
	shared := stopHead + probed + "    lifecycle: &hook {preStop: {sleep: {seconds: 1}}}\n  - {name: other, lifecycle: *hook}\n"
	if _, err := fix.Apply(name, []byte(shared), rolledOut(t, shared)); err == nil || !strings.Contains(err.Error(), "by hand") {
		t.Errorf("with a shared hook: %v", err)
	}
	if _, err := fix.Apply(name, []byte(shared), rolledOut(t, stopHead+probed)); err == nil || !strings.Contains(err.Error(), "changed since the run") {
		t.Errorf("with another hook: %v", err)
	}
}

func TestTheStopIsInAPatch(t *testing.T) {
	t.Parallel()
	patch, err := fix.Patch(name, []byte(stopHead+probed), rolledOut(t, stopHead+probed))
	if want := "      lifecycle:\n        preStop:\n          sleep:\n            seconds: 5\n" + grace; err != nil || !strings.HasSuffix(string(patch), want) {
		t.Errorf("%v\n%s", err, patch)
	}
}
