package job

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/probebench/probebench/report"
)

func TestNamesAreValidWithTheirSuffixes(t *testing.T) {
	t.Parallel()
	for _, workload := range []string{"api", "", "[::1]:8080", "API.v2-", strings.Repeat("long.", 50)} {
		pod := Spec{Name: UniqueName(workload)}.LoadName() + "-99-abcde"
		if problems := validation.IsDNS1123Label(pod); len(problems) > 0 {
			t.Errorf("%q gives %q: %v", workload, pod, problems)
		}
	}
}

func TestABundleHoldsOnlyWhatTheRunNeeds(t *testing.T) {
	t.Parallel()
	for want, spec := range map[string]Spec{
		"jobs":         {},
		"jobs jobs":    {LoadPods: 1, ServiceAccount: "own", Rules: []rbacv1.PolicyRule{{}}},
		"jobs secrets": {Files: map[string][]byte{"args": nil}},
		"jobs secrets jobs roles rolebindings serviceaccounts": {
			Files: map[string][]byte{KeyFile: nil}, LoadPods: 3, Rules: []rbacv1.PolicyRule{{}},
		},
	} {
		var got []string
		bundle := lo.Must(Prober(spec))
		for _, object := range bundle {
			got = append(got, object.Resource.Name)
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
		token := bundle[0].Object.(*batchv1.Job).Spec.Template.Spec.AutomountServiceAccountToken
		if mounted := token == nil || *token; mounted != (len(spec.Rules) > 0) {
			t.Errorf("%s: token mounted = %t", want, mounted)
		}
	}
}

func TestYAML(t *testing.T) {
	t.Parallel()
	resources, _ := Policy{}.Fit(corev1.ResourceRequirements{}, 1)
	printed, err := lo.Must(Prober(Spec{Name: "p", Image: "i", Deadline: time.Minute, Life: LongLife, Resources: resources, Args: []string{"run", "--load=/$(HOME)"}})).YAML()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"backoffLimit: 0", "activeDeadlineSeconds: 60", "ttlSecondsAfterFinished: 3600", "imagePullPolicy: IfNotPresent",
		"runAsNonRoot: true", "istio.io/dataplane-mode: none", "requests:", "--load=/$$(HOME)", `sidecar.istio.io/inject: "false"`,
	} {
		if !bytes.Contains(printed, []byte(want)) {
			t.Errorf("no %q in\n%s", want, printed)
		}
	}
	if bytes.Contains(printed, []byte("command:")) || bytes.Contains(printed, []byte("runAsUser")) {
		t.Errorf("the Job overrides the image's entrypoint or user:\n%s", printed)
	}
}

func TestARecordSurvivesALogThatBreaksOff(t *testing.T) {
	t.Parallel()
	record := &report.Record{}
	for range lineLength / 3 {
		record.Notes = append(record.Notes, rand.Text())
	}
	log := bytes.NewBufferString("idle\nmeasuring\n")
	if err := WriteRecord(log, record); err != nil {
		t.Fatal(err)
	}
	var progress strings.Builder
	reader := logReader{say: func(line string) { progress.WriteString(line + "\n") }}
	for _, length := range []int{7, 2 * lineLength, log.Len() - 1} {
		if reader.read(bytes.NewReader(log.Bytes()[:length])); reader.complete {
			t.Fatalf("complete after %d of %d bytes", length, log.Len())
		}
	}
	reader.read(log)
	got, err := reader.record()
	if err != nil || !reader.complete || !bytes.Contains(got, []byte(record.Notes[0])) || !json.Valid(got) || progress.String() != "idle\nmeasuring\n" {
		t.Errorf("%d bytes, %v, with progress %q", len(got), err, progress.String())
	}
}
