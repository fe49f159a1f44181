package cluster

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// The kubelet's series on probes.
const (
	totalSeries  = "prober_probe_total"
	bucketSeries = "prober_probe_duration_seconds_bucket"
)

const (
	nodesAtOnce = 16
	// nodeTimeout keeps a node that is down from holding up the rest.
	nodeTimeout = 10 * time.Second
)

// probeKey names a probe by its pod's UID, or for the histogram, which lacks that, by "namespace/name".
type probeKey struct {
	pod, container string
	role           targets.Role
}

// histogram has the cumulative count of each upper bound, in seconds.
type histogram map[float64]int

// counts are the kubelets' probe counters.
type counts struct {
	totals     map[probeKey]report.Counters
	histograms map[probeKey]histogram
	// at is when each node's were taken.
	at map[string]time.Time
}

func newCounts() *counts {
	return &counts{map[probeKey]report.Counters{}, map[probeKey]histogram{}, map[string]time.Time{}}
}

func (c *counts) add(series string, sample *model.Sample) {
	label := func(name model.LabelName) string { return string(sample.Metric[name]) }
	key := probeKey{label("pod_uid"), label("container"), targets.Role(strings.ToLower(label("probe_type")))}
	switch bound, err := strconv.ParseFloat(label(model.BucketLabel), 64); {
	case series == totalSeries:
		totals := c.totals[key]
		*lo.Ternary(label("result") == "successful", &totals.Passed, &totals.Failed) += int(sample.Value)
		c.totals[key] = totals
	case series == bucketSeries && err == nil:
		key.pod = label("namespace") + "/" + label("pod")
		if c.histograms[key] == nil {
			c.histograms[key] = histogram{}
		}
		c.histograms[key][bound] = int(sample.Value)
	}
}

// of is nil for a probe that has no result.
func (c *counts) of(pod *corev1.Pod, probe targets.Probe) *report.Counters {
	counters, counted := c.totals[probeKey{kubeletUID(pod), probe.Container.Name, probe.Role}]
	if !counted {
		return nil
	}
	counters.Buckets = c.histograms[probeKey{pod.Namespace + "/" + pod.Name, probe.Container.Name, probe.Role}].buckets()
	return &counters
}

// buckets is empty for a histogram with only the bound +Inf, as kubelets 1.37.0 to 1.37.2 have.
func (h histogram) buckets() (buckets []report.Bucket) {
	above, below := 0.0, 0
	for _, bound := range slices.Sorted(maps.Keys(h)) {
		if count := h[bound] - below; count > 0 && len(h) > 1 {
			buckets = append(buckets, report.Bucket{Above: report.Millis(above * 1000), UpTo: report.Millis(lo.Ternary(math.IsInf(bound, 1), 0, bound*1000)), Count: count})
		}
		above, below = bound, h[bound]
	}
	return buckets
}

// readNodes reads each node of the pods once. Its error says which could not be read.
func readNodes(ctx context.Context, client *kube.Client, pods []*corev1.Pod, into *counts) error {
	nodes := lo.Compact(lo.Uniq(lo.Map(pods, func(pod *corev1.Pod, _ int) string { return pod.Spec.NodeName })))
	var (
		mu      sync.Mutex
		reading errgroup.Group
	)
	reading.SetLimit(nodesAtOnce)
	for _, node := range nodes {
		reading.Go(func() error {
			asked := time.Now().UTC()
			samples, err := readNode(ctx, client, node)
			if err != nil {
				return lo.Ternary(kube.IsDenied(err), err, fmt.Errorf("node %s: %w", node, err))
			}
			mu.Lock()
			defer mu.Unlock()
			into.at[node] = asked.Truncate(time.Second)
			for _, sample := range samples {
				into.add(string(sample.Metric[model.MetricNameLabel]), sample)
			}
			return nil
		})
	}
	err := reading.Wait()
	if err != nil && len(into.at) > 0 {
		return fmt.Errorf("on %d of %s (%w)", len(nodes)-len(into.at), words.Count(len(nodes), "node"), err)
	}
	return err
}

func readNode(ctx context.Context, client *kube.Client, node string) (model.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	text, err := client.ProbeMetrics(ctx, node)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
}
