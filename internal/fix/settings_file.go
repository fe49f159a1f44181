package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/manifest"
)

// settingsFile is one YAML mapping: a chart's values, or a kustomization. Its root is nil if it is empty.
type settingsFile struct {
	*document
	root *manifest.Node
}

func openSettings(name string, data []byte) (settingsFile, error) {
	file, err := manifest.Decode(name, data)
	if err != nil {
		return settingsFile{}, err
	}
	root, err := file.Root()
	return settingsFile{&document{File: file}, root}, err
}

func (f settingsFile) indent() int {
	for _, field := range f.root.Entries() {
		if node := field.Value; len(node.Fields) > 0 && !node.Flow && !node.Alias && !field.Merged {
			return max(f.column(f.nextToken(f.lineEnd(field.Key.Offset))), 2)
		}
	}
	return 2
}

// with makes an assignment, and fails if any other value would change. A mapping is laid over the one that is there.
func (f settingsFile) with(a assignment) (_ settingsFile, err error) {
	if a.value.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(a.value.Content, 2) {
			if f, err = f.with(assignment{path: append(slices.Clone(a.path), pair[0].Value), value: pair[1]}); err != nil {
				break
			}
		}
		return f, err
	}
	return f.edited(f.put(f.root, a, f.indent()), a)
}

// withItem adds an item to the list under a key of the root.
func (f settingsFile) withItem(key string, item *yaml.Node) (settingsFile, error) {
	field, _ := f.root.Field(key)
	count := len(field.Value.Elements())
	a := assignment{path: []string{key, fmt.Sprint(count)}, value: item}
	switch {
	case count == 0:
		return f.edited(f.put(f.root, assignment{path: []string{key}, value: sequence(item)}, 2), a)
	case field.Value.Flow:
		// The next token after the last item closes the list.
		end, _ := f.entryEnd(field.Key.Offset)
		closing := strings.LastIndexByte(string(f.Text[:end]), ']')
		closing = len(strings.TrimRight(string(f.Text[:max(closing, 0)]), ", \t\r\n"))
		return f.edited([]udiff.Edit{insert(closing, ", "+toJSON(item, " "))}, a)
	}
	end, open := f.entryEnd(field.Key.Offset)
	next := f.newline(end) + strings.Repeat(" ", f.column(f.nextToken(f.lineEnd(field.Key.Offset))))
	after, err := f.edited([]udiff.Edit{insert(end, next+f.block(sequence(item), 2, next))}, a)
	if err != nil && open && end == len(f.Text) {
		// A block of text at the very end of the file gains a line break, which changes no patch.
		if f, err = openSettings(f.Name, append(slices.Clone(f.Text), f.newline(end)...)); err == nil {
			return f.withItem(key, item)
		}
	}
	return after, err
}

// edited checks that the edits made the assignment, and nothing else.
func (f settingsFile) edited(edits []udiff.Edit, a assignment) (settingsFile, error) {
	unsafe := fmt.Errorf("%s: the way it is written allows no edit of %s that is sure to be right; change it by hand", f.Name, strings.Join(a.path, "."))
	text, editErr := udiff.ApplyBytes(f.Text, edits)
	file := *f.File
	file.Text = text
	root, err := file.Root()
	if editErr != nil || err != nil {
		return f, unsafe
	}
	assigned, _ := encode(a.nested(), 2, false) // These nodes always encode.
	at := "1" + pathText(a.path...)
	want := lo.OmitBy(f.values(), func(path, _ string) bool {
		return strings.HasPrefix(path, at) || strings.HasPrefix(at, path+".") && f.isBlank(path)
	})
	after := settingsFile{&document{File: &file}, root}
	if len(differences(lo.Assign(want, (&document{File: &manifest.File{Text: []byte(assigned)}}).values()), after.values())) > 0 {
		return f, unsafe
	}
	return after, nil
}

func (f settingsFile) isBlank(path string) bool { return f.values()[path] == "" }

// resultIn has the file's new text, for advice that was first made in rendered manifests.
func (f settingsFile) resultIn(after settingsFile, rendered Result) (_ Result, err error) {
	rendered.Pinned = nil
	if rendered.Diff, err = diff(f.document, after.document); err != nil {
		return Result{}, err
	}
	rendered.Fixed, err = f.Encode(after.Text)
	return rendered, err
}
