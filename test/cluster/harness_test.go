//go:build cluster && linux

// Package cluster_test runs probebench against a real kubelet. The script
// "run" beside it provides the cluster, the images and the binary.
package cluster_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

var binary = flag.String("probebench", "probebench", "the binary to test")

const (
	image = "localhost/probebench:latest"
	// patience bounds each wait. It is generous, since a test that passes never uses it up.
	patience = 2 * time.Minute
	// unarmed is a failure threshold that the kubelet never reaches.
	unarmed = "failureThreshold: 1000000"
)

// lab is one test's namespace, which enforces the restricted Pod Security level.
type lab struct {
	*testing.T
	client *kube.Client
}

var namespaces atomic.Int64

// newLab fails the test if probebench leaves anything in the namespace.
func newLab(t *testing.T) *lab {
	t.Helper()
	name := fmt.Sprintf("test-%d-%d", time.Now().Unix()%100000, namespaces.Add(1))
	client, err := kube.Connection{}.Connect(name)
	if err != nil {
		t.Fatal(err)
	}
	l := &lab{t, client}
	l.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	t.Cleanup(func() {
		if left := l.leftovers(); len(left) > 0 {
			t.Errorf("left in the cluster: %v", left)
		}
		l.kubectl("", "delete", "deployments,statefulsets,jobs", "--all", "--wait=false")
	})
	return l
}

func (l *lab) kubectl(stdin string, args ...string) string {
	l.Helper()
	cmd := exec.Command("kubectl", append([]string{"-n", l.client.Namespace}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		l.Fatalf("kubectl %v: %v\n%s%s", args, err, &stderr, stdin)
	}
	return string(out)
}

func (l *lab) apply(manifest string) {
	l.Helper()
	l.kubectl(manifest, "create", "--validate=false", "-f", "-")
}

// app is the test app as a Deployment. Its fields are YAML in flow style.
type app struct {
	name string
	args string
	env  string
	// container holds further keys of the container, above all its probes.
	container []string
	// replicas is 1 unless set, and grace likewise.
	replicas, grace string
}

func (a app) manifest() string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[5]s
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: %[6]s
      securityContext: {runAsNonRoot: true, runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: web
          image: localhost/app
          imagePullPolicy: Never
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, %[2]s]
          args: [%[3]s]
          %[4]s
`, cmp.Or(a.name, "api"), a.env, a.args, strings.Join(a.container, "\n          "), cmp.Or(a.replicas, "1"), cmp.Or(a.grace, "1"))
}

func probe(role, handler string, settings ...string) string {
	return role + "Probe: {" + strings.Join(append([]string{handler}, settings...), ", ") + "}"
}

func httpGet(path string) string { return fmt.Sprintf("httpGet: {path: %q, port: 8080}", path) }

func tcpSocket(port int) string { return fmt.Sprintf("tcpSocket: {port: %d}", port) }

// start returns once the app's container runs.
func (l *lab) start(a app) *corev1.Pod {
	l.Helper()
	l.apply(a.manifest())
	var pod *corev1.Pod
	l.await("the pod to run", func() bool {
		pods := l.pods("app=" + cmp.Or(a.name, "api"))
		if len(pods) > 0 {
			pod = &pods[0]
		}
		return pod != nil && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != ""
	})
	return pod
}

// deploy returns once the app listens.
func (l *lab) deploy(args string, container ...string) *corev1.Pod {
	l.Helper()
	pod := l.start(app{args: args, container: container})
	l.await("the app to listen", func() bool { return listens(net.JoinHostPort(pod.Status.PodIP, "8081")) })
	return pod
}

func listens(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

func (l *lab) pods(selector string) []corev1.Pod {
	l.Helper()
	pods, err := kube.List[corev1.Pod](l.Context(), l.client, kube.Pods, kube.Selector{Labels: selector})
	if err != nil {
		l.Fatal(err)
	}
	return pods
}

// status is the kubelet's latest word on a pod's container.
func (l *lab) status(pod *corev1.Pod) corev1.ContainerStatus {
	l.Helper()
	now, err := kube.Get[corev1.Pod](l.Context(), l.client, kube.Pods, pod.Name)
	if err != nil {
		l.Fatal(err)
	}
	return now.Status.ContainerStatuses[0]
}

func (l *lab) await(what string, done func() bool) {
	l.Helper()
	if !within(patience, done) {
		l.Fatalf("gave up waiting for %s", what)
	}
}

func within(length time.Duration, done func() bool) bool {
	for end := time.Now().Add(length); !done(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

// leftovers goes by names, so that it does not rely on probebench's labels.
func (l *lab) leftovers() []string {
	l.Helper()
	var left []string
	for _, resource := range []kube.Resource{kube.Jobs, kube.Pods, kube.Secrets, kube.Roles, kube.RoleBindings, kube.ServiceAccounts} {
		objects, err := kube.List[metav1.PartialObjectMetadata](context.WithoutCancel(l.Context()), l.client, resource, kube.Selector{})
		if err != nil {
			l.Fatal(err)
		}
		for _, object := range objects {
			if strings.HasPrefix(object.Name, "probebench") {
				left = append(left, resource.Name+"/"+object.Name)
			}
		}
	}
	return left
}

// served is what the app itself counted.
type served struct {
	Requests    int64
	Peers       map[string]int
	Token, Body string
}

func (l *lab) served(pod *corev1.Pod) (s served) {
	l.Helper()
	response, err := http.Get("http://" + net.JoinHostPort(pod.Status.PodIP, "8081"))
	if err != nil {
		l.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&s); err != nil {
		l.Fatal(err)
	}
	return s
}

// tell gives the app an order that has no answer.
func (l *lab) tell(pod *corev1.Pod, order string) {
	if response, err := http.Get("http://" + net.JoinHostPort(pod.Status.PodIP, "8081") + order); err == nil {
		response.Body.Close()
	}
}

// nodeRoom is how many of probebench's pods fit on a node of two cores, by their CPU requests.
const nodeRoom = 9

var room = semaphore.NewWeighted(nodeRoom)

// reserve waits until the node has room for the pods that some flags make.
func (l *lab) reserve(flags []string) {
	l.Helper()
	var pods int64
	if i := slices.Index(flags, "--load-pods"); i >= 0 {
		pods, _ = strconv.ParseInt(flags[i+1], 10, 64)
	}
	if slices.Contains(flags, "--in-cluster") {
		pods++
	}
	if pods == 0 {
		return
	}
	if err := room.Acquire(l.Context(), pods); err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { room.Release(pods) })
}
