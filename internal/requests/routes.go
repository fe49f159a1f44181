package requests

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/vary"
)

// Route is the requests that have one method and one path, but for its ids.
type Route struct {
	// Path is fit to be shared: it has no query, and {id} for each part that is not plainly a route's name.
	Method, Path string
	Requests     []Request
}

const (
	folded = "{id}"
	// Other is the path of the route that gathers the rarest ones.
	Other = "/{other}"

	mostRoutes, mostParts = 40, 8
	// Beyond mostNames under one parent, only the common ones are taken for names.
	mostNames = 16
)

var (
	// A name is up to three short words that can be spoken, which few tokens are.
	nameLike = regexp.MustCompile(`^(?:v\d{1,2}|[._]?[a-z]{1,15}(?:[-_.][a-z]{1,15}|[A-Z][a-z]{2,12}){0,2}|)$`)
	noVowels = regexp.MustCompile(`[^aeiouy_.-]{6}`)
	// What follows one of these may be a secret, however much it looks like a word.
	beforeSecret = regexp.MustCompile(`(?i)token|secret|key|pass|reset|session|invit|share|verif|confirm|activat|hook|unsubscribe|magic`)
)

// Routes groups requests, the commonest route first.
func Routes(all []Request) []Route {
	paths := lo.Map(all, func(r Request, _ int) []string {
		path, _, _ := strings.Cut(vary.Shape(r.Path, folded), "?")
		return strings.SplitN(path[1:], "/", mostParts)
	})
	fold(paths, 0, len(all) >= 100)
	routes := group(all, func(i int) string { return "/" + strings.Join(paths[i], "/") })
	if len(routes) <= mostRoutes {
		return routes
	}
	rare := lo.FlatMap(routes[mostRoutes:], func(r Route, _ int) []Request { return r.Requests })
	return append(routes[:mostRoutes], Route{Path: Other, Requests: rare})
}

func group(all []Request, pathOf func(int) string) (routes []Route) {
	indexes := map[[2]string]int{}
	for i, request := range all {
		key := [2]string{request.Method, pathOf(i)}
		if _, known := indexes[key]; !known {
			indexes[key], routes = len(routes), append(routes, Route{Method: key[0], Path: key[1]})
		}
		route := &routes[indexes[key]]
		route.Requests = append(route.Requests, request)
	}
	slices.SortStableFunc(routes, func(a, b Route) int { return cmp.Compare(len(b.Requests), len(a.Requests)) })
	return routes
}

// fold replaces the ids of paths that agree up to some depth. Among many requests, a name comes more than once.
func fold(paths [][]string, depth int, many bool) {
	paths = lo.Filter(paths, func(parts []string, _ int) bool { return len(parts) > depth })
	partOf := func(parts []string) string { return parts[depth] }
	counts := lo.CountValuesBy(paths, partOf)
	names := lo.PickBy(counts, func(part string, _ int) bool {
		return nameLike.MatchString(part) && len(part) <= 32 && !noVowels.MatchString(part)
	})
	least := lo.Ternary(many, 2, 1)
	if len(names) > mostNames {
		least = max(len(paths)/50, 3)
	}
	isSecret := depth > 0 && len(paths) > 0 && beforeSecret.MatchString(paths[0][depth-1])
	for _, parts := range paths {
		if part := parts[depth]; part != "" && (isSecret || names[part] < least) {
			parts[depth] = folded
		}
	}
	for _, same := range lo.GroupBy(paths, partOf) {
		fold(same, depth+1, many)
	}
}
