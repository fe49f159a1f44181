package fix

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/manifest"
)

// An assignment is a value for the place at some path. A list's step is an index.
type assignment struct {
	path  []string
	value *yaml.Node
	// first puts a new key above the others.
	first bool
}

func (a assignment) rest() assignment { return assignment{a.path[1:], a.value, a.first} }

// nested is the value under the keys of the path.
func (a assignment) nested() *yaml.Node {
	node := a.value
	for _, key := range slices.Backward(a.path) {
		node = mapping(entry{key, node})
	}
	return node
}

// put makes an assignment under a node, and adds the keys that are missing. The indent is the
// file's step. Where it knows no edit it returns none, so a caller must check the result.
func (d *document) put(parent *manifest.Node, a assignment, indent int) []udiff.Edit {
	if index, err := strconv.Atoi(a.path[0]); err == nil && index >= 0 && index < len(parent.Elements()) && len(a.path) > 1 {
		return d.put(parent.Items[index], a.rest(), indent)
	}
	if field, stated := parent.Field(a.path[0]); stated && !field.Merged {
		return d.replace(parent, field, a, indent)
	}
	own := filter(parent.Entries(), func(f manifest.Field) bool { return !f.Merged })
	switch {
	case parent.Is(manifest.Null):
		end := d.newline(len(d.Text))
		before := lo.Ternary(d.column(len(d.Text)) > 0 && string(d.Text) != "\ufeff", end, "")
		return []udiff.Edit{insert(len(d.Text), before+d.block(a.nested(), indent, end)+end)}
	case !parent.Is(manifest.Map):
		return nil
	case parent.Flow && len(parent.Fields) == 0:
		return []udiff.Edit{insert(parent.Offset+len(flowOpening.Find(d.Text[parent.Offset:])), strconv.Quote(a.path[0])+": "+toJSON(a.rest().nested(), " "))}
	case len(own) == 0:
		return nil
	}
	last := own[len(own)-1].Key
	if parent.Flow {
		space := d.spaceAfter(last)
		return []udiff.Edit{insert(last.Offset, strconv.Quote(a.path[0])+":"+space+toJSON(a.rest().nested(), space)+d.flowSeparator(last.Offset, last))}
	}
	next := d.nextLine(last, 0)
	if end, open := d.entryEnd(last.Offset); !open && !a.first {
		return []udiff.Edit{insert(end, next+d.block(a.nested(), indent, next))}
	}
	return []udiff.Edit{insert(lo.Ternary(a.first, own[0].Key, last).Offset, d.block(a.nested(), indent, next)+next)}
}

// replace is put for a key that the parent states.
func (d *document) replace(parent *manifest.Node, field manifest.Field, a assignment, indent int) []udiff.Edit {
	old, value := field.Value, a.rest().nested()
	isEmpty := old.Text == "" && len(old.Fields)+len(old.Items) == 0 || old.Is(manifest.Null)
	switch {
	case value.Kind == yaml.ScalarNode && value.Tag != "!!str" && !old.Is(manifest.Map) && !old.Is(manifest.List):
		return []udiff.Edit{d.replaceValue(field, value.Value)}
	case len(a.path) > 1 && !old.Alias && (!isEmpty || parent.Flow && old.Is(manifest.Map)):
		return d.put(old, a.rest(), indent)
	case parent.Flow:
		return nil
	case old.Is(manifest.String) && !isEmpty:
		end, _ := d.entryEnd(field.Key.Offset)
		return []udiff.Edit{{Start: field.Key.Offset, End: end, New: d.block(a.nested(), indent, d.nextLine(field.Key, 0))}}
	case !isEmpty && !old.Alias, value.Kind == yaml.ScalarNode:
		return nil
	}
	// What stood after the colon goes, and any comment stays.
	start, next := d.afterColon(field.Key), d.nextLine(field.Key, indent)
	written := inlineValue.Find(d.Text[start:d.lineEnd(start)])
	lines := lo.Ternary(old.Alias && !isEmpty, next+"<<:"+string(written), "") + next + d.block(value, indent, next)
	return []udiff.Edit{{Start: start, End: start + len(written)}, insert(d.lineEnd(start), lines)}
}

// nextLine begins a line that is indented by some more than a key.
func (d *document) nextLine(key *manifest.Node, more int) string {
	column := len(strings.TrimPrefix(string(d.Text[d.lineStart(key.Offset):key.Offset]), "\ufeff"))
	return d.newline(key.Offset) + strings.Repeat(" ", column+more)
}

func (*document) block(node *yaml.Node, indent int, next string) string {
	lines, _ := encode(node, indent, false) // These nodes always encode.
	return strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", next)
}

// values has every scalar of the file, by its path.
func (d *document) values() map[string]string {
	all := map[string]string{}
	var walk func(path string, node *manifest.Node)
	walk = func(path string, node *manifest.Node) {
		for _, field := range node.Fields {
			walk(path+pathText(field.Key.Text), field.Value)
		}
		for i, item := range node.Items {
			walk(path+pathText(strconv.Itoa(i)), item)
		}
		if !node.Is(manifest.Map) && !node.Is(manifest.List) && !node.Is(manifest.Null) {
			all[path] = node.Text
		}
	}
	count := 0
	for root, err := range d.Documents() {
		if err == nil && !root.Is(manifest.Null) {
			count++
			walk(strconv.Itoa(count), root)
		}
	}
	return all
}

func pathText(steps ...string) (text string) {
	for _, step := range steps {
		text += "." + strconv.Quote(step)
	}
	return text
}

// differences lists the paths at which two sets of values differ, in order.
func differences(a, b map[string]string) []string {
	return slices.Sorted(slices.Values(lo.Filter(lo.UniqKeys(a, b), func(path string, _ int) bool {
		return a[path] != b[path] || lo.HasKey(a, path) != lo.HasKey(b, path)
	})))
}
