package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/probebench/probebench/internal/manifest"
)

// File is a config file whose keys are all known, and whose values have the right shape.
type File struct {
	Name     string
	Settings []Setting
	// secrets has the value of each variable that [File.Resolve] has used.
	secrets map[string]string
}

// Setting is a key with its values as they are written.
type Setting struct {
	Key
	Line   int
	Values []Value
}

// Value is what a flag would be given once.
type Value struct {
	Text string
	Line int
	// Fields is set in place of Text for a mapping.
	Fields []Setting
}

// Read reads the file at path.
func Read(path string, keys []Key) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return parse(path, data, keys)
}

// Find returns the setting of a key, if the file has it.
func (f *File) Find(key string) (Setting, bool) {
	i := slices.IndexFunc(f.Settings, func(s Setting) bool { return s.Name == key })
	if i < 0 {
		return Setting{}, false
	}
	return f.Settings[i], true
}

// ErrorAt puts a place in the file before a cause.
func (f *File) ErrorAt(line int, cause error) error {
	return fmt.Errorf("%s:%d: %w", f.Name, line, cause)
}

func parse(name string, data []byte, keys []Key) (*File, error) {
	f := &File{Name: name, secrets: map[string]string{}}
	root, err := f.document(data)
	if err != nil {
		return nil, err
	}
	if err := f.checkVersion(root); err != nil {
		return nil, err
	}
	f.Settings, err = f.settings(root, append([]Key{{Name: versionKey}}, keys...))
	return f, err
}

func (f *File) settings(mapping *manifest.Node, keys []Key) (settings []Setting, err error) {
	for _, field := range mapping.Fields {
		name, line := field.Key.Text, field.Key.Line
		i := slices.IndexFunc(keys, func(key Key) bool { return key.Name == name })
		switch {
		case i < 0:
			return nil, f.ErrorAt(line, unknownKey(name, keys))
		case field.Replaces > 0:
			return nil, f.ErrorAt(line, fmt.Errorf("%s is already set on line %d", name, field.Replaces))
		case name == versionKey:
			continue
		}
		values, err := f.values(keys[i], field.Value, line)
		if err != nil {
			return nil, err
		}
		settings = append(settings, Setting{Key: keys[i], Line: line, Values: values})
	}
	return settings, nil
}

var variableInBrackets = regexp.MustCompile(`(?m)^[^#"'\n]*[ \t][\[{]([^"'\n]|"[^"\n]*"|'[^'\n]*')*\$\{`)

func (f *File) document(data []byte) (*manifest.Node, error) {
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s: the file is %w of %d MiB; load-body takes a large body as @FILE", f.Name, manifest.ErrLimit, MaxFileBytes>>20)
	}
	source, err := manifest.Decode(f.Name, data)
	if err != nil {
		return nil, err
	}
	source.Strict = true
	var root *manifest.Node
	for document, err := range source.Documents() {
		switch {
		case err != nil && variableInBrackets.Match(source.Text):
			return nil, fmt.Errorf("%w; inside brackets, a value with ${NAME} needs quotes", err)
		case err != nil:
			return nil, err
		case document.Is(manifest.Null):
		case !document.Is(manifest.Map):
			return nil, f.ErrorAt(document.Line, fmt.Errorf("this is %s, and a config file is lines of \"key: value\"", document.Kind))
		case root != nil:
			return nil, f.ErrorAt(document.Line, errors.New("a second document starts here, and a config file has only one"))
		default:
			root = document
		}
	}
	if root == nil {
		return nil, fmt.Errorf("%s: the file holds no settings; it starts with \"version: %d\"", f.Name, Version)
	}
	return root, nil
}

// checkVersion comes before the keys, since a later version may have others.
func (f *File) checkVersion(root *manifest.Node) error {
	field, found := root.Field(versionKey)
	switch {
	case !found && root.Get("apiVersion") != nil:
		return fmt.Errorf("%s: this is a Kubernetes manifest, which goes with -f, not --config", f.Name)
	case !found:
		return fmt.Errorf("%s: the file has no version; add the line \"version: %d\"", f.Name, Version)
	}
	switch version, err := strconv.Atoi(field.Value.Scalar()); {
	case err == nil && version > Version:
		return f.ErrorAt(field.Key.Line, fmt.Errorf("version %d needs a newer probebench; this one reads version %d", version, Version))
	case version != Version:
		return f.ErrorAt(field.Key.Line, fmt.Errorf("version must be the number %d", Version))
	}
	return nil
}

func unknownKey(name string, keys []Key) error {
	// What follows a colon without a space is a value, and may be a secret.
	if len(name) > longestKey || strings.ContainsAny(name, ":=") {
		return errors.New("unknown key; write \"key: value\", with a space after the colon")
	}
	return fmt.Errorf("unknown key %q; the nearest is %q", name, nearest(name, keys))
}

func (f *File) values(key Key, node *manifest.Node, line int) ([]Value, error) {
	items := []*manifest.Node{node}
	if key.List && node.Is(manifest.List) {
		items = node.Items
	}
	var values []Value
	for _, item := range items {
		if item != node {
			line = item.Line
		}
		more, err := f.item(key, item, line)
		if err != nil {
			return nil, err
		}
		values = append(values, more...)
	}
	return values, nil
}

func (f *File) item(key Key, item *manifest.Node, line int) (values []Value, err error) {
	if key.Fields != nil && len(item.Entries()) > 0 {
		fields, err := f.settings(item, key.Fields)
		return []Value{{Line: line, Fields: fields}}, err
	}
	if key.Separator == "" || !item.Is(manifest.Map) {
		text, err := scalar(key, item)
		if err != nil {
			return nil, f.ErrorAt(line, err)
		}
		return []Value{{Text: text, Line: line}}, nil
	}
	for _, pair := range item.Fields {
		text, err := scalar(key, pair.Value)
		if pair.Replaces > 0 {
			err = fmt.Errorf("%s already has this name on line %d", key.Name, pair.Replaces)
		}
		if err != nil {
			return nil, f.ErrorAt(pair.Key.Line, err)
		}
		values = append(values, Value{Text: pair.Key.Text + key.Separator + text, Line: pair.Key.Line})
	}
	return values, nil
}

var booleanWords = map[string]string{"y": "true", "yes": "true", "on": "true", "n": "false", "no": "false", "off": "false"}

// scalar keeps a number as it is written, so that version 1.30 does not become 1.3.
func scalar(key Key, node *manifest.Node) (string, error) {
	switch {
	case node.Is(manifest.Null):
		return "", fmt.Errorf("%s lacks a value here", key.Name)
	case node.Is(manifest.List), node.Is(manifest.Map):
		return "", fmt.Errorf("%s takes one value here, not %s; put text in quotes", key.Name, node.Kind)
	case strings.ContainsRune(node.Text, utf8.RuneError):
		return "", fmt.Errorf("%s has a character that is not UTF-8; save the file as UTF-8", key.Name)
	}
	if word, isOld := booleanWords[strings.ToLower(node.Text)]; isOld && key.Bool {
		return word, nil
	}
	return node.Text, nil
}
