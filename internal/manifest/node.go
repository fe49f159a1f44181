// Package manifest reads Kubernetes manifests as kubectl does, into a tree
// whose nodes know where in the file they stand.
package manifest

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a value.
type Kind uint8

// The types that JSON has.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// String names the type in a sentence.
func (k Kind) String() string {
	return [...]string{"empty", "a boolean", "a number", "a string", "a list", "a mapping"}[k]
}

// Node is a value, with aliases and merge keys resolved. The methods take a
// nil Node for a value that is absent.
type Node struct {
	Kind Kind
	// Flow says that a list or a mapping is written in brackets.
	Flow bool
	// Anchored says that an alias refers to the node, so that an edit would show elsewhere too.
	Anchored bool
	// Alias says that the node is written as *name. Its children stand at the anchor.
	Alias bool
	// Offset counts bytes of [File.Text] up to the node, or up to its anchor or tag.
	Offset int
	Line   int
	Text   string
	// Written is what the file has, where Text comes from a Template's parameters.
	Written string
	Items   []*Node
	Fields  []Field
}

// Field is an entry of a mapping.
type Field struct {
	Key, Value *Node
	// Merged says that the entry comes from a merge key.
	Merged bool
	// Replaces is the line of an earlier entry with the same key, which is lost.
	Replaces int
	// Repeats says that the lost entry had the same value.
	Repeats bool
}

// Is reports whether the value has that type. An absent value is Null.
func (n *Node) Is(kind Kind) bool {
	if n == nil {
		return kind == Null
	}
	return n.Kind == kind
}

// Field finds the entry with that key.
func (n *Node) Field(key string) (Field, bool) {
	for _, field := range n.Entries() {
		if field.Key.Text == key {
			return field, true
		}
	}
	return Field{}, false
}

// Get follows keys through nested mappings.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		field, _ := n.Field(key)
		n = field.Value
	}
	return n
}

// Entries are the fields of a mapping.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Elements are the items of a list.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Scalar is the text of a string, or a number or boolean as it is written.
func (n *Node) Scalar() string {
	if n.Is(Null) {
		return ""
	}
	return n.Text
}

// Int32 is the value of a whole number that fits. As in YAML 1.1, 010 is eight.
func (n *Node) Int32() (int32, bool) {
	if !n.Is(Number) {
		return 0, false
	}
	digits := strings.ReplaceAll(n.Text, "_", "")
	if whole, err := strconv.ParseInt(digits, 0, 32); err == nil {
		return int32(whole), true
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || value != math.Trunc(value) || math.Abs(value) > math.MaxInt32 {
		return 0, false
	}
	return int32(value), true
}

func (n *Node) equals(other *Node) bool {
	return n.Kind == other.Kind && n.Text == other.Text && slices.EqualFunc(n.Items, other.Items, (*Node).equals) &&
		slices.EqualFunc(n.Fields, other.Fields, func(a, b Field) bool { return a.Key.Text == b.Key.Text && a.Value.equals(b.Value) })
}

// mapping collects entries the way kubectl does: of two with the same key the
// later one wins, also where that one is merged in.
type mapping struct {
	fields []Field
	index  map[string]int
}

func (m *mapping) set(field Field) {
	if m.index == nil {
		m.index = map[string]int{}
	}
	at, seen := m.index[field.Key.Text]
	if !seen {
		m.index[field.Key.Text] = len(m.fields)
		m.fields = append(m.fields, field)
		return
	}
	if earlier := m.fields[at]; !earlier.Merged {
		field.Replaces, field.Repeats = earlier.Key.Line, (earlier.Replaces == 0 || earlier.Repeats) && earlier.Value.equals(field.Value)
	}
	m.fields[at] = field
}
