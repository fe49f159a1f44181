package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// noBreakSpaces come with text that is copied from a web page, and can leave valid YAML that means something else.
const noBreakSpaces = "the line is indented with no-break spaces; use plain ones"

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

var (
	syntaxMessage = regexp.MustCompile(`(?s)\A(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// explainSyntax puts the parser's complaint in terms of the whole file.
func explainSyntax(part section, err error) (line int, cause error) {
	match := syntaxMessage.FindStringSubmatch(err.Error())
	row, _ := strconv.Atoi(match[1])
	place, message := newCursor(part), match[2]
	place.toPosition(row, 1)
	switch name := unknownAnchor.FindStringSubmatch(message); {
	case strings.Contains(message, "exceeded max depth"):
		return place.line, errTooDeep
	case name != nil:
		// The name is left out: it may be a password that starts with a star.
		place.toOffset(bytes.Index(part.text, []byte("*"+name[1])))
		message = "an alias has no anchor in its document; quote a value that starts with *"
	case strings.Contains(message, "control characters"):
		place.toOffset(bytes.IndexFunc(part.text, func(char rune) bool { return unicode.IsControl(char) && !unicode.IsSpace(char) }))
	default:
		if at, hint := oddIndentation(part.text, place.at); hint != "" {
			place.toOffset(at)
			message = hint
		}
	}
	return place.line, errors.New("invalid YAML: " + message)
}

// oddIndentation looks for what an editor does not show, in the line at offset and the next two.
func oddIndentation(text []byte, offset int) (at int, hint string) {
	for range 3 {
		line := firstLine(text[offset:])
		switch content := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(content, []byte("\t")):
			return offset, "the line is indented with a tab; use spaces"
		case bytes.HasPrefix(content, []byte("\u00a0")):
			return offset, noBreakSpaces
		}
		offset += len(line)
	}
	return 0, ""
}
