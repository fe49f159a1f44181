package findings

import (
	"strings"
	"testing"
)

func TestDecide(t *testing.T) {
	type all = []Conclusion
	var (
		missed   = Conclusion{Kind: FailsWhenIdle, Probe: "a", Effect: Fail}
		host     = Conclusion{Kind: HostRejected, Probe: "a"}
		rejected = Conclusion{Kind: LoadRejected, Effect: Doubt, Reason: "rejected"}
		tunnel   = Conclusion{Kind: TunnelFault, Effect: ToolError, Reason: "tunnel"}
	)
	for _, c := range []struct {
		name                      string
		given                     all
		waived, verdict, standing string
	}{
		{"nothing", nil, "", "pass", ""},
		{"a warning", all{{Kind: DefaultTimeout}, {Kind: ThinMargin}}, "", "pass", "thin-margin default-timeout"},
		{"an error", all{host}, "", "fail", "host-rejected"},
		{"a waived error", all{host}, "host-rejected", "pass", "host-rejected"},
		{"a waiver hides no misses", all{missed}, "fails-when-idle", "fail", "fails-when-idle"},
		{"a waiver lifts no doubt", all{rejected}, "load-rejected", "inconclusive", "load-rejected"},
		{"a fail outranks a doubt", all{rejected, host}, "", "fail", "host-rejected load-rejected"},
		{"the cause stands for its effect", all{missed, host}, "", "fail", "host-rejected"},
		{"and its waiver does not hide that", all{host, missed}, "host-rejected", "fail", "host-rejected"},
		{"but not on another probe", all{missed, {Kind: HostRejected, Probe: "b"}}, "", "fail", "fails-when-idle host-rejected"},
		{"an error stands for its warning", all{{Kind: Overload, Severity: Warning}, {Kind: Overload, Probe: "a"}}, "", "fail", "overload"},
		{"a finding about the run is given once", all{rejected, rejected}, "", "inconclusive", "load-rejected"},
		{"a tool error withdraws what the samples said", all{missed, {Kind: InvalidProbe}, tunnel}, "tunnel-fault", "inconclusive", "tunnel-fault invalid-probe"},
		{"an error from a later release", all{{Kind: Lookup("new"), Severity: Error}}, "", "fail", "new"},
	} {
		d := Decide(c.given, Policy{Waived: []string{c.waived}})
		var ids []string
		for _, standing := range d.Standing {
			if standing.Kind != nil {
				ids = append(ids, standing.Kind.ID)
			}
		}
		if got := strings.Join(ids, " "); d.Verdict() != c.verdict || got != c.standing || (len(d.Reasons()) == 1) != (c.verdict == "inconclusive") {
			t.Errorf("%s: %s with %q for %q, want %s with %q", c.name, d.Verdict(), got, d.Reasons(), c.verdict, c.standing)
		}
	}
}

func TestFailOnWarning(t *testing.T) {
	for want, given := range map[string]Conclusion{
		"fail": {Kind: ThinMargin}, "pass": {Kind: DefaultTimeout}, "inconclusive": {Kind: GeneratorLimit, Effect: Doubt},
	} {
		if got := Decide([]Conclusion{given, {Kind: CPUThrottled}}, Policy{Waived: []string{CPUThrottled.ID}, FailOnWarning: true}).Verdict(); got != want {
			t.Errorf("%s: %s, want %s", given.Kind.ID, got, want)
		}
	}
}
