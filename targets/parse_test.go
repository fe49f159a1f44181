package targets_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/targets"
)

func shop(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func parse(t *testing.T, text string) []targets.Probe {
	t.Helper()
	probes, err := targets.Parse("app.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return probes
}

// pod has the lines in its container, from line 7 on.
func pod(lines ...string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: c\n    " + strings.Join(lines, "\n    ") + "\n"
}

// anyProcess leaves out what only a manifest's probes have, and internal/site tests.
var anyProcess = cmpopts.IgnoreFields(targets.Container{}, "Process")

var anywhere = cmpopts.IgnoreTypes(targets.Source{})

func TestParse(t *testing.T) {
	t.Parallel()
	web := targets.Container{Name: "web", CPULimit: "0.5", KnowsPodIP: true, Roles: []targets.Role{targets.Liveness, targets.Readiness}}
	get := targets.Request{
		Handler: targets.HTTPGet, Port: 8080, PortName: "http", H2C: true, Path: "/healthz?café=1",
		Headers: []targets.Header{{Name: "Host", Value: "shop.example"}},
	}
	at := func(line int) targets.Source { return targets.Source{File: "app.yaml", Line: line} }
	settings := func(period, timeout, failures int) targets.Settings {
		return targets.Settings{PeriodSeconds: period, TimeoutSeconds: timeout, SuccessThreshold: 1, FailureThreshold: failures}
	}
	want := []targets.Probe{
		{
			Source: at(14), Namespace: "shop", Kind: "Deployment", Workload: "api", Replicas: 1, Role: targets.Startup,
			Container: targets.Container{Name: "proxy", Sidecar: true, Roles: []targets.Role{targets.Startup}},
			Request:   targets.Request{Handler: targets.GRPC, Port: 9000, Service: "proxy", TLS: true},
			Settings:  settings(10, 1, 30), TimeoutDefaulted: true,
		},
		{
			Source: at(35), Namespace: "shop", Kind: "Deployment", Workload: "api", Replicas: 1, Role: targets.Liveness,
			Container: web, Request: get, Settings: settings(5, 2, 3),
		},
		{
			Source: at(27), Namespace: "shop", Kind: "Deployment", Workload: "api", Replicas: 1, Role: targets.Readiness,
			Container: web, Request: get, Settings: settings(5, 1, 3), TimeoutDefaulted: true,
		},
		{
			Source: at(53), Kind: "CronJob", Workload: "report", Role: targets.Liveness,
			Container: targets.Container{Name: "job", Roles: []targets.Role{targets.Liveness}},
			Request:   targets.Request{Handler: targets.Exec, Command: []string{"check", "$(FILE)"}, Env: map[string]string{"FILE": "/tmp/beat"}},
			Settings:  settings(10, 1, 3), TimeoutDefaulted: true,
		},
	}
	if diff := cmp.Diff(want, parse(t, shop(t)), anyProcess); diff != "" {
		t.Error(diff)
	}
}

func TestFromPodSpecAgreesWithParse(t *testing.T) {
	t.Parallel()
	text, _, _ := strings.Cut(shop(t), "---")
	text = strings.NewReplacer("0.5", "500m", "periodSeconds: 5", "periodSeconds: -5").Replace(text)
	var deployment appsv1.Deployment
	if err := yaml.Unmarshal([]byte(text), &deployment); err != nil {
		t.Fatal(err)
	}
	got := targets.FromPodSpec("Deployment", "shop", "api", &deployment.Spec.Template.Spec)
	if diff := cmp.Diff(parse(t, text), got, anywhere, anyProcess, cmpopts.IgnoreFields(targets.Probe{}, "Replicas")); diff != "" || len(got[1].Problems) != 1 {
		t.Errorf("problems %v\n%s", got[1].Problems, diff)
	}
	debug := corev1.EphemeralContainerCommon{Name: "debug", LivenessProbe: deployment.Spec.Template.Spec.InitContainers[1].StartupProbe}
	got = targets.FromPodSpec("Pod", "", "p", &corev1.PodSpec{EphemeralContainers: []corev1.EphemeralContainer{{EphemeralContainerCommon: debug}}})
	if len(got) != 1 || !strings.Contains(fmt.Sprint(got[0].Problems), "ephemeral") {
		t.Errorf("got %+v", got)
	}
}

func TestKinds(t *testing.T) {
	t.Parallel()
	const spec = `{containers: [{name: c, livenessProbe: {tcpSocket: {port: 80}}}]}`
	const body = `metadata: {name: w}, spec: {template: {spec: ` + spec + `}}`
	for text, want := range map[string]string{
		`{apiVersion: extensions/v1beta1, kind: DaemonSet, ` + body + `}`:                                           "daemonset/w/c/liveness:80",
		`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, ` + body + `}`:                                           "rollout/w/c/liveness:80",
		`{kind: List, items: [{kind: List, items: [{kind: DeploymentConfig, ` + body + `}]}]}`:                      "deploymentconfig/w/c/liveness:80",
		`{kind: LIST, items: [{kind: Deployment, ` + body + `}]}`:                                                   "deployment/w/c/liveness:80",
		`{apiVersion: apps/v1, kind: DeploymentList, items: [{` + body + `}]}`:                                      "deployment/w/c/liveness:80",
		`[{kind: Job, metadata: {generateName: j-}, spec: {template: {spec: ` + spec + `}}}]`:                       "job/j-/c/liveness:80",
		`{kind: PodTemplate, metadata: {name: w}, template: {spec: ` + spec + `}}`:                                  "podtemplate/w/c/liveness:80",
		`{apiVersion: x.io/v1, kind: Ray, metadata: {name: w}, spec: {groups: [{template: {spec: ` + spec + `}}]}}`: "ray/w/c/liveness:80",
		`{apiVersion: x.io/v1, kind: Policy, spec: {pattern: {spec: ` + spec + `}}}`:                                "",
		`{apiVersion: x.io/v1, kind: Prometheus, spec: {containers: [{livenessProbe: {timeoutSeconds: 5}}]}}`:       "",
		`{kind: Pod, spec: {containers: [{livenessProbe: null, readinessProbe: {$patch: delete}}]}}`:                "",
		`{image: app, livenessProbe: {httpGet: {port: 80}}}`:                                                        "",
		`{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: w}, spec: {template: {spec: {containers: [
			{livenessProbe: {grpc: {}}}, {name: c, ports: [{containerPort: 81}], readinessProbe: {}}]}}}}`: "service/w/liveness:8080 service/w/c/readiness:81",
		`{kind: Template, parameters: [{name: NAME, value: w}, {name: PORT, value: "81"}], objects: [{kind: Pod, metadata: {name: "${NAME}-${OPEN}"},
			spec: {containers: [{name: c, livenessProbe: {tcpSocket: {port: "${{PORT}}"}}}]}}]}`: "pod/w-${OPEN}/c/liveness:81",
	} {
		var got []string
		for _, probe := range parse(t, text) {
			got = append(got, fmt.Sprintf("%s:%d", probe.ID(), probe.Request.Port))
			if len(probe.Problems) > 0 {
				t.Errorf("%s: %v", text, probe.Problems)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestProblems(t *testing.T) {
	t.Parallel()
	const live, tcp = "livenessProbe:", "  tcpSocket: {port: 80}"
	for _, test := range []struct {
		text, want string
		line       int
	}{
		{pod(live, tcp, "  timeoutSecond: 5"), "timeoutSecond is not a known field and would be dropped; did you mean timeoutSeconds?", 9},
		{pod(live, tcp, "  timeout: 5"), "did you mean timeoutSeconds?", 9},
		{pod("livenessprobe:", tcp), "did you mean livenessProbe?", 7},
		{pod("readynessProbe:", tcp), "did you mean readinessProbe?", 7},
		{pod(live, tcp, `  timeoutSeconds: "5"`), `not the string "5"; remove the quotes`, 9},
		{pod(live, tcp, "  timeoutSeconds: 0.5"), "whole number", 9},
		{pod(live, tcp, "  timeoutSeconds: 5s"), `not the string "5s"`, 9},
		{pod(live, tcp, "  timeoutSeconds: 2147483648"), "32 bits", 9},
		{pod(live, tcp, "  timeoutSeconds: ${TIMEOUT}"), "render the file first", 9},
		{pod(live, tcp, "  periodSeconds: -1"), "must not be negative", 9},
		{pod(live, tcp, "  successThreshold: 2"), "must be 1", 9},
		{pod(live, tcp, "  terminationGracePeriodSeconds: 0"), "above 0", 9},
		{pod("readinessProbe:", tcp, "  terminationGracePeriodSeconds: 5"), "not allowed", 9},
		{pod(live, tcp, "  periodSeconds: 1", "  periodSeconds: 2"), "the value on line 9 is dropped", 10},
		{pod(live, "  grpc: {port: 80}", live, tcp), "the one on line 7 is dropped", 9},
		{pod(live, tcp, "timeoutSeconds: 5"), "indent it under the probe", 9},
		{pod(live, "  tcpSocket:", "    port: 80", "    periodSeconds: 5"), "belongs beside tcpSocket", 10},
		{pod(live, tcp, "  path: /"), "belongs under the handler", 9},
		{pod("ports:", "- containerPort: 80", "  "+live, "  "+tcp), "stands under ports", 9},
		{pod("image: app") + "  livenessProbe: {tcpSocket: {port: 80}}", "stands on the pod", 8},
		{strings.Replace(pod(live, tcp), "containers", "initContainers", 1), "without restartPolicy: Always", 7},
		{pod("livenessProbe: {}"), "needs one of", 7},
		{pod("livenessProbe: true"), "must be a mapping, not a boolean", 7},
		{pod(live, "  httpGet: /healthz"), "httpGet must be a mapping", 8},
		{pod(live, tcp, "  grpc: {port: 80}"), "one handler", 9},
		{pod(live, "  exec: {command: []}"), "must not be empty", 8},
		{pod(live, "  exec: {command: check hunter2}"), "must be a list, not a string", 8},
		{pod(live, "  exec:", "    command:", "    - test", "    - yes"), "command[1] must be a string, but YAML reads it as a boolean", 11},
		{pod(live, "  httpGet: {path: /}"), "port is required", 8},
		{pod(live, "  httpGet: {port: 65536}"), "between 1 and 65535", 8},
		{pod(live, `  httpGet: {port: "80"}`), "write 80 without quotes", 8},
		{pod(live, "  httpGet: {port: Web_Port}"), "nor a port name", 8},
		{pod(live, "  grpc: {port: web}"), "whole number", 8},
		{pod(live, "  grpc: {port: 1, mode: tls}"), "must be Plaintext or TLS", 8},
		{pod(live, "  httpGet: {port: 80, scheme: https}"), "must be HTTP or HTTPS", 8},
		{pod(live, "  httpGet: {port: 80, scheme: HTTPS, protocol: HTTP2}"), "only with scheme HTTP", 8},
		{pod(live, "  httpGet: {port: 80, httpHeaders: [{name: 'Key: hunter2'}]}"), "letters, digits and hyphens", 8},
		{pod(live, "  httpGet: {port: 80, httpHeaders: [{name: Key, value: a,hunter2}]}"), "only name and value", 8},
		{pod(live, "  httpGet: {port: 80, httpHeaders: [{name: Key, value: 4242}]}"), "put it in quotes", 8},
	} {
		probes := parse(t, test.text)
		if len(probes) != 1 || len(probes[0].Problems) != 1 {
			t.Errorf("%s\ngot %+v, want one probe with one problem", test.text, probes)
			continue
		}
		got := probes[0].Problems[0]
		if !strings.Contains(got.Message, test.want) || got.Source.Line != test.line {
			t.Errorf("got %v, want %q on line %d", got, test.want, test.line)
		}
		if strings.Contains(got.Message, "hunter2") || strings.Contains(got.Message, "4242") {
			t.Errorf("%q gives a value away", got.Message)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	clean := shop(t)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	in := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, test := range map[string]struct {
		text  string
		shift int
	}{
		"CRLF":             {text: crlf},
		"CR":               {text: strings.ReplaceAll(clean, "\n", "\r")},
		"BOM":              {text: "\ufeff" + clean},
		"appended BOM":     {text: strings.Replace(clean, "---\n", "---\n\ufeff", 1)},
		"UTF-16LE":         {text: in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))},
		"UTF-16BE":         {text: in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM))},
		"UTF-16, no BOM":   {text: in(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))},
		"UTF-32":           {text: in(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM))},
		"Latin-1 comment":  {text: strings.Replace(clean, "shop's", "caf\xe9", 1)},
		"no final newline": {text: strings.TrimSuffix(clean, "\n")},
		"empty documents":  {"---\n---\n# nothing\n--- # more\n" + clean + "...\n---\n", 4},
		"directive":        {"%YAML 1.1\n---\n" + clean, 2},
		"Helm's warning":   {"WARNING: the file is group-readable. Location: /x\n---\n" + clean, 2},
		"Helm's dry run":   {"NAME: shop\nSTATUS: pending-install\nHOOKS:\nMANIFEST:\n---\n" + clean + "\nNOTES:\n1. Run: this\n  or {that}\n", 5},
	} {
		want := parse(t, clean)
		for i := range want {
			want[i].Source.Line += test.shift
		}
		got, err := targets.Parse("app.yaml", []byte(test.text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestJSON(t *testing.T) {
	t.Parallel()
	const object = "{\n\t\"kind\": \"Pod\", \"spec\": {\"containers\": [{\n\t\t\"livenessProbe\":\n" +
		`{"httpGet": {"path": "\/\ud83d\ude00", "port": 80}, "timeoutSeconds": 2.0}}]}}`
	probes := parse(t, object+object+"\n---\n["+object+"]")
	var got []string
	for _, p := range probes {
		got = append(got, fmt.Sprint(p.Source.Line, " ", p.Request.Path, " ", p.Settings.TimeoutSeconds, p.Problems))
	}
	if diff := cmp.Diff([]string{"3 /😀 2 []", "6 /😀 2 []", "11 /😀 2 []"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseErrors(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a: 1\n---\n" + pod("image: a: b"):                           "app.yaml:9: invalid YAML",
		pod("image: a") + "\tports: []\n":                            "app.yaml:8: invalid YAML: the line is indented with a tab",
		"kind: Pod\nspec:\n\u00a0\u00a0containers: []":               "app.yaml:3: invalid YAML: the line has a no-break space",
		"kind:\u00a0Pod\nspec: {}":                                   "app.yaml:1: invalid YAML: the line has a no-break space",
		"```yaml\nkind: Pod\n```":                                    "app.yaml:1: invalid YAML: the line is a Markdown code fence",
		"// a pod\n{\n\"kind\": \"Pod\"}":                            "app.yaml:1: invalid YAML: neither YAML nor JSON has comments",
		"kind: Pod\n<<<<<<< HEAD\na: 1\n=======\na: 2":               "app.yaml:2: invalid YAML: the line marks a merge conflict",
		"kind: pod\nspec: {containers: []}":                          `app.yaml:1: "pod" is no kind`,
		pod("env:", "- value: *hunter2"):                             "app.yaml:8: invalid YAML: an alias has no anchor",
		pod("image: \x1b[0m"):                                        "app.yaml:7: invalid YAML: control characters",
		"a: &a [*a]":                                                 "app.yaml:1: invalid YAML: an alias refers to a value that holds it",
		"{\"kind\": \"Pod\",\n\"spec\": {\"a\": 1 \"b\": 2}}":        "app.yaml:2: invalid JSON",
		"{\"kind\": \"Pod\",\n\"spec\": {":                           "app.yaml:2: invalid JSON",
		pod("image: {{ .Values.image }}"):                            "app.yaml:7: this is an unrendered Helm template; give its chart to --chart",
		"{{- if .Values.on }}\n---\n" + pod("image: a"):              "app.yaml:1: this is an unrendered Helm template",
		"# {{ .Values.x }}\n" + pod("image: a: b"):                   "app.yaml:8: invalid YAML",
		pod("image: a") + pod("image: b"):                            "app.yaml:9: the document has a second kind",
		"spec: {containers: []}":                                     "app.yaml:1: the object has containers but no kind",
		"kind: Pod\nspec:\n  containers:\n    image: a":              "app.yaml:4: containers must be a list",
		"kind: Pod\nspec:\n  containers: []\n  x: [\n---\nkind: Job": "invalid YAML",
		"\xff\xfea\x00b":                                             "save it as UTF-8",
	} {
		_, err := targets.Parse("app.yaml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(shop(f)))
	f.Add([]byte(pod("livenessprobe: {httpGet: {port: '80', httpHeaders: [1]}, periodSeconds: -010}")))
	f.Add([]byte(`{"kind":"Template","parameters":[{"name":"P","value":"1"}],"objects":[{"kind":"Pod","spec":{"containers":[{"startupProbe":{"grpc":{"port":"${{P}}"}}}]}}]}`))
	f.Add([]byte("\xff\xfea\x00:\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		probes, err := targets.Parse("app.yaml", data)
		if err != nil && !strings.HasPrefix(err.Error(), "app.yaml:") {
			t.Errorf("%v does not name the file", err)
		}
		for _, probe := range probes {
			if err := probe.Settings.Validate(probe.Role); err != nil || probe.Source.Line < 1 {
				t.Errorf("%+v: %v", probe, err)
			}
			if r := probe.Request; len(probe.Problems) == 0 && r.Port == 0 && r.PortName == "" && len(r.Command) == 0 {
				t.Errorf("%+v has no problem, and nowhere to go", probe)
			}
		}
	})
}
