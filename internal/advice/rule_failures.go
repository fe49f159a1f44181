package advice

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// typical is the last sample of the commonest cause among the misses of one kind.
func (p *probe) typical(t timeline, kind kubelet.Miss) report.Sample {
	type cause struct {
		cause  prober.Cause
		status int
	}
	counts := map[cause]int{}
	var typical report.Sample
	most := 0
	for _, s := range t {
		if kubelet.MissOf(s.Result(), p.Settings.Timeout()) != kind {
			continue
		}
		key := cause{s.Cause, s.Status}
		if counts[key]++; counts[key] >= most {
			typical, most = *s.Sample, counts[key]
		}
	}
	return typical
}

// neverPassedFinding gives the finding for a probe that never passed when idle, however long it was waited for.
func (p *probe) neverPassedFinding() conclusion {
	idle := p.idle()
	counts := tallyOf(idle, p.Settings.Timeout())
	last := *idle[len(idle)-1].Sample
	switch {
	case last.Outcome == prober.Discarded:
		return p.resultDiscarded(idle, counts)
	case !last.CutOff, last.Cause == prober.CauseRedirectToTLS:
		return p.failsWhenIdle(last, idle, counts)
	}
	cause := "The port takes the connection, and nothing answers on it."
	switch {
	case p.Handler == targets.Exec:
		cause = "The command does not end."
	case last.Connected == 0:
		cause = "The connection is neither taken nor refused: the listen queue is full, or packets are dropped."
	}
	return conclusion{
		Kind:    findings.FailsWhenIdle,
		Message: fmt.Sprintf("Without any load, the probe was given up after %s. %s The kubelet would say: %s", last.Finished, cause, p.messageOf(last)),
		Remedy:  "Find out what the check waits for, and make sure that this is the app's port and protocol.",
		Reason:  fmt.Sprintf("gets no answer in %s, without any load", last.Finished), NoAdvice: "No sample was answered, so there is no latency to set a timeout by.",
	}
}

const noTimeoutHelps = "The probe fails for another reason than lateness, so a longer timeout does not help."

func (p *probe) failsWhenIdle(sample report.Sample, t timeline, counts tally) conclusion {
	cause, remedy := p.explain(sample)
	c := conclusion{Kind: findings.FailsWhenIdle, Reason: "fails without any load: " + cause, Remedy: remedy, NoAdvice: "The probe fails however long the kubelet waits."}
	c.Message = fmt.Sprintf("Without any load, %d of %s failed: %s.", counts.misses(), words.Count(len(t), "probe"), cause)
	if episodes := t.episodes(p.Settings.Timeout()); t.anyPassed() && len(episodes) > 0 {
		c.NoAdvice = noTimeoutHelps
		c.Message += fmt.Sprintf(" It began to fail %s into the run, and passed at other times.", episodes[0][0].Sent)
		if sample.Cause == prober.CauseRefused || sample.Cause == prober.CauseClosed {
			c.Remedy = "It passed at other times, so the app, or a port-forward on the way to it, went away for a while. Look at its log; use --wait-ready if it was still starting."
		}
	}
	if c.Message += kubeletSays(sample); sample.Cause == prober.CauseRedirectToTLS {
		c.Snippet = "httpHeaders:\n  - name: X-Forwarded-Proto\n    value: https"
	}
	return c
}

// dialled is where the probe's connections went, in words.
func (p *probe) dialled() string {
	if route := lo.FromPtr(p.run.Route); route.Via == report.ViaDirect && route.Address != "" && !strings.Contains(route.Address, ",") {
		return route.Address
	}
	return "port " + strconv.Itoa(p.Port)
}

