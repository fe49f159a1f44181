package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/internal/render"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// mostTries bounds the renderings for one setting.
const mostTries = 40

// Chart edits a chart's last values, so that it renders to the advice and to nothing else that is new.
// It reads no template's logic: it tries the values whose names fit, and keeps an edit that brings the result nearer.
func Chart(ctx context.Context, chart render.Chart, record *report.Record) (Result, error) {
	data, err := os.ReadFile(chart.LastValues())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return Result{}, err
	}
	before, openErr := openSettings(chart.LastValues(), data)
	output, err := chart.Render(ctx)
	if err = cmp.Or(err, openErr); err != nil {
		return Result{}, err
	}
	again, err := chart.RenderWith(ctx, before.Text)
	if err != nil {
		return Result{}, err
	}
	goal, result, err := targetOf(render.Name(chart.Folder), output.Text, again, record)
	if err != nil {
		return Result{}, err
	}
	s := valueSearch{chart: chart, output: output, goal: goal, known: chart.KnownValues(), values: before}
	for s.missed, err = goal.missedBy(again); err == nil && len(s.missed) > 0; {
		err = s.step(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	return before.resultIn(s.values, result)
}

type valueSearch struct {
	chart  render.Chart
	output render.Output
	goal   target
	known  []render.Value

	values settingsFile
	// missed has the facts that the values do not render to yet, and fed the parents of the values that have worked.
	missed []string
	fed    []string
}

// A wish is one fact of the target, in the words that a chart may have for it.
type wish struct {
	site site
	// key is the manifest's own for it, and topic matches the paths of values that may be about it.
	key   string
	topic *regexp.Regexp
	// offers are the assignments to try for one such value.
	offers func(render.Value) []assignment
}

// step fulfils the first wish.
func (s *valueSearch) step(ctx context.Context) error {
	fact := s.missed[0]
	w := s.wishFor(fact)
	var obstacle string
	for _, a := range lo.Slice(s.candidates(w), 0, mostTries) {
		edited, editErr := s.values.with(a)
		if editErr != nil {
			obstacle = cmp.Or(obstacle, editErr.Error())
			continue
		}
		rendered, err := s.chart.RenderWith(ctx, edited.Text)
		missed, parseErr := s.goal.missedBy(rendered)
		switch others := lo.Without(missed, s.missed...); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil || parseErr != nil || slices.Contains(missed, fact):
		case len(others) > 0:
			obstacle = fmt.Sprintf("%s sets it, but would also change %s", strings.Join(a.path, "."), strings.ReplaceAll(others[0], `"`, ""))
		default:
			s.values, s.missed, s.fed = edited, missed, append(s.fed, pathText(a.path...), pathText(lo.DropRight(a.path, 1)...))
			for i, v := range s.known {
				s.known[i].Node = cmp.Or(edited.root.Get(v.Path...), v.Node)
			}
			return nil
		}
	}
	return s.refusal(w, fact, obstacle)
}

func (s *valueSearch) refusal(w wish, fact, obstacle string) error {
	line := w.site.Source.Line
	if doc, err := open("", s.output.Text); err == nil {
		// The advice may have added lines above it.
		line = lo.FindOrElse(doc.sites, w.site, func(old site) bool { return old.Kind == w.site.Kind && old.Workload == w.site.Workload }).Source.Line
	}
	at := s.output.Origin(line, "ontainers:", w.site.Role.Field(), w.key)
	what := fmt.Sprintf("set %s to %s", w.key, s.goal.facts[fact])
	if w.key == w.site.Role.Field() {
		what = "add a " + w.key
	}
	return fmt.Errorf("%s: no value of the chart was found that can %s for %s%s. Nothing was changed; make the change by hand, or apply -o patch after rendering",
		at, what, w.site.ID(), lo.Ternary(obstacle == "", "", " ("+obstacle+")"))
}

// candidates puts first the values whose names say most: the probe's role, its workload, and a value that is already there.
func (s *valueSearch) candidates(w wish) []assignment {
	type scored struct {
		assignment
		score int
	}
	var all []scored
	for _, v := range s.known {
		name := strings.ToLower(strings.Join(v.Path, "."))
		mentions := func(role targets.Role) bool { return roleWords[role].MatchString(name) }
		isSetting := settingWords[w.key] != nil && settingWords[w.key].MatchString(lo.LastOrEmpty(v.Path))
		if !w.topic.MatchString(name) && !isSetting || !mentions(w.site.Role) && slices.ContainsFunc(lo.Keys(roleWords), mentions) {
			continue
		}
		owner := strings.ToLower(strings.ReplaceAll(w.site.Workload+w.site.Container.Name, "-", ""))
		inOwner := lo.CountBy(v.Path, func(step string) bool {
			return strings.Contains(owner, strings.ToLower(strings.ReplaceAll(step, "-", "")))
		})
		score := 3*inOwner - len(v.Path) + lo.If(mentions(w.site.Role), 16).ElseIf(w.topic.MatchString(name), 8).Else(0) + lo.Ternary(v.Node.Scalar() != "" || len(v.Node.Entries()) > 0, 2, 0)
		for _, a := range w.offers(v) {
			hasFed := slices.Contains(s.fed, pathText(lo.DropRight(a.path, 1)...)) && len(a.path) > 1 || slices.Contains(s.fed, pathText(a.path...))
			all = append(all, scored{a, score + lo.Ternary(hasFed, 4, 0)})
		}
	}
	slices.SortStableFunc(all, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(pathText(b.path...), pathText(a.path...)))
	})
	return lo.UniqBy(lo.Map(all, func(s scored, _ int) assignment { return s.assignment }), func(a assignment) string { return pathText(a.path...) + toJSON(a.value, "") })
}

