package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
)

const jsonSpace = " \t\r\n"

// jsonStart finds the bracket of a text that opens as JSON objects do.
func jsonStart(text []byte) (offset int, found bool) {
	value := bytes.TrimLeft(bytes.TrimPrefix(text, []byte("---")), jsonSpace)
	if len(value) == 0 {
		return 0, false
	}
	next := bytes.TrimLeft(value[1:], jsonSpace)
	return len(text) - len(value), len(next) > 0 && (value[0] == '{' && next[0] == '"' || value[0] == '[' && next[0] == '{')
}

type jsonReader struct {
	decoder *json.Decoder
	start   int
	place   *cursor
}

func (f *File) parseJSON(part section, start int) ([]*Node, error) {
	r := jsonReader{decoder: json.NewDecoder(bytes.NewReader(part.text[start:])), start: start, place: newCursor(part)}
	r.decoder.UseNumber()
	var roots []*Node
	for r.skipToToken(); r.place.at < len(part.text) && len(roots) <= maxDocuments; r.skipToToken() {
		root, err := r.value(1)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the text ends in the middle of a value")
		}
		if err != nil {
			if !errors.Is(err, ErrLimit) {
				err = fmt.Errorf("invalid JSON: %w", err)
			}
			return nil, f.errorAt(r.place.line, err)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (r *jsonReader) skipToToken() {
	rest := r.place.text[r.start+int(r.decoder.InputOffset()):]
	r.place.toOffset(len(r.place.text) - len(bytes.TrimLeft(rest, jsonSpace+",:")))
}

func (r *jsonReader) value(depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	r.skipToToken()
	node := r.place.node()
	token, err := r.decoder.Token()
	switch token := token.(type) {
	case bool:
		node.Kind, node.Text = Bool, strconv.FormatBool(token)
	case json.Number:
		node.Kind, node.Text = Number, token.String()
	case string:
		node.Kind, node.Text = String, token
	case json.Delim:
		node.Kind, node.Flow = List, true
		if token == '{' {
			node.Kind = Map
		}
		err = r.children(node, depth+1)
	}
	return node, err
}

func (r *jsonReader) children(parent *Node, depth int) error {
	var entries mapping
	for r.decoder.More() {
		first, err := r.value(depth)
		if err != nil {
			return err
		}
		if parent.Kind == List {
			parent.Items = append(parent.Items, first)
			continue
		}
		value, err := r.value(depth)
		if err != nil {
			return err
		}
		entries.set(Field{Key: first, Value: value})
	}
	parent.Fields = entries.fields
	r.skipToToken()
	_, err := r.decoder.Token()
	return err
}
