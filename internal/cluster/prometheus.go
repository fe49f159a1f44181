package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/common/model"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/targets"
)

// Prometheus is a server that scrapes the kubelets' /metrics/probes.
type Prometheus struct {
	url     *url.URL
	headers []targets.Header
}

// NewPrometheus takes the URL under which the server has /api/v1. It sends nothing.
func NewPrometheus(address string, headers []targets.Header) (*Prometheus, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, errors.New("want a URL such as http://localhost:9090")
	}
	return &Prometheus{parsed.JoinPath("api/v1/query"), headers}, nil
}

// read takes the counters as the kubelet has them, and the durations of the time since.
// Two servers of a pair may both have a series, so it takes the highest and not the sum.
func (p *Prometheus) read(ctx context.Context, namespace string, since time.Duration, pods []*corev1.Pod, into *counts) error {
	matcher := lo.Ternary(namespace == "", "", fmt.Sprintf("{namespace=%q}", namespace))
	buckets := "max by (namespace, pod, container, probe_type, le) (" + bucketSeries + matcher
	earlier, scraped := newCounts(), map[string]time.Time{}
	for _, q := range []struct {
		query string
		take  func(*model.Sample)
	}{
		{"max by (pod_uid) (timestamp(" + totalSeries + matcher + "))", func(s *model.Sample) { scraped[string(s.Metric["pod_uid"])] = time.Unix(int64(s.Value), 0).UTC() }},
		{"max by (pod_uid, container, probe_type, result) (" + totalSeries + matcher + ")", func(s *model.Sample) { into.add(totalSeries, s) }},
		{buckets + ")", func(s *model.Sample) { into.add(bucketSeries, s) }},
		{buckets + " offset " + model.Duration(since).String() + ")", func(s *model.Sample) { earlier.add(bucketSeries, s) }},
	} {
		samples, err := p.query(ctx, q.query)
		if err != nil {
			return fmt.Errorf("asking Prometheus at %s: %w", p.url.Host, err)
		}
		lo.ForEach(samples, func(s *model.Sample, _ int) { q.take(s) })
	}

	for key, before := range earlier.histograms {
		// A lower count means that the kubelet or the pod began anew in between.
		if now := into.histograms[key]; now != nil && lo.EveryBy(lo.Keys(before), func(bound float64) bool { return now[bound] >= before[bound] }) {
			into.histograms[key] = lo.MapValues(now, func(count int, bound float64) int { return count - before[bound] })
		}
	}
	for _, pod := range pods {
		if at, found := scraped[kubeletUID(pod)]; found {
			into.at[pod.Spec.NodeName] = at
		}
	}
	if len(into.at) == 0 {
		return fmt.Errorf("the Prometheus at %s has no %s of these pods, and may not scrape the kubelet's /metrics/probes", p.url.Host, totalSeries)
	}
	return nil
}

func (p *Prometheus) query(ctx context.Context, query string) (model.Vector, error) {
	address, values := *p.url, p.url.Query()
	values.Set("query", query)
	address.RawQuery = values.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	for _, header := range p.headers {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	// A redirect would carry the login to another host.
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the URL can hold a secret
	}
	defer response.Body.Close()
	var answer struct {
		Status, Error string
		Data          struct{ Result model.Vector }
	}
	switch err := json.NewDecoder(response.Body).Decode(&answer); {
	case answer.Status == "error":
		return nil, fmt.Errorf("it refused the query: %.200s", answer.Error)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case err != nil || answer.Status != "success":
		return nil, errors.New("its answer is not that of Prometheus' API")
	}
	return answer.Data.Result, nil
}