var (
	roleWords = map[targets.Role]*regexp.Regexp{
		targets.Liveness: regexp.MustCompile(`live(ness|probe|check|\.|$)`), targets.Readiness: regexp.MustCompile(`readiness|ready`), targets.Startup: regexp.MustCompile(`startup`),
	}
	aboutProbes  = regexp.MustCompile(`probe|health|live|readiness|ready|startup`)
	settingWords = map[string]*regexp.Regexp{
		"initialDelaySeconds": regexp.MustCompile(`(?i)delay`), "periodSeconds": regexp.MustCompile(`(?i)period|interval`), "timeoutSeconds": regexp.MustCompile(`(?i)timeout`),
		"successThreshold": regexp.MustCompile(`(?i)success`), "failureThreshold": regexp.MustCompile(`(?i)fail|retries`),
	}
)

func (s *valueSearch) wishFor(fact string) wish {
	value, _ := strconv.Atoi(s.goal.facts[fact])
	for _, at := range s.goal.doc.sites {
		switch key, isOwn := strings.CutPrefix(fact, at.fact("")); {
		case isOwn && key == requestKey:
			return wish{at, at.Role.Field(), roleWords[at.Role], probeOffers(s.goal.doc.wholeProbe(at, at.Settings, asApplied))}
		case isOwn:
			return wish{at, key, aboutProbes, settingOffers(key, value)}
		}
	}
	// What is left is about the stop.
	at := lo.FindOrElse(s.goal.doc.sites, s.goal.doc.sites[0], func(s site) bool { return s.Container.Stop != nil })
	if strings.HasSuffix(fact, pathText(graceKey)) {
		return wish{at, graceKey, regexp.MustCompile(`grace[^.]*$`), func(v render.Value) []assignment { return []assignment{{path: v.Path, value: number(value)}} }}
	}
	return wish{at, "preStop", regexp.MustCompile(`(lifecycle|lifecyclehooks|prestop[^.]*)$`), func(v render.Value) []assignment {
		return lo.Map([]int{1, 2, 4}, func(depth, _ int) assignment {
			return assignment{path: slices.Concat(v.Path, sleepPath[depth:]), value: number(value)}
		})
	}}
}

func holdsKeys(v render.Value) bool { return v.Node.Is(manifest.Map) || v.Node.Is(manifest.Null) }

// settingOffers are for a value that is the setting, one that holds a probe's settings, and one that is a probe as text.
func settingOffers(key string, value int) func(render.Value) []assignment {
	return func(v render.Value) []assignment {
		last := lo.LastOrEmpty(v.Path)
		switch {
		case settingWords[key].MatchString(last) && !v.Node.Is(manifest.Map):
			return []assignment{{path: v.Path, value: number(value)}}
		case holdsKeys(v) && (aboutProbes.MatchString(strings.ToLower(last)) || last == "spec"):
			return []assignment{{path: append(slices.Clone(v.Path), key), value: number(value)}}
		case v.Node.Is(manifest.String) && strings.Contains(v.Node.Text, ":\n"):
			stated, line := regexp.MustCompile(`(?m)^`+key+`: *\d+`), fmt.Sprintf("%s: %d", key, value)
			lines := lo.Ternary(stated.MatchString(v.Node.Text), stated.ReplaceAllString(v.Node.Text, line), strings.TrimRight(v.Node.Text, "\n")+"\n"+line+"\n")
			return []assignment{{path: v.Path, value: literal(lines)}}
		}
		return nil
	}
}

// probeOffers switch a chart's own probe on, or else give it the whole probe.
func probeOffers(probe *yaml.Node) func(render.Value) []assignment {
	on := entry{"enabled", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"}}
	return func(v render.Value) []assignment {
		switch {
		case !aboutProbes.MatchString(strings.ToLower(lo.LastOrEmpty(v.Path))):
		case v.Node.Is(manifest.Bool):
			return []assignment{{path: v.Path, value: on.value}}
		case v.Node.Get(on.key) != nil:
			return []assignment{{path: v.Path, value: mapping(on)}, {path: v.Path, value: &yaml.Node{Kind: yaml.MappingNode, Content: slices.Concat(mapping(on).Content, probe.Content)}}}
		case holdsKeys(v), v.Node.Scalar() == "":
			return []assignment{{path: v.Path, value: probe}}
		}
		return nil
	}
}
