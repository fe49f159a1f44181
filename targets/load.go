package targets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/manifest"
)

// stdinName is the [Source] file of probes from standard input.
const stdinName = "<stdin>"

// UnrenderedError lists the Helm templates that [Load] met in folders and
// could not read. It comes together with the probes of all other files, so a
// caller may show it as a warning and go on.
type UnrenderedError struct{ Files []string }

func (e *UnrenderedError) Error() string {
	what := e.Files[0] + " is an unrendered Helm template and was not read"
	if others := len(e.Files) - 1; others > 0 {
		what = fmt.Sprintf("%s and %d more are unrendered Helm templates and were not read", e.Files[0], others)
	}
	return what + "; " + manifest.HowToRender
}

// Load lists the probes that [Read] finds.
//
// It is an error if no file holds an object, or if one is broken. Only an [*UnrenderedError] comes with probes.
func Load(paths []string, stdin io.Reader) ([]Probe, error) {
	l, err := load(paths, stdin)
	switch {
	case err != nil:
		return nil, err
	case l.invalid() != nil:
		return nil, l.invalid()
	case len(l.unrendered) > 0:
		return l.Probes, &UnrenderedError{l.unrendered}
	}
	return l.Probes, nil
}

// Read reads files, folders and, for the path "-", stdin. A folder is searched
// to any depth for .yaml, .yml and .json files. A file is read once, however
// many paths lead to it. It goes on past a broken file, which [Contents.Broken] then names.
func Read(paths []string, stdin io.Reader) (*Contents, error) {
	l, err := load(paths, stdin)
	if err != nil {
		return nil, err
	}
	return &l.Contents, nil
}

func load(paths []string, stdin io.Reader) (*loader, error) {
	l := &loader{seen: map[string]bool{}, patches: map[string]string{}, named: map[string]bool{}}
	for _, path := range paths {
		var err error
		if path == "-" {
			err = l.stdin(stdin)
		} else {
			err = l.path(path, false)
		}
		if err != nil {
			return nil, err
		}
	}
	// That is what a failed helm template leaves in a pipe, and it must not pass for a clean manifest.
	if len(paths) > 0 && !l.metObject && len(l.unrendered) == 0 && l.Broken() == nil {
		name := lo.Ternary(paths[0] == "-" && len(paths) == 1, stdinName, strings.Join(paths, ", "))
		return nil, cmp.Or(l.invalid(), errors.New(name+": there is no Kubernetes object to read; it is empty, or holds only comments or text"))
	}
	l.setAsideIncomplete()
	applyAutoscalers(l.Probes, l.autoscalers)
	l.findUnguarded()
	return l, nil
}

type loader struct {
	Contents
	autoscalers []autoscaler
	services    []service
	pods        []podTemplate
	unrendered  []string
	// patches has the folder of the kustomization that lists each.
	patches map[string]string
	// named has the files that were not just found in a folder.
	seen, named map[string]bool
	// chart is the folder of the outermost Helm chart that the search is in.
	chart     string
	metObject bool
}

func (l *loader) firstVisit(key string) bool {
	seen := l.seen[key]
	l.seen[key] = true
	return !seen
}

func (l *loader) stdin(r io.Reader) error {
	if r == nil {
		return errors.New(stdinName + ": there is no standard input to read")
	}
	if !l.firstVisit(stdinName) {
		return nil
	}
	return l.read(stdinName, r, false)
}

// path takes in a file or folder, which was either named or found in a folder.
func (l *loader) path(path string, found bool) error {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	switch {
	case found && !isFolder && !hasManifestExtension(path):
		return nil
	case err != nil && found:
		return l.noteInvalid(path, pathError(path, err), true)
	case err != nil:
		return pathError(path, err)
	case found && !isFolder && !info.Mode().IsRegular(), !l.firstVisit(realPath(path)):
		return nil
	case isFolder:
		return l.folder(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return pathError(path, err)
	}
	defer file.Close()
	return l.read(path, file, found)
}

func (l *loader) folder(path string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return pathError(path, err)
	}
	if l.chart == "" && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "Chart.yaml" }) {
		l.chart = path
		defer func() { l.chart = "" }()
	}
	for _, entry := range entries {
		// Editors keep their lock files under .#, and macOS its file attributes under ._ .
		if name := entry.Name(); name == ".git" || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._") {
			continue
		}
		if err := l.path(filepath.Join(path, entry.Name()), true); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) read(name string, r io.Reader, found bool) error {
	data, err := manifest.ReadAll(r)
	if err != nil {
		return pathError(name, err)
	}
	l.named[name] = !found
	file, err := manifest.Decode(name, data)
	if err != nil {
		return l.noteInvalid(name, err, true)
	}
	parsed, err := parseFile(file)
	switch isTemplate := l.chart != "" && strings.Contains(string(file.Text), "{{") && strings.Contains(filepath.ToSlash(name), "templates/"); {
	case isTemplate, found && errors.Is(err, manifest.ErrUnrendered):
		l.unrendered = append(l.unrendered, name)
		l.noteTemplate(file)
		return nil
	case err != nil && (!found || file.Resembles()):
		return l.noteInvalid(name, err, !found || mentionsProbes(file))
	}
	l.survey(file, parsed.probes)
	l.pods, l.Containers = append(l.pods, parsed.pods...), append(l.Containers, parsed.containers...)
	if l.Probes = append(l.Probes, parsed.probes...); len(l.Probes) > maxProbes {
		return fmt.Errorf("%s: %w", name, errTooManyProbes)
	}
	return nil
}

// mostUnread ends the search of a folder that is full of something else.
const mostUnread = 10_000

func (l *loader) noteInvalid(name string, cause error, matters bool) error {
	l.Unread = append(l.Unread, Unread{Source: Source{File: name}, Reason: cause.Error(), Broken: matters, HoldsNoProbe: !matters})
	return lo.Ternary(len(l.Unread) > mostUnread, fmt.Errorf("the number of files that cannot be read is %w of %d; the last is %w", manifest.ErrLimit, mostUnread, cause), nil)
}

// survey takes in what a file has beside its workloads.
func (l *loader) survey(file *manifest.File, read []Probe) {
	lines := lo.Keyify(lo.Map(read, func(p Probe, _ int) int { return p.Source.Line }))
	l.metObject = l.metObject || len(read) > 0
	for root, err := range file.Documents() {
		if err != nil {
			break
		}
		l.metObject = l.metObject || root.Get("kind") != nil || root.Is(manifest.List)
		for _, object := range objectsOf(root) {
			l.autoscalers, l.services = append(l.autoscalers, autoscalerOf(object)...), append(l.services, serviceOf(object)...)
		}
		if slices.Contains(manifest.Kustomizations, filepath.Base(file.Name)) {
			for _, patch := range slices.Concat(root.Get("patches").Elements(), root.Get("patchesStrategicMerge").Elements()) {
				folder := filepath.Dir(file.Name)
				l.patches[filepath.Join(folder, cmp.Or(patch.Get("path").Scalar(), patch.Scalar()))] = folder
			}
		}
		l.noteUnreadProbes(file.Name, root, lines)
	}
}

// objectsOf is a document, and the objects that it lists.
func objectsOf(root *manifest.Node) []*manifest.Node {
	return slices.Concat([]*manifest.Node{root}, root.Elements(), root.Get("items").Elements())
}

func hasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// realPath falls back on the path itself for what has no other, such as a shell's pipe.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// pathError leaves out the name of the system call.
func pathError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
