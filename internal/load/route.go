package load

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/report"
)

// A route is the requests that share one row of figures: an endpoint's own, or those of its file that differ only in their ids.
type route struct {
	report.LoadTarget
	requests []requests.Request
}

func (c Config) routesOf(e Endpoint) (routes []route) {
	if len(e.Requests) == 0 {
		r := c.requestOf(e)
		routes = []route{{report.LoadTarget{URL: e.String(), Method: lo.Ternary(e.isHTTP(), r.Method, "")}, []requests.Request{r}}}
	}
	for _, group := range requests.Routes(e.Requests) {
		// A file's token is often stale, so the shared headers replace its own.
		for i := range group.Requests {
			group.Requests[i].Headers = Overlay(c.Headers, group.Requests[i].Headers)
		}
		e.Path = group.Path
		routes = append(routes, route{report.LoadTarget{URL: e.String(), Method: group.Method}, group.Requests})
	}
	total := lo.SumBy(c.Endpoints, Endpoint.weight)
	for i := range routes {
		r := &routes[i]
		first := r.requests[0]
		r.Weight, r.Share = e.weight(), float64(e.weight()*len(r.requests))/float64(total*max(len(e.Requests), 1))
		r.Repeats = e.Scheme != "tcp" && !vary.Has(first.Path) && !vary.Has(string(first.Body)) &&
			lo.EveryBy(r.requests, func(other requests.Request) bool {
				return other.Path == first.Path && bytes.Equal(other.Body, first.Body)
			})
	}
	return routes
}

// Routes describes the mix, without figures.
func (c Config) Routes() []report.LoadTarget {
	return lo.FlatMap(c.Endpoints, func(e Endpoint, _ int) []report.LoadTarget {
		return lo.Map(c.routesOf(e), func(r route, _ int) report.LoadTarget { return r.LoadTarget })
	})
}

// eachMessage prepares an endpoint's requests in the order in which they are sent. Each route's
// are shuffled and spread evenly, so that a short run has the mix of the whole file.
func (c Config) eachMessage(e Endpoint, routes []route, use func(route int, m *message) error) error {
	random := rand.New(rand.NewPCG(uint64(c.ValueSeed), 0))
	orders := lo.Map(routes, func(r route, _ int) []int { return random.Perm(len(r.requests)) })
	for _, i := range interleave(lo.Map(orders, func(order []int, _ int) int { return len(order) })) {
		m, err := c.prepare(e, routes[i].requests[orders[i][0]])
		if orders[i] = orders[i][1:]; err == nil {
			err = use(i, m)
		}
		if err != nil {
			return fmt.Errorf("load %s: %w", routes[i].URL, err)
		}
	}
	return nil
}
