package prober_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

func TestCheckKubeletVersion(t *testing.T) {
	t.Parallel()
	for version, majorMinor := range map[string]string{
		"": prober.DefaultKubeletVersion, "1.34": "1.34", "1.34+": "1.34", "v1.24.0": "1.24", "v1.31.2+k3s1": "1.31", "1.40": "1.40",
		"1": "", "1.23": "", "1.3": "", "2.0": "", "1.34x": "", "1.340": "", "latest": "",
	} {
		if got, err := prober.CheckKubeletVersion(version); got != majorMinor || (err == nil) == (majorMinor == "") {
			t.Errorf("CheckKubeletVersion(%q) = %q, %v", version, got, err)
		}
	}
}

func TestTheRequestFollowsTheVersion(t *testing.T) {
	t.Parallel()
	pod := podAt(httpsServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.UserAgent()+" "+r.TLS.CurveID.String())
	}).Listener)
	for version, observed := range map[string]string{
		"":                "kube-probe/1.37 X25519MLKEM768",
		"v1.34.3-eks-113": "kube-probe/1.34+ X25519MLKEM768",
		"v1.30.2+k3s1":    "kube-probe/1.30 X25519",
	} {
		pod.KubeletVersion = version
		if got := sample(t, pod, httpsGet, ample, ample); got.Message != observed {
			t.Errorf("%q: got %q, want %q", version, got.Message, observed)
		}
	}
}

func TestOlderKubelets(t *testing.T) {
	t.Parallel()
	early := func(n int) prober.Prober {
		pod := rawPod(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, strings.Repeat("HTTP/1.1 103 Early Hints\r\n\r\n", n)+"HTTP/1.1 200 OK\r\n\r\n")
		})
		pod.KubeletVersion = "1.30"
		return pod
	}
	want(t, sample(t, early(5), httpGet, ample, ample), prober.Success, "")
	want(t, sample(t, early(6), httpGet, ample, ample), prober.Failure, prober.CauseMalformed)
	want(t, sample(t, early(0), h2cGet, ample, ample), prober.Success, "") // It has no such field, and speaks HTTP/1.1.

	unknownPort := sample(t, early(0), targets.Request{Handler: targets.HTTPGet, PortName: "web"}, ample, ample)
	const event = `Startup probe errored: strconv.Atoi: parsing "web": invalid syntax`
	if _, got := unknownPort.Event(targets.Startup, "1.30"); got != event {
		t.Errorf("got %q, want %q", got, event)
	}
}
