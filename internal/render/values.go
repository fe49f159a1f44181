package render

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/manifest"
)

// Value is a place in a chart's values. Its node is nil if only a template names it.
type Value struct {
	Path []string
	Node *manifest.Node
}

// KnownValues lists what the chart, its dependencies and the files of values set or refer to.
func (c Chart) KnownValues() []Value {
	files, root := map[string][]byte{}, os.DirFS(c.Folder)
	// What cannot be read only leaves fewer values to try.
	_ = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, _ error) error {
		if slices.Contains([]string{".yaml", ".yml", ".tpl", ".tgz"}, path.Ext(name)) && !entry.IsDir() {
			files[name], _ = fs.ReadFile(root, name)
		}
		return nil
	})
	known := known{}
	known.addChart(nil, files)
	for _, name := range c.Values {
		data, _ := os.ReadFile(name)
		known.add(nil, rootOf(data))
	}
	return lo.Map(slices.Sorted(maps.Keys(known)), func(key string, _ int) Value { return known[key] })
}

type known map[string]Value

func (k known) add(at []string, node *manifest.Node) {
	if key := strings.Join(at, "\x00"); len(at) > 0 && (node != nil || !lo.HasKey(k, key)) {
		k[key] = Value{slices.Clone(at), node}
	}
	for _, field := range node.Entries() {
		k.add(append(at, field.Key.Text), field.Value)
	}
	for i, item := range node.Elements() {
		k.add(append(at, strconv.Itoa(i)), item)
	}
}

var reference = regexp.MustCompile(`\.Values\.([\w.]*\w)`)

// addChart takes a chart's files by their paths in it. A dependency's values stand under its name or alias.
func (k known) addChart(prefix []string, files map[string][]byte) {
	dependencies := map[string]map[string][]byte{}
	for name, data := range files {
		switch parts := strings.SplitN(name, "/", 3); {
		case parts[0] == "charts" && len(parts) == 3:
			dependencies[parts[1]] = lo.Assign(dependencies[parts[1]], map[string][]byte{parts[2]: data})
		case parts[0] == "charts" && path.Ext(name) == ".tgz":
			dependencies[name] = unpack(data)
		case parts[0] == "templates":
			for _, match := range reference.FindAllSubmatch(data, -1) {
				k.add(slices.Concat(prefix, strings.Split(string(match[1]), ".")), nil)
			}
		}
	}
	for _, dependency := range dependencies {
		about := rootOf(dependency["Chart.yaml"])
		names := []string{about.Get("name").Scalar()}
		for _, listed := range rootOf(files["Chart.yaml"]).Get("dependencies").Elements() {
			if listed.Get("name").Scalar() == names[0] {
				names = append(names, listed.Get("alias").Scalar())
			}
		}
		for _, name := range lo.Compact(names) {
			// A library's templates read the values of the chart that includes them.
			k.addChart(lo.Ternary(about.Get("type").Scalar() == "library", prefix, append(slices.Clone(prefix), name)), dependency)
		}
	}
	k.add(slices.Clone(prefix), rootOf(files["values.yaml"]))
}

func unpack(archive []byte) map[string][]byte {
	files := map[string][]byte{}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return files
	}
	for entries := tar.NewReader(io.LimitReader(unzipped, manifest.MaxFileBytes)); ; {
		entry, err := entries.Next()
		if err != nil {
			return files
		}
		_, name, _ := strings.Cut(entry.Name, "/")
		files[name], _ = io.ReadAll(entries)
	}
}

// rootOf is nil for a file that cannot be read.
func rootOf(data []byte) *manifest.Node {
	file, err := manifest.Decode("", data)
	if err != nil {
		return nil
	}
	root, _ := file.Root()
	return root
}