func (p *probe) failsUnderLoad(t timeline, counts tally, load *report.Load) conclusion {
	sample := p.typical(t, kubelet.Failed)
	cause, _ := p.explain(sample)
	c := conclusion{
		Kind: findings.FailsUnderLoad, NoAdvice: noTimeoutHelps,
		Reason:  fmt.Sprintf("fails %s of the time under %s: %s", words.Percent(counts.share), loadInWords(load), cause),
		Message: fmt.Sprintf("The probe passes when idle, but under %s, %d of %s failed: %s.", loadInWords(load), counts.failed, words.Count(len(t), "probe"), cause),
		Remedy:  lo.Ternary(p.Handler == targets.Exec, "Add capacity, or use a check that does not compete with traffic.", "Keep the check out of load shedding and connection limits, or add capacity."),
	}
	switch {
	case sample.Cause == prober.CauseRefused || sample.Cause == prober.CauseClosed:
		c.Remedy = "Look in the app's log for a crash or a connection limit. If you reach it through your own port-forward, check that it did not die."
	case load.Accepted > 0 && badShare(load.LoadFigures) < rateTolerance:
		c.Message += " The load itself was served meanwhile, which points to a dependency that the check needs and the traffic does not, or that it loses a race for."
		c.Remedy = dependencyRemedy
		fallthrough
	default:
		c.Message += p.unlessLoadMatters(t)
	}
	c.Message += kubeletSays(sample)
	return c
}

func kubeletSays(sample report.Sample) string {
	if sample.Message == "" || sample.Cause == prober.CauseExit {
		return ""
	}
	return " The kubelet would say: " + sample.Message
}

// explain names the particular cause of a failure, and what to do about it.
func (p *probe) explain(sample report.Sample) (cause, remedy string) {
	switch sample.Cause {
	case prober.CauseStatus:
		return explainStatus(sample.Status)
	case prober.CauseRefused:
		if p.run.Pod != nil {
			return "nothing listens on " + p.dialled(), "Check the probe's port, and that the app is up (--wait-ready waits for it)."
		}
		return "nothing listens on " + p.dialled(),
			"Check the probe's port, and that the app is up (--wait-ready waits for it). If it listens elsewhere on this machine, use --address or --port-map."
	case prober.CauseUnreachable:
		return "the address cannot be reached", "Check the host name, or --address."
	case prober.CauseClosed:
		return "the connection is closed without an answer", "Check that the port speaks the probe's protocol (a uwsgi or FastCGI socket does not speak HTTP), and look at the app's log."
	case prober.CauseMalformed:
		return fmt.Sprintf("the reply from port %d is malformed, or in another protocol", p.Port), "Check the port, or use the handler that fits it: httpGet, grpc or tcpSocket."
	case prober.CauseServerPlain:
		return "the probe speaks TLS and the port does not", "Take TLS out of the probe (scheme: HTTP), or probe the TLS port."
	case prober.CauseServerTLS:
		if p.Handler == targets.GRPC {
			return "the port speaks TLS and the probe does not", "The kubelet's gRPC probe is plaintext by default. Serve the health service on a plaintext port too."
		}
		return "the port speaks TLS and the probe does not", "Set scheme: HTTPS, or probe a plain port."
	case prober.CauseTLS:
		return "the TLS handshake fails", "The kubelet has no client certificate and needs TLS 1.2 or later. Serve the health route on a port that asks for no more."
	case prober.CauseRedirectToTLS:
		return "it is redirected to HTTPS on a port that speaks none",
			"Exempt the health route from the HTTPS redirect, or send the header that the app trusts from its proxy, such as this one."
	case prober.CauseRedirectLoop:
		return "its redirects lead nowhere", "Probe a path that answers 200 by itself. The kubelet keeps no cookies and follows nine redirects at most."
	case prober.CauseNotServing:
		return "the health service does not answer SERVING", "Have the app set the status of this service name to SERVING once it is up."
	case prober.CauseNoHealthService:
		return "the server has no gRPC health service", "Register grpc.health.v1.Health in the server."
	case prober.CauseUnknownService:
		return fmt.Sprintf("the health service does not know the name %q", p.Service), "Use a name that the app registers, or none for the server as a whole."
	case prober.CauseExit:
		return fmt.Sprintf("%s exits with status %d", p.Program, sample.Status), "`probebench probe` shows the command's output."
	default:
		return "it ends in an error", "`probebench probe` shows the whole message."
	}
}

