package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// extent is the size of a value with its aliases written out.
type extent struct{ bytes, height int }

func (e *extent) include(child extent) {
	e.bytes += child.bytes
	e.height = max(e.height, child.height+1)
}

type anchor struct {
	node *Node
	extent
}

type yamlReader struct {
	place     *cursor
	anchors   map[*yaml.Node]anchor
	expansion *budget
}

func (f *File) parseYAML(part section, expansion *budget) ([]*Node, error) {
	text := part.text
	if !utf8.Valid(text) {
		// kubectl too reads each stray byte, such as Latin-1 in a comment, as U+FFFD.
		text = bytes.Map(func(char rune) rune { return char }, text)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	r := yamlReader{place: newCursor(part), anchors: map[*yaml.Node]anchor{}, expansion: expansion}
	var roots []*Node
	for len(roots) <= maxDocuments {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, f.errorAt(explainSyntax(part, err))
		}
		root, _, err := r.value(document.Content[0], 1)
		if err != nil {
			return nil, f.errorAt(r.place.line, err)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (r *yamlReader) value(source *yaml.Node, depth int) (*Node, extent, error) {
	// The parser places a value that is left out at the next token, which can lie beyond the next value's start.
	if source.Kind != yaml.ScalarNode || source.Value != "" || source.Style != 0 {
		r.place.toPosition(source.Line, source.Column)
	}
	if depth > maxDepth {
		return nil, extent{}, errTooDeep
	}
	if source.Kind == yaml.AliasNode {
		return r.alias(source, depth)
	}
	if source.Style == 0 && strings.HasPrefix(source.Value, "\u00a0") {
		return nil, extent{}, errors.New("invalid YAML: " + noBreakSpaces)
	}
	node := r.place.node()
	node.Flow = source.Style&yaml.FlowStyle != 0
	size := extent{bytes: nodeWeight + len(source.Value)}
	children := make([]*Node, len(source.Content))
	for i, content := range source.Content {
		child, childSize, err := r.value(content, depth+1)
		if err != nil {
			return nil, size, err
		}
		children[i] = child
		size.include(childSize)
	}
	var err error
	switch source.Kind {
	case yaml.SequenceNode:
		node.Kind, node.Items = List, children
	case yaml.MappingNode:
		node.Kind = Map
		node.Fields, err = pairUp(source, children)
	default:
		node.Kind, node.Text = scalarKind(source), source.Value
	}
	if source.Anchor != "" {
		r.anchors[source] = anchor{node, size}
	}
	return node, size, err
}

func (r *yamlReader) alias(source *yaml.Node, depth int) (*Node, extent, error) {
	target, complete := r.anchors[source.Alias]
	switch {
	case !complete:
		return nil, extent{}, errors.New("invalid YAML: an alias refers to a value that holds it")
	case depth+target.height > maxDepth:
		return nil, extent{}, errTooDeep
	}
	target.node.Anchored = true
	node, here := *target.node, r.place.node()
	node.Alias, node.Anchored, node.Offset, node.Line = true, false, here.Offset, here.Line
	return &node, target.extent, r.expansion.spend(target.bytes)
}

func pairUp(source *yaml.Node, children []*Node) ([]Field, error) {
	entries := mapping{fields: make([]Field, 0, len(children)/2)}
	for i := 0; i < len(children); i += 2 {
		key, value := children[i], children[i+1]
		if key.Is(Map) || key.Is(List) {
			return nil, fmt.Errorf("invalid YAML: a key is %s", key.Kind)
		}
		if source.Content[i].ShortTag() != "!!merge" {
			entries.set(Field{Key: key, Value: value})
			continue
		}
		merged := []*Node{value}
		if value.Is(List) {
			merged = value.Items
		}
		for _, other := range slices.Backward(merged) {
			if !other.Is(Map) {
				return nil, fmt.Errorf("invalid YAML: << needs a mapping, and has %s", other.Kind)
			}
			for _, field := range other.Fields {
				field.Merged = true
				entries.set(field)
			}
		}
	}
	return entries.fields, nil
}

var oldBooleans = strings.Fields("y Y yes Yes YES on On ON n N no No NO off Off OFF")

// IsOldBoolean reports whether a word is a string in YAML 1.2, but a boolean in YAML 1.1, which kubectl reads.
func IsOldBoolean(word string) bool { return slices.Contains(oldBooleans, word) }

func scalarKind(source *yaml.Node) Kind {
	switch source.ShortTag() {
	case "!!null":
		return Null
	case "!!bool":
		return Bool
	case "!!int", "!!float":
		return Number
	}
	if source.Style == 0 && IsOldBoolean(source.Value) {
		return Bool
	}
	return String
}
