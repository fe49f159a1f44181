package targets_test

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/targets"
)

func ExampleParseURL() {
	probe, err := targets.ParseURL("grpc://localhost:9000/shop.Cart")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(probe.ID(), probe.Request.Service)
	// Output: url/localhost:9000/liveness shop.Cart
}

func ExampleLoad() {
	probes, err := targets.Load([]string{"testdata/shop.yaml"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, probe := range probes {
		fmt.Println(probe.Source, probe.ID())
	}
	// Output:
	// testdata/shop.yaml:14 deployment/api/proxy/startup
	// testdata/shop.yaml:35 deployment/api/web/liveness
	// testdata/shop.yaml:27 deployment/api/web/readiness
	// testdata/shop.yaml:53 cronjob/report/job/liveness
}

func ExampleParse() {
	probes, err := targets.Parse("pod.yaml", []byte(`
kind: Pod
spec:
  containers:
    - livenessProbe:
        tcpSocket: {port: 6379}
        timeoutSecond: 5
`))
	if err != nil {
		log.Fatal(err)
	}
	for _, problem := range probes[0].Problems {
		fmt.Println(problem.Source, problem.Message)
	}
	// Output: pod.yaml:7 livenessProbe.timeoutSecond is not a known field and would be dropped; did you mean timeoutSeconds?
}

func ExampleFromPodSpec() {
	spec := &corev1.PodSpec{Containers: []corev1.Container{{
		Name:          "web",
		LivenessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 9000}}},
	}}}
	for _, probe := range targets.FromPodSpec("Deployment", "shop", "api", spec) {
		fmt.Println(probe.ID(), "notices a hang within", probe.Settings.DetectSeconds(), "s")
	}
	// Output: deployment/api/web/liveness notices a hang within 31 s
}

func ExampleSettings() {
	settings := targets.DefaultSettings()
	settings.TimeoutSeconds = 5
	fmt.Println("survives a stall of", settings.SurvivesSeconds(), "s")
	fmt.Println("notices a hang within", settings.DetectSeconds(), "s")
	fmt.Println("is sure to allow", settings.StartBudgetSeconds(), "s for the start")
	// Output:
	// survives a stall of 25 s
	// notices a hang within 35 s
	// is sure to allow 20 s for the start
}

func ExampleSettings_Validate() {
	settings := targets.DefaultSettings()
	settings.SuccessThreshold = 2
	fmt.Println(settings.Validate(targets.Readiness) == nil, settings.Validate(targets.Liveness) == nil)
	// Output: true false
}

func ExampleRequest_Fingerprint() {
	withToken := func(token string) targets.Request {
		return targets.Request{Handler: targets.HTTPGet, Port: 8080, Headers: []targets.Header{{Name: "Authorization", Value: token}}}
	}
	fmt.Println(withToken("old").Fingerprint() == withToken("new").Fingerprint())
	// Output: true
}
