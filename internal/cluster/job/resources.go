package job

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/words"
)

// ParseResources reads "requests.cpu=200m,limits.memory=512Mi". A bare name sets both the request and the limit.
func ParseResources(text string) (corev1.ResourceRequirements, error) {
	given := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, pair := range lo.Compact(strings.Split(text, ",")) {
		key, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		name, isRequest := strings.CutPrefix(key, "requests.")
		name, isLimit := strings.CutPrefix(name, "limits.")
		quantity, err := resource.ParseQuantity(value)
		if err != nil || quantity.Sign() <= 0 || isRequest && isLimit || !slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name) {
			return given, fmt.Errorf("%q is not a resource and an amount above 0, as in requests.cpu=200m,limits.memory=512Mi", pair)
		}
		if least := quantityOf(corev1.ResourceMemory, wanted[corev1.ResourceMemory].least); name == "memory" && !isRequest && quantity.Cmp(least) < 0 {
			return given, fmt.Errorf("%q limits memory to less than the %s that probebench needs", pair, &least)
		}
		if !isLimit {
			given.Requests[corev1.ResourceName(name)] = quantity
		}
		if !isRequest {
			given.Limits[corev1.ResourceName(name)] = quantity
		}
	}
	return given, nil
}

// Policy is what a namespace allows its pods.
type Policy struct {
	Ranges []corev1.LimitRange
	Quotas []corev1.ResourceQuota
}

// ReadPolicy takes what cannot be read for no limit. Admission then has the last word.
func ReadPolicy(ctx context.Context, client *kube.Client) (p Policy) {
	p.Ranges, _ = kube.List[corev1.LimitRange](ctx, client, kube.LimitRanges, kube.Selector{})
	p.Quotas, _ = kube.List[corev1.ResourceQuota](ctx, client, kube.ResourceQuotas, kube.Selector{})
	return p
}

// amounts are in thousandths of a core or of a byte.
type amounts struct{ least, request, limit int64 }

const mebi = 1000 << 20

// wanted has no CPU limit unless the namespace insists, since throttling would spoil the timing.
var wanted = map[corev1.ResourceName]amounts{
	corev1.ResourceCPU:    {least: 10, request: 200, limit: 2000},
	corev1.ResourceMemory: {least: 48 * mebi, request: 128 * mebi, limit: 1024 * mebi},
}

// bounds are what a policy leaves each pod of one resource.
type bounds struct {
	least, mostRequest, mostLimit int64
	ratio                         float64
	needsLimit                    bool
}

// Fit gives the resources of each of some pods: those that were given, and for
// the rest the nearest to probebench's own that the policy admits. It also says where none would be admitted.
func (p Policy) Fit(given corev1.ResourceRequirements, pods int) (fitted corev1.ResourceRequirements, refusals []string) {
	fitted = corev1.ResourceRequirements{Requests: lo.Assign(given.Requests), Limits: lo.Assign(given.Limits)}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		b := p.rangeBounds(name)
		refusals = append(refusals, p.narrowToQuotas(&b, name, pods)...)
		request, limit := b.fit(wanted[name], new(given.Requests[name]).MilliValue(), new(given.Limits[name]).MilliValue())
		fitted.Requests[name] = quantityOf(name, request)
		if _, set := given.Limits[name]; set || b.needsLimit || name == corev1.ResourceMemory {
			fitted.Limits[name] = quantityOf(name, limit)
		}
	}
	return fitted, refusals
}

// fit keeps a request or a limit that is not 0. For a ratio it lowers the limit, since a higher request may fit no node.
func (b bounds) fit(want amounts, request, limit int64) (int64, int64) {
	fixedLimit := limit != 0
	if !fixedLimit {
		limit = max(min(want.limit, b.mostLimit), b.least, request)
	}
	if request == 0 {
		forRatio := lo.Ternary(fixedLimit, int64(math.Ceil(float64(limit)/b.ratio)), 0)
		request = max(min(max(want.request, forRatio), limit, b.mostRequest), b.least)
	}
	if !fixedLimit && float64(limit) > float64(request)*b.ratio {
		limit = int64(float64(request) * b.ratio)
	}
	return request, limit
}

func quantityOf(name corev1.ResourceName, thousandths int64) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(thousandths, resource.DecimalSI)
	}
	return *resource.NewQuantity((thousandths+999)/1000, resource.BinarySI)
}

func (p Policy) rangeBounds(name corev1.ResourceName) bounds {
	b := bounds{least: wanted[name].least, mostRequest: math.MaxInt64, mostLimit: math.MaxInt64, ratio: math.Inf(1)}
	for _, item := range lo.FlatMap(p.Ranges, func(r corev1.LimitRange, _ int) []corev1.LimitRangeItem { return r.Spec.Limits }) {
		least, most, ratio, byDefault := item.Min[name], item.Max[name], item.MaxLimitRequestRatio[name], item.Default[name]
		b.least, b.needsLimit = max(b.least, least.MilliValue()), b.needsLimit || !most.IsZero() || !ratio.IsZero() || !byDefault.IsZero()
		if !most.IsZero() {
			b.mostLimit, b.least = min(b.mostLimit, most.MilliValue()), min(b.least, most.MilliValue())
		}
		if !ratio.IsZero() {
			b.ratio = min(b.ratio, ratio.AsApproximateFloat64())
		}
	}
	return b
}

// narrowToQuotas leaves half of a quota's room to others where that is enough, so that a rollout or a clone still fits.
func (p Policy) narrowToQuotas(b *bounds, name corev1.ResourceName, pods int) (refusals []string) {
	for _, quota := range lo.Filter(p.Quotas, coversOurPods) {
		for _, key := range []corev1.ResourceName{name, "requests." + name, "limits." + name} {
			left, limited := quota.Spec.Hard[key]
			if !limited {
				continue
			}
			left = left.DeepCopy()
			left.Sub(quota.Status.Used[key])
			each := left.MilliValue() / int64(pods)
			if each < b.least {
				refusals = append(refusals, fmt.Sprintf("quota %s has %s of %s left, and the run needs %s of %s",
					quota.Name, &left, key, words.Count(pods, "pod"), new(quantityOf(name, b.least))))
			}
			if each = max(each/2, min(each, 2*wanted[name].request), b.least); key == "limits."+name {
				b.mostLimit, b.needsLimit = min(b.mostLimit, each), true
			} else {
				b.mostRequest = min(b.mostRequest, each)
			}
		}
	}
	return refusals
}

func coversOurPods(quota corev1.ResourceQuota, _ int) bool {
	ours := []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeNotBestEffort}
	return quota.Spec.ScopeSelector == nil && lo.Every(ours, quota.Spec.Scopes)
}
