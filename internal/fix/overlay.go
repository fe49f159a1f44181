package fix

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/render"
	"github.com/probebench/probebench/report"
)

// Overlay adds the advice to a kustomization as patches, and checks that it then renders to the advice.
func Overlay(ctx context.Context, overlay render.Overlay, record *report.Record) (Result, error) {
	if _, err := overlay.Render(ctx); err != nil {
		return Result{}, err
	}
	data, readErr := os.ReadFile(overlay.Kustomization())
	before, err := openSettings(overlay.Kustomization(), data)
	if err = cmp.Or(readErr, err); err != nil {
		return Result{}, err
	}
	rendered, err := overlay.RenderWith(ctx, before.Text)
	if err != nil {
		return Result{}, err
	}
	name := render.Name(string(overlay))
	goal, result, err := targetOf(name, rendered, rendered, record)
	if err != nil {
		return Result{}, err
	}
	doc, groups, err := planPatches(name, rendered, record)
	if err != nil {
		return Result{}, err
	}
	groups = lo.Filter(groups, func(group []adjustment, _ int) bool {
		return !lo.EveryBy(group, func(a adjustment) bool { return a.done })
	})
	var missed []string
	// A namespace is named only where that is needed, since it must be the one from before the overlay.
	for _, withNamespace := range []bool{false, true} {
		after, err := doc.patched(before, groups, withNamespace)
		if err == nil {
			rendered, err = overlay.RenderWith(ctx, after.Text)
		}
		if err != nil {
			return Result{}, err
		}
		if missed, err = goal.missedBy(rendered); err == nil && len(missed) == 0 {
			return before.resultIn(after, result)
		}
	}
	return Result{}, fmt.Errorf("%s: with a patch added, the overlay does not render to the advice (%s differs). "+
		"Another workload may have the same name, or a later step may set it. Nothing was changed; -o patch prints the advice as a patch to adapt", before.Name, strings.ReplaceAll(lo.FirstOrEmpty(missed), `"`, ""))
}

// patched adds an entry for each workload. Patches come before the overlay's own renaming, so each targets the name without that.
func (d *document) patched(file settingsFile, groups [][]adjustment, withNamespace bool) (_ settingsFile, err error) {
	for _, group := range groups {
		first := d.sites[group[0].site]
		name := strings.TrimSuffix(strings.TrimPrefix(first.Workload, file.root.Get("namePrefix").Scalar()), file.root.Get("nameSuffix").Scalar())
		var patch *yaml.Node
		if patch, err = d.patchOf(group, name, ""); err != nil {
			return file, err
		}
		// A merge patch moves the containers that it names to the front.
		if slices.ContainsFunc(group, func(a adjustment) bool { s := d.sites[a.site]; return s.pod.Spec.Get(s.list).Items[0] != s.container }) {
			patch = d.jsonPatch(group)
		}
		body, _ := encode(patch, 2, false) // These nodes always encode.
		target := []entry{{"kind", text(first.Kind)}, {"name", text(regexp.QuoteMeta(name))}}
		if withNamespace && first.Namespace != "" {
			target = append(target, entry{"namespace", text(first.Namespace)})
		}
		if file, err = file.withItem("patches", mapping(entry{"target", mapping(target...)}, entry{"patch", literal(strings.TrimSuffix(body, "\n"))})); err != nil {
			break
		}
	}
	return file, err
}
