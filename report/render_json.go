package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// denseKeys name the long lists, whose items take one line each.
var denseKeys = []string{"samples", "kubelet", "ticks", "pauses", "marks", "grid", "buckets", "misses"}

func renderJSON(r *Record, _ Style) ([]byte, error) {
	filled := *r
	fillLists(reflect.ValueOf(&filled).Elem())
	return marshal(filled)
}

// marshal gives indented JSON that is safe to print in a terminal.
func marshal[T any](value T) ([]byte, error) {
	var in indenter
	err := json.NewEncoder(&in).Encode(value)
	return in.out.Bytes(), err
}

// Write takes one whole value, as an encoder writes it. That spares a copy of a long record.
func (in *indenter) Write(compact []byte) (int, error) {
	in.rest = compact
	in.out.Grow(len(compact) + len(compact)/5)
	in.value(0, false)
	return len(compact), in.out.WriteByte('\n')
}

// fillLists makes the nil slices and maps in v empty, since null is a nuisance
// to scripts. It copies whatever v points to before it changes it.
func fillLists(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(filledCopy(v.Elem()).Addr())
		}
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[[]Sample]() && !v.IsNil() {
			return // A sample holds no list, and there are too many to copy.
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			fillLists(v.Index(i))
		}
	case reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			copied.SetMapIndex(key, filledCopy(item))
		}
		v.Set(copied)
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Field(i)
			if !field.CanSet() || field.Kind() == reflect.Float64 || field.Kind() == reflect.String {
				continue
			}
			if _, optional := jsonKey(v.Type().Field(i)); !optional || !field.IsZero() {
				fillLists(field)
			}
		}
	}
}

func filledCopy(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	fillLists(copied)
	return copied
}

// jsonKey gives a field's key, which is empty for an embedded struct, and whether it is left out when zero.
func jsonKey(field reflect.StructField) (key string, optional bool) {
	key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key, strings.HasPrefix(options, "omit")
}

// indenter lays out the compact, valid JSON that encoding/json writes.
type indenter struct {
	rest []byte
	out  bytes.Buffer
}

// value copies one value. A negative depth keeps it on one line, and dense
// does that to the items of the lists in it.
func (in *indenter) value(depth int, dense bool) {
	switch in.rest[0] {
	case '{', '[':
		in.container(depth, dense)
	case '"':
		in.text()
	default:
		in.take(bytes.IndexAny(in.rest, ",]}"))
	}
}

func (in *indenter) container(depth int, dense bool) {
	isObject := in.rest[0] == '{'
	inner := depth + 1
	if depth < 0 {
		inner = depth
	}
	in.take(1)
	for in.rest[0] != '}' && in.rest[0] != ']' {
		in.newline(inner)
		switch {
		case isObject:
			key := in.text()
			in.take(1)
			in.out.WriteByte(' ')
			in.value(inner, dense || slices.Contains(denseKeys, string(key)))
		case dense:
			in.value(-1, false)
		default:
			in.value(inner, false)
		}
		if in.rest[0] != ',' {
			in.newline(depth)
			break
		}
		in.take(1)
		if depth < 0 {
			in.out.WriteByte(' ')
		}
	}
	in.take(1)
}

// text copies a string and returns what was between its quotes. It escapes the
// invisible characters that encoding/json lets through, such as C1 controls.
func (in *indenter) text() []byte {
	end := closingQuote(in.rest)
	for _, r := range string(in.rest[:end+1]) {
		if unicode.IsGraphic(r) {
			in.out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&in.out, `\u%04x`, unit)
		}
	}
	content := in.rest[1:end]
	in.rest = in.rest[end+1:]
	return content
}

func (in *indenter) take(n int) {
	in.out.Write(in.rest[:n])
	in.rest = in.rest[n:]
}

func (in *indenter) newline(depth int) {
	if depth >= 0 {
		in.out.WriteByte('\n')
		in.out.WriteString(strings.Repeat("  ", depth))
	}
}

// closingQuote finds the end of the JSON string with which data begins, or else the end of data.
func closingQuote(data []byte) int {
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(data)
}
