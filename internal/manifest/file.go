package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// File is a manifest's text.
type File struct {
	Name string
	// Text is in UTF-8. It keeps the byte order mark and the line ends.
	Text []byte
	// Strict says that the file has nothing to do with Helm, so a syntax error is never a template or a note.
	Strict bool
	// wide is nil for a file in UTF-8.
	wide encoding.Encoding
}

// ReadAll reads a manifest, but no more of it than [Decode] needs to see that it is too large.
func ReadAll(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
}

// Decode works out the encoding of data.
func Decode(name string, data []byte) (*File, error) {
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s: the file is %w of %d MiB; split it", name, ErrLimit, MaxFileBytes>>20)
	}
	file := &File{Name: name, Text: data, wide: wideEncoding(data)}
	if file.wide == nil {
		return file, nil
	}
	text, err := file.wide.NewDecoder().Bytes(data)
	if err == nil {
		file.Text = text
		if again, err := file.Encode(text); err == nil && bytes.Equal(again, data) {
			return file, nil
		}
	}
	return nil, fmt.Errorf("%s: the file starts as UTF-16 or UTF-32 but does not go on that way; save it as UTF-8", name)
}

// Encode turns text into the file's own encoding.
func (f *File) Encode(text []byte) ([]byte, error) {
	if f.wide == nil {
		return text, nil
	}
	return f.wide.NewEncoder().Bytes(text)
}

// wideEncoding goes by the byte order mark, or by the zero bytes around a first character in ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	has := func(at int, mark string) bool { return bytes.HasPrefix(data[at:], []byte(mark)) }
	switch {
	case has(0, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has(0, "\xff\xfe\x00\x00"), has(1, "\x00\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has(0, "\xfe\xff"), has(0, "\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case has(0, "\xff\xfe"), has(1, "\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}

// Resembles reports whether the file, readable or not, has the words of a manifest.
func (f *File) Resembles() bool {
	text := bytes.ToLower(f.Text)
	return slices.ContainsFunc([]string{"apiversion", "containers", "nessprobe", "startupprobe"},
		func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// Kustomizations are the names that kustomize looks for in a folder.
var Kustomizations = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Root reads a file that is one mapping, such as a chart's values. It is nil for an empty one.
func (f *File) Root() (root *Node, err error) {
	strict := *f
	strict.Strict = true
	for document, err := range strict.Documents() {
		switch {
		case err != nil:
			return nil, err
		case document.Is(Null):
		case root != nil || !document.Is(Map):
			return nil, f.errorAt(document.Line, errors.New(`the file must be one document of "key: value" lines`))
		default:
			root = document
		}
	}
	return root, nil
}