func explainStatus(status int) (cause, remedy string) {
	cause = strings.TrimSpace(fmt.Sprintf("the app answers %d %s", status, http.StatusText(status)))
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		return cause, "The kubelet does not log in. Exempt the health route from authentication."
	case status == http.StatusBadRequest, status == http.StatusMisdirectedRequest:
		return cause, "That is often the Host header, for which the kubelet sends the pod's IP. Try --probe-header 'Host: NAME' " +
			"with a name that the app allows (Django's ALLOWED_HOSTS), and if that passes, put it in httpHeaders."
	case status == http.StatusNotFound:
		return cause, "Check the probe's path (a prefix, a trailing slash) and port."
	case status == http.StatusMethodNotAllowed:
		return cause, "The kubelet sends GET. Allow it on the health route."
	case status == http.StatusBadGateway, status == http.StatusGatewayTimeout:
		return cause, "That is a proxy, which cannot reach the app or gave up on it. Check its upstream."
	case status >= http.StatusInternalServerError:
		return cause, "The app says that it is unhealthy: look at its log, and at what the check depends on. Use --wait-ready if it was still starting."
	}
	return cause, "The kubelet passes only 200 to 399. Look at the app's log for why it turns the request away."
}

func (p *probe) resultDiscarded(t timeline, counts tally) conclusion {
	sample := p.typical(t, kubelet.Discarded)
	cause, remedy := "the headers come in time and the body does not", "Decide the status before sending headers, and send a short body at once."
	switch sample.Cause {
	case prober.CauseCannotStart:
		cause, remedy = p.Program+" cannot be started", "Check that the program is in the image, on its PATH and executable. There is no shell."
	case prober.CauseBodyBroken:
		cause = "the body breaks off or is malformed"
	case prober.CauseBadRequest, prober.CauseUnknownPort:
		cause, remedy = "the request cannot be built", "Check the probe's port, path and headers."
	}
	effect := "never restarts the container"
	if p.Role != targets.Liveness {
		effect = "leaves the pod as it was: one that is not ready never becomes so"
	}
	return conclusion{
		Kind: findings.ResultDiscarded, Reason: "has its results thrown away by the kubelet: " + cause,
		NoAdvice: lo.Ternary(sample.Outcome.Passed(), "", "The kubelet throws the result away, whatever the timeout."),
		Message: fmt.Sprintf("In %d of %s, %s. The kubelet counts that as neither success nor failure, so the probe %s.",
			max(counts.discarded, 1), words.Count(len(t), "probe"), cause, effect),
		Remedy: remedy,
	}
}

func hostRejection(p *probe) []conclusion {
	rejection := p.stream.HostRejection
	if rejection == nil {
		return nil
	}
	answer := lo.Ternary(rejection.Status == 0, "closes the connection on", fmt.Sprintf("answers %d to", rejection.Status))
	c := conclusion{
		Kind: findings.HostRejected, Reason: "is rejected for the Host header that the kubelet sends",
		Message: fmt.Sprintf("The app passes Host: %s and %s Host: %s. The kubelet sends the pod's IP as Host.", rejection.Accepted, answer, rejection.Rejected),
		Remedy:  "Add this entry to the probe's httpGet, or let the app accept its pod IP (Django's ALLOWED_HOSTS, Rails' config.hosts).",
		Snippet: "httpHeaders:\n  - name: Host\n    value: " + rejection.Accepted, NoAdvice: "The app rejects the request however long the kubelet waits.",
	}
	if rejection.Adopted {
		c.Severity, c.Inferred = findings.Warning, true
		c.Message += fmt.Sprintf(" The manifest hands the app status.podIP, so in a pod it may well accept it; the run went on with Host: %s.", rejection.Accepted)
	}
	return []conclusion{c}
}
