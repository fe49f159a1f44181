package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/render"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/targets"
)

// sources are the flags that say where manifests come from.
type sources struct {
	files   []string
	chart   render.Chart
	overlay string
}

func (s *sources) addRenderFlags(f flagSet) {
	f.StringVar(&s.chart.Folder, "chart", "", "render the Helm chart in this `FOLDER`")
	f.StringArrayVar(&s.chart.Values, "values", nil, "`FILE` of values for the chart; fix edits the last (repeatable)")
	f.StringVar(&s.chart.Release, "release", "", "`NAME` of the chart's release (default "+render.DefaultRelease+")")
	f.StringVarP(&s.overlay, "kustomize", "k", "", "render the kustomization in this `FOLDER`")
	f.declare(isPath, "chart", "values", "kustomize")
}

func (s sources) check() error {
	switch {
	case lo.Count([]bool{len(s.files) > 0, s.chart.Folder != "", s.overlay != ""}, true) > 1:
		return errors.New("give only one of -f, --chart and -k")
	case s.chart.Folder == "" && (len(s.chart.Values) > 0 || s.chart.Release != ""):
		return errors.New("--values and --release need --chart")
	}
	return nil
}

func (s sources) renders() bool { return s.chart.Folder != "" || s.overlay != "" }

func (s sources) render(ctx context.Context) (render.Output, error) {
	if s.overlay != "" {
		return render.Overlay(s.overlay).Render(ctx)
	}
	return s.chart.Render(ctx)
}

// read returns nil if no flag names a source.
func (s sources) read(ctx context.Context, c console) (*targets.Contents, error) {
	if err := s.check(); err != nil || !s.renders() && len(s.files) == 0 {
		return nil, err
	}
	if s.renders() {
		output, err := s.render(ctx)
		if err != nil {
			return nil, err
		}
		return output.Contents(s.chart.Folder + s.overlay)
	}
	contents, err := targets.Read(s.files, c.in)
	for _, path := range s.files {
		switch hint := renderHint(path); {
		case hint == "":
		case err != nil || len(contents.Probes) == 0 && render.IsChart(path) && len(s.files) == 1:
			return nil, errors.Join(err, errors.New(hint))
		default:
			c.Warn(hint)
		}
	}
	return contents, err
}

// renderHint is empty for a path that -f reads as it is deployed.
func renderHint(path string) string {
	switch {
	case render.IsChart(path):
		return fmt.Sprintf("%s is a Helm chart, which -f leaves unrendered; use --chart %s", path, words.ForShell(path))
	case render.Overlay(path).Kustomization() != "":
		return fmt.Sprintf("%s has a kustomization, which -f does not apply; use -k %s", path, words.ForShell(path))
	}
	return ""
}

// asFlags repeats a chart or an overlay for another command.
func (s sources) asFlags() string {
	pairs := [][2]string{{"-k", s.overlay}, {"--chart", s.chart.Folder}, {"--release", s.chart.Release}}
	for _, file := range s.chart.Values {
		pairs = append(pairs, [2]string{"--values", file})
	}
	return strings.Join(lo.FilterMap(pairs, func(pair [2]string, _ int) (string, bool) {
		return pair[0] + " " + words.ForShell(pair[1]), pair[1] != ""
	}), " ")
}
