package targets

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/manifest"
)

// Contents is what some manifests hold.
type Contents struct {
	Probes []Probe
	// Containers has an entry for each container, probed or not, with no role and no request.
	Containers []Probe
	Unguarded  []Unguarded
	Unread     []Unread
}

// Unread is a place that may set probes, and was not read.
type Unread struct {
	Source Source
	// Reason names the place and the cause, and Remedy says how it can be read.
	Reason, Remedy string
	// Broken says that the file is not valid, and was named or may hold a probe. HoldsNoProbe is for any other invalid file.
	Broken, HoldsNoProbe bool
}

// Broken names every broken file, or is nil.
func (c *Contents) Broken() error {
	return errors.Join(lo.FilterMap(c.Unread, func(u Unread, _ int) (error, bool) { return errors.New(u.Reason), u.Broken })...)
}

// invalid also names the files that hold no probe.
func (c *Contents) invalid() error {
	return errors.Join(lo.FilterMap(c.Unread, func(u Unread, _ int) (error, bool) { return errors.New(u.Reason), u.Broken || u.HoldsNoProbe })...)
}

func mentionsProbes(file *manifest.File) bool {
	return bytes.Contains(bytes.ToLower(file.Text), []byte("probe"))
}

func (l *loader) noteTemplate(file *manifest.File) {
	if mentionsProbes(file) {
		l.noteUnread(Source{file.Name, 1}, "The file is a template.", "Render it, and pipe the result to -f -.")
	}
}

// noteUnread notes a chart once, whichever of its files set probes.
func (l *loader) noteUnread(at Source, reason, remedy string) {
	unread := Unread{Source: at, Reason: reason, Remedy: remedy}
	if l.chart != "" {
		unread = Unread{Source: Source{filepath.Join(l.chart, "Chart.yaml"), 1}, Reason: "This is a Helm chart, whose probes exist only once it is rendered.", Remedy: "Give its folder to --chart, with your --values."}
	}
	if !slices.Contains(lo.Subset(l.Unread, -1, 1), unread) {
		l.Unread = append(l.Unread, unread)
	}
}

var (
	probeKey    = regexp.MustCompile(`(?i)^(custom)?(liveness|readiness|startup)([_-]?probe)?$`)
	probeInText = regexp.MustCompile(`(?m)^[ \t"-]*(liveness|readiness|startup)Probe"?:|/\d+/(liveness|readiness|startup)Probe\b`)
)

// noteUnreadProbes looks for what is written like a probe, on other lines than those that were read as one.
func (l *loader) noteUnreadProbes(file string, root *manifest.Node, read map[int]struct{}) {
	kind := root.Get("kind").Scalar()
	// A JSON patch is a list.
	if slices.Contains(manifest.Kustomizations, filepath.Base(file)) || lo.FirstOrEmpty(root.Elements()).Get("op") != nil {
		kind = "Kustomization"
	}
	if kind == "CustomResourceDefinition" || strings.HasSuffix(kind, "Policy") || kind == "ConstraintTemplate" {
		return // These describe probes, and set none.
	}
	var search func(*manifest.Node) int
	search = func(node *manifest.Node) (line int) {
		if node.Is(manifest.String) && kind != "" && probeInText.MatchString(node.Text) {
			return node.Line
		}
		for _, field := range node.Entries() {
			if probeKey.MatchString(field.Key.Text) && setsProbe(field.Value) && !lo.HasKey(read, field.Key.Line) {
				return field.Key.Line
			}
			if line = search(field.Value); line > 0 {
				return line
			}
		}
		for _, item := range node.Elements() {
			if line = search(item); line > 0 {
				break
			}
		}
		return line
	}
	switch at := (Source{file, search(root)}); {
	case at.Line == 0:
	case kind == "Kustomization":
		l.noteUnread(at, "This patch changes a probe.", "Give the folder of its kustomization to -k.")
	case slices.Contains([]string{"", "HelmRelease", "HelmChart", "Application", "ApplicationSet"}, kind):
		l.noteUnread(at, "These are values that set probes, which only their chart or template turns into a pod.", "Save them as a file, and give --chart DIR --values FILE.")
	default:
		l.noteUnread(at, fmt.Sprintf("This %.40s sets a probe that is not a whole one in a list of containers.", kind), "Lint the live workload that is made from it, by its TYPE/NAME.")
	}
}

// setsProbe is false for a probe that is switched off, and for a schema of one.
func setsProbe(node *manifest.Node) bool {
	return len(node.Entries()) > 0 && node.Get("enabled").Scalar() != "false" &&
		lo.CoalesceOrEmpty(node.Get("properties"), node.Get("$ref"), node.Get("description")) == nil && node.Get("type").Scalar() != "object"
}

// setAsideIncomplete keeps a folder's patches and placeholders from being taken for invalid probes.
func (l *loader) setAsideIncomplete() {
	l.Probes = slices.DeleteFunc(l.Probes, func(p Probe) bool {
		overlay, isPatch := l.patches[p.Source.File]
		switch {
		case l.named[p.Source.File]:
			return false
		case isPatch && (len(p.Problems) > 0 || p.Request.PortName != "" && p.Request.Port == 0):
			l.noteUnread(p.Source, "This patch has only a part of a probe.", "Lint what it renders to, with -k "+overlay+".")
		case slices.ContainsFunc(p.Problems, func(problem Problem) bool { return strings.HasSuffix(problem.Message, renderFirst) }):
			l.noteUnread(p.Source, "The probe has a placeholder.", "Render the file, and pipe the result to -f -.")
		default:
			return false
		}
		return true
	})
}
