package targets

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	return what + "; render the chart first: helm template CHART | probebench lint -f -"
}

// Load lists the probes in files, in folders and, for the path "-", in stdin.
// A folder is searched to any depth for .yaml, .yml and .json files. A file
// is read once, however many paths lead to it.
//
// It is an error if none of them holds an object. Only an [*UnrenderedError] comes with probes.
func Load(paths []string, stdin io.Reader) ([]Probe, error) {
	l := loader{seen: map[string]bool{}}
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
	if applyAutoscalers(l.probes, l.autoscalers); len(l.unrendered) > 0 {
		return l.probes, &UnrenderedError{l.unrendered}
	}
	// That is what a failed helm template leaves in a pipe, and it must not pass for a clean manifest.
	if len(paths) > 0 && !l.metObject {
		name := strings.Join(paths, ", ")
		if name == "-" {
			name = stdinName
		}
		return nil, errors.New(name + ": there is no Kubernetes object to read; it is empty, or holds only comments or text")
	}
	return l.probes, nil
}

type loader struct {
	probes      []Probe
	autoscalers []autoscaler
	unrendered  []string
	seen        map[string]bool
	metObject   bool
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
	file, err := manifest.Decode(name, data)
	if err != nil {
		return err
	}
	probes, err := parseFile(file)
	switch {
	case found && errors.Is(err, manifest.ErrUnrendered):
		l.unrendered = append(l.unrendered, name)
	case err != nil && (!found || file.Resembles()):
		return err
	}
	l.autoscalers = append(l.autoscalers, autoscalersIn(file)...)
	l.metObject = l.metObject || len(probes) > 0 || hasObject(file)
	if l.probes = append(l.probes, probes...); len(l.probes) > maxProbes {
		return fmt.Errorf("%s: %w", name, errTooManyProbes)
	}
	return nil
}

func hasObject(file *manifest.File) bool {
	for root, err := range file.Documents() {
		if err == nil && (root.Get("kind") != nil || root.Is(manifest.List)) {
			return true
		}
	}
	return false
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
