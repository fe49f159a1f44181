//go:build e2e && linux

package audit

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const replicas, podsOnANode, workloadsInANamespace = 5, 25, 20

// server is a stand-in API server. Each tenth workload is killed by its liveness probe.
type server struct {
	*httptest.Server
	pods int

	mu sync.Mutex
	// requests counts by method and path, and unpaged the lists that asked for everything at once.
	requests map[string]int
	unpaged  int
}

func serve(tb testing.TB, pods int) *server {
	tb.Helper()
	s := &server{pods: pods, requests: map[string]int{}}
	mux := http.NewServeMux()
	mux.Handle("GET /api/v1/pods", s.list(pods, pod))
	mux.Handle("GET /apis/apps/v1/deployments", s.list(pods/replicas, deployment))
	mux.Handle("GET /api/v1/services", s.list(pods/replicas, service))
	mux.Handle("GET /apis/apps/v1/", s.list(0, nil))
	mux.HandleFunc("GET /api/v1/events", func(w http.ResponseWriter, r *http.Request) {
		s.list(pods/10, func(i int) string {
			return event(i/replicas*10*replicas+i%replicas, strings.TrimPrefix(r.FormValue("fieldSelector"), "reason="))
		})(w, r)
	})
	mux.HandleFunc("GET /api/v1/nodes/{node}/proxy/metrics/probes", s.metrics)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests[r.Method+" "+r.URL.Path]++
		s.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	tb.Cleanup(s.Close)
	return s
}

func (s *server) list(count int, item func(int) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("continue"))
		limit, err := strconv.Atoi(r.FormValue("limit"))
		if err != nil {
			s.mu.Lock()
			s.unpaged, limit = s.unpaged+1, count
			s.mu.Unlock()
		}
		var items []string
		for i := from; i < min(from+limit, count); i++ {
			items = append(items, item(i))
		}
		next := ""
		if from+limit < count {
			next = strconv.Itoa(from + limit)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"metadata":{"continue":%q},"items":[%s]}`, next, strings.Join(items, ","))
	}
}

func ago(seconds int) string {
	return time.Now().Add(-time.Duration(seconds) * time.Second).UTC().Format(`"` + time.RFC3339 + `"`)
}

func namespaceOf(workload int) string { return fmt.Sprint("team-", workload/workloadsInANamespace) }

// These bring a pod to about 10 kB, as on a real cluster.
var (
	managedFields = `"managedFields":[{"manager":"kubelet","fieldsType":"FieldsV1","fieldsV1":{"f:status":{` + strings.Repeat(`"f:lastTransitionTime":{},`, 200) + `".":{}}}}]`
	podSpec       = `"containers":[{"name":"web","image":"registry.invalid/web:1","ports":[{"containerPort":8080}],"env":[` +
		strings.Repeat(`{"name":"SOME_SETTING","value":"a value of the usual length, more or less"},`, 40) + `{"name":"A"}],` +
		`"resources":{"requests":{"cpu":"100m","memory":"128Mi"},"limits":{"memory":"256Mi"}},` +
		`"livenessProbe":{"httpGet":{"path":"/live","port":8080}},"readinessProbe":{"httpGet":{"path":"/ready","port":8080}}}]`
)

func deployment(i int) string {
	return fmt.Sprintf(`{"metadata":{"name":"app-%d","namespace":%q,%s},"spec":{"template":{"metadata":{"labels":{"app":"app-%[1]d"}},"spec":{%[4]s}}}}`, i, namespaceOf(i), managedFields, podSpec)
}

func service(i int) string {
	return fmt.Sprintf(`{"metadata":{"name":"app-%d","namespace":%q},"spec":{"selector":{"app":"app-%[1]d"},"ports":[{"port":8080}]}}`, i, namespaceOf(i))
}

func pod(i int) string {
	workload, history := i/replicas, `"state":{"running":{"startedAt":`+ago(9000)+`}}`
	if workload%10 == 0 {
		history = fmt.Sprintf(`"restartCount":4,"state":{"running":{"startedAt":%s}},"lastState":{"terminated":{"exitCode":137,"startedAt":%s,"finishedAt":%[1]s}}`, ago(100), ago(900))
	}
	return fmt.Sprintf(`{"metadata":{"name":"pod-%d","uid":"uid-%[1]d","namespace":%q,"labels":{"app":"app-%[3]d","pod-template-hash":"h"},`+
		`"ownerReferences":[{"kind":"ReplicaSet","name":"app-%[3]d-h","controller":true}],%s},"spec":{"nodeName":"node-%d",%s},`+
		`"status":{"phase":"Running","startTime":%s,"conditions":[{"type":"ContainersReady","status":"True","lastTransitionTime":%[7]s}],`+
		`"containerStatuses":[{"name":"web","ready":true,"started":true,%s}]}}`, i, namespaceOf(workload), workload, managedFields, i/podsOnANode, podSpec, ago(9000), history)
}

func event(pod int, reason string) string {
	message := map[string]string{"Killing": "Container web failed liveness probe, will be restarted", "Unhealthy": "Liveness probe failed: dial tcp 192.0.2.1:8080: i/o timeout"}[reason]
	return fmt.Sprintf(`{"involvedObject":{"uid":"uid-%d","fieldPath":"spec.containers{web}"},"reason":%q,"message":%q,"count":4,"firstTimestamp":%s,"lastTimestamp":%s}`,
		pod, reason, message, ago(3000), ago(101))
}

func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	node, _ := strconv.Atoi(strings.TrimPrefix(r.PathValue("node"), "node-"))
	var totals, buckets strings.Builder
	for i := node * podsOnANode; i < min((node+1)*podsOnANode, s.pods); i++ {
		for _, role := range []string{"Liveness", "Readiness"} {
			labels := fmt.Sprintf(`container="web",namespace=%q,pod="pod-%d",probe_type=%q`, namespaceOf(i/replicas), i, role)
			fmt.Fprintf(&totals, "prober_probe_total{%s,pod_uid=\"uid-%d\",result=\"successful\"} 900\n", labels, i)
			for n, bound := range strings.Fields("0.005 0.01 0.025 0.05 0.1 0.25 0.5 1 2.5 5 10 +Inf") {
				fmt.Fprintf(&buckets, "prober_probe_duration_seconds_bucket{%s,le=%q} %d\n", labels, bound, min(500+100*n, 900))
			}
			fmt.Fprintf(&buckets, "prober_probe_duration_seconds_sum{%s} 9\nprober_probe_duration_seconds_count{%[1]s} 900\n", labels)
		}
	}
	_, _ = io.WriteString(w, "# TYPE prober_probe_duration_seconds histogram\n"+buckets.String()+"# TYPE prober_probe_total counter\n"+totals.String())
}
