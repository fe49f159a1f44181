package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/report"
)

const (
	configuredManifest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  template:
    spec:
      containers:
        - name: api
          livenessProbe: {httpGet: {path: /healthz, port: 8080}}
`
	configuredSecret = "s3cret-t0ken"
)

// inConfiguredRepository moves to a folder whose ci/probebench.yaml has these settings.
func inConfiguredRepository(t *testing.T, settings string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("ORDERS_TOKEN", configuredSecret)
	if err := os.Mkdir("ci", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"probebench.yaml": settings, "deploy.yaml": configuredManifest, "order.json": "{}", "server": ""} {
		if err := os.WriteFile(filepath.Join("ci", name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func withConfig(line string) []string {
	return slices.Insert(strings.Fields(line), 1, "--config", "ci/probebench.yaml")
}

func executeWithConfig(t *testing.T, line string) (status exitStatus, stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	status = execute(t.Context(), append([]string{"probebench"}, withConfig(line)...), console{out: &out, err: &errs})
	return status, out.String(), errs.String()
}

// effectiveLine is what a command is given in the end, with its flags in alphabetical order.
func effectiveLine(t *testing.T, line string) (given []string, notes string) {
	t.Helper()
	var errs bytes.Buffer
	c := console{err: &errs}
	cmd, args, err := newRootCommand("probebench", c).Find(withConfig(line))
	if err = errors.Join(err, cmd.ParseFlags(args)); err != nil {
		t.Fatal(err)
	}
	use, err := useConfig(cmd, cmd.Flags().Args(), c)
	if err != nil {
		t.Fatal(err)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && f.Name != configFlag {
			given = append(given, fmt.Sprintf("--%s=%s", f.Name, filepath.ToSlash(f.Value.String())))
		}
	})
	slices.Sort(given)
	if given = append(given, use.line.targets...); use.line.dashed || len(use.line.command) > 0 {
		given = append(append(given, "--"), use.line.command...)
	}
	return given, errs.String()
}

func readVersion1Config(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/config/version1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryLaterReleaseMustOpenAVersion1Config(t *testing.T) {
	inConfiguredRepository(t, readVersion1Config(t))
	got, _ := effectiveLine(t, "run")
	want := []string{
		"--address=127.0.0.1", "--concurrency=20", "--container=api", "--detect-within=45s", "--duration=1m0s",
		"--failure-threshold=4", "--filename=[ci/deploy.yaml]", "--headroom=2", "--idle=2s",
		"--ignore=[default-timeout=The check does no I/O.]", "--initial-delay-seconds=3", "--kubelet-version=1.30",
		"--load-body=@ci/order.json", "--load-header=[Authorization: Bearer " + configuredSecret + ",Content-Type: application/json]",
		"--load-method=POST", "--load-new-connections=true", "--load-protocol=http1", "--load-timeout=10s",
		"--load=[3=/orders,/search?q=tea]", "--max-miss-rate=0.5%", "--namespace=shop", "--output=markdown",
		"--period-seconds=5", "--pod-ip=orders.test", "--port-map=[8080=18080]", "--probe-header=[X-Probe: yes]", "--rate=50",
		"--recovery=3s", "--role=liveness", "--sample-rate=2.5", "--save=[ci/run.json,ci/run.html]", "--starts=2",
		"--success-threshold=1", "--timeout-seconds=2", "--wait-ready=1m30s", "--warmup=0s",
		"deploy/orders", "--", filepath.FromSlash("ci/server"), "--port", "18080",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the file no longer means the same (-want +got):\n%s", diff)
	}
	if status, _, stderr := executeWithConfig(t, "run --dry-run"); status != exitPass {
		t.Errorf("run refuses the file: %s", stderr)
	}
}

func TestCommandLineOverConfig(t *testing.T) {
	for _, test := range []struct{ name, file, line, want, leftOut string }{
		{"a flag wins", "rate: 5\nidle: 1s", "run --rate 7", "--idle=1s --rate=7", ""},
		{"a list is replaced", "load: [/a, /b]", "run --load /c", "--load=[/c]", ""},
		{"an empty flag unsets", "baseline: main.json", "run --baseline=", "--baseline=", ""},
		{"saved files add up", "save: a.json", "run --save b.md", "--save=[b.md,ci/a.json]", ""},
		{"waivers add up", "ignore: {stalls: a, overload: b}", "run --ignore overload=c", "--ignore=[overload=c,stalls=a]", ""},
		{"a header is replaced by name", "load-header: {A: '${UNSET_}', B: 2}", "run --load-header a:3", "--load-header=[a:3,B: 2]", ""},
		{"false is as good as absent", "find-limit: false\nstages: 1s:5", "run", "--stages=1s:5", ""},

		{"clients over stages", "stages: 1s:5", "run --concurrency 4", "--concurrency=4", "stages"},
		{"clients over a rate", "rate: 5", "run --concurrency 4", "--concurrency=4", "rate"},
		{"a rate over clients", "concurrency: 4", "run --rate 5", "--rate=5", "concurrency"},
		{"a cap stays under a new rate", "rate: 5\nconcurrency: 4", "run --rate 9", "--concurrency=4 --rate=9", ""},
		{"a rate stays under a new cap", "rate: 5\nconcurrency: 4", "run --concurrency 9", "--concurrency=9 --rate=5", ""},
		{"a rate over stages", "stages: 1s:5", "run --rate 9", "--rate=9", "stages"},
		{"a search over stages", "stages: 1s:5", "run --find-limit", "--find-limit=true", "stages"},
		{"stages over a length", "duration: 5s", "run --stages 1s:5", "--stages=1s:5", "duration"},

		{"a URL over files", "filename: deploy.yaml", "run tcp://localhost:1", "tcp://localhost:1", "filename"},
		{"a URL over an address", "address: a\ntargets: deploy/a", "run tcp://localhost:1", "tcp://localhost:1", "address"},
		{"a workload picks from files", "filename: deploy.yaml\ntargets: deploy/a", "run deploy/b", "--filename=[ci/deploy.yaml] deploy/b", ""},
		{"files keep the pick", "filename: deploy.yaml\ntargets: deploy/a", "run -f -", "--filename=[-] deploy/a", ""},
		{"files over a URL", "targets: tcp://localhost:1", "run -f x.yaml", "--filename=[x.yaml]", "targets"},
		{"a selector over files", "filename: deploy.yaml", "run -l app=a", "--selector=app=a", "filename"},
		{"a command wins", "targets: deploy/a\ncommand: [a, b]", "run -- c --rate", "deploy/a -- c --rate", ""},
		{"bare dashes start nothing", "targets: deploy/a\ncommand: [a, b]", "run --", "deploy/a --", ""},

		{"files over a copy of a pod", "clone: true", "run -f x.yaml", "--filename=[x.yaml]", "clone"},
		{"an image waits for a Job", "image: a", "run", "", ""},
		{"an image goes with a Job", "image: a", "run --in-cluster", "--image=a --in-cluster=true", ""},
		{"an image goes with load pods", "image: a\nload-pods: 2", "run", "--image=a --load-pods=2", ""},
		{"a Job is switched off", "image: a\nin-cluster: true", "run --in-cluster=false", "--in-cluster=false", ""},

		{"job takes its own keys", "image: a\nsave: a.json\nlocal-exec: true\ncommand: a\nkubeconfig: k", "job", "--image=a --kubeconfig=ci/k", ""},
		{"lint takes its own keys", "targets: deploy/a\ncommand: a\nload: /${UNSET_}\nignore: stalls", "lint", "--ignore=[stalls] deploy/a", ""},
		{"report keeps its argument", "targets: deploy/a\nfilename: a\nheadroom: 2", "report run.json", "--headroom=2 run.json", ""},
		{"lint leaves the run's files", "save: run.json", "lint", "", "save"},
	} {
		t.Run(test.name, func(t *testing.T) {
			inConfiguredRepository(t, "version: 1\n"+test.file)
			given, notes := effectiveLine(t, test.line)
			if got := strings.Join(given, " "); got != test.want {
				t.Errorf("the command saw %q, want %q", got, test.want)
			}
			if (notes == "") != (test.leftOut == "") || notes != "" && !strings.Contains(notes, ":2: "+test.leftOut+" is left out") {
				t.Errorf("the notes are %q, want one on %q", notes, test.leftOut)
			}
		})
	}
}

func TestConfigErrorsNameTheLineAndNoSecret(t *testing.T) {
	for _, test := range []struct{ file, line, want string }{
		{"concurency: 4", "", `:3: unknown key "concurency"; the nearest is "concurrency"`},
		{"job-secret: a", "", `:3: unknown key "job-secret"`},
		{"config: other.yaml", "", `:3: unknown key "config"`},
		{"timeoutSeconds: 4", "", `the nearest is "timeout-seconds"`},
		{"duration: 30", "", ":3: duration: want a time with its unit"},
		{"rate: ${ORDERS_TOKEN}", "", ":3: rate: want a number"},
		{"max-miss-rate: ${ORDERS_TOKEN}", "", ":3: max-miss-rate: want a percentage under 100"},
		{"targets: --allow-disruption", "", ":3: targets: a target is a URL or TYPE/NAME"},
		{"targets: http://localhost/?token=${ORDERS_TOKEN}", "", ":3: targets: every report shows a probe's query"},
		{"role: ${ORDERS_TOKEN}", "", "not \"${ORDERS_TOKEN}\"\nci/probebench.yaml:3 sets role"},
		{"output: pdf", "", "ci/probebench.yaml:3 sets output"},
		{"load: /a\nrate: 0", "", "ci/probebench.yaml:4 sets rate"},
		{"load: /a\nstages: 1s:5", "-d 5s", "cannot go with --duration\nci/probebench.yaml:4 sets stages"},
	} {
		t.Run(test.file, func(t *testing.T) {
			inConfiguredRepository(t, "version: 1\nfilename: deploy.yaml\n"+test.file)
			status, stdout, stderr := executeWithConfig(t, "run --dry-run "+test.line)
			if status != exitUsage || !strings.Contains(stderr, test.want) || strings.Contains(stdout+stderr, configuredSecret) {
				t.Errorf("%v, %q; want status 2 and %q", status, stdout+stderr, test.want)
			}
		})
	}
}

func TestAWaiverInTheConfigReachesTheReport(t *testing.T) {
	inConfiguredRepository(t, "version: 1\nfilename: deploy.yaml\nignore:\n  default-timeout: Costs ${ORDERS_TOKEN}, or a=b.")
	status, stdout, stderr := executeWithConfig(t, "lint -o json")
	record, err := report.Read(strings.NewReader(stdout))
	if status != exitPass || err != nil {
		t.Fatalf("%v, %v: %s", status, err, stderr)
	}
	i := slices.IndexFunc(record.Findings, func(f report.Finding) bool { return f.ID == report.DefaultTimeout })
	if i < 0 || !record.Findings[i].Waived || record.Findings[i].WaiverReason != "Costs ${ORDERS_TOKEN}, or a=b." {
		t.Errorf("the findings are %+v", record.Findings)
	}
}

func TestAJobCarriesTheConfigAndKeepsItsSecretOutOfThePodSpec(t *testing.T) {
	inConfiguredRepository(t, `version: 1
filename: deploy.yaml
address: orders.shop
kubeconfig: absent
image: probebench:test
load: /orders
rate: 50
load-header: {Authorization: "${ORDERS_TOKEN}"}`)
	status, stdout, stderr := executeWithConfig(t, "job")
	_, job, _ := strings.Cut(stdout, "kind: Job\n")
	job, _, _ = strings.Cut(job, "\n---")
	if status != exitPass || !strings.Contains(job, "--rate=50") || strings.Contains(job, "--config") || strings.Contains(job, configuredSecret) {
		t.Errorf("%v, %s\n%s", status, stderr, stdout)
	}
}

func TestConfigSchemaAgreesWithTheReader(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(configSchemaPath)
	if err != nil {
		t.Fatal(err)
	}
	const start = "version: 1\nfilename: deploy.yaml\nload: /a\n"
	// Editors read YAML 1.2, to which these words are text.
	version1 := strings.NewReplacer(": no\n", ": false\n", ": on\n", ": true\n").Replace(readVersion1Config(t))
	for text, valid := range map[string]bool{
		version1: true, start: true, start + "idle: 1m30s": true, start + "rate: ${RATE}": true, start + "ignore: [stalls=known]": true,
		"filename: deploy.yaml": false, "version: 2\nfilename: deploy.yaml": false, start + "rat: 5": false, start + "idle: 5": false,
		start + "rate: [5]": false, start + "concurrency: 1.5": false, start + "ignore: {stals: typo}": false, start + "role:": false,
	} {
		inConfiguredRepository(t, text)
		t.Setenv("RATE", "5")
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("the schema says %v of:\n%s", err, text)
		}
		if status, _, stderr := executeWithConfig(t, "run --dry-run"); (status == exitPass) != valid {
			t.Errorf("run says %v, %q of:\n%s", status, stderr, text)
		}
	}
}
