package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRecordBytes is room for about four days of one request at ten samples a second.
const maxRecordBytes = 512 << 20

const howToSave = "a record is what --save FILE.json or -o json writes"

// Read loads a record that was written as [JSON], of at most 512 MiB. It takes
// UTF-8, and UTF-16 with a byte order mark.
//
// In the record that it returns, every stage index and stream ID refers to
// something, every time is between 0 and 7 days, every histogram decodes, and
// the settings of every probe that was sampled are valid.
func Read(r io.Reader) (*Record, error) {
	data, err := readJSON(r, maxRecordBytes)
	if err != nil {
		return nil, err
	}
	// The version comes first, since a newer record may not fit today's types.
	var head struct {
		SchemaVersion int    `json:"schemaVersion"`
		ToolVersion   string `json:"toolVersion"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, explainJSON(err, data)
	}
	switch {
	case head.SchemaVersion < 1:
		return nil, errors.New("not a probebench record: it has no schemaVersion; " + howToSave)
	case head.SchemaVersion > SchemaVersion:
		return nil, fmt.Errorf("the record has schemaVersion %d (from probebench %.40q), and this release reads up to %d: upgrade probebench",
			head.SchemaVersion, head.ToolVersion, SchemaVersion)
	case isHollow(data):
		return nil, errors.New("the record is damaged: its lists are full of empty items")
	}

	var record Record
	if err := json.Unmarshal(data, &record); err != nil {
		return nil, explainJSON(err, data)
	}
	if err := record.validate(); err != nil {
		return nil, fmt.Errorf("the record is damaged: %w", err)
	}
	return &record, nil
}

// readJSON gives the input as UTF-8. It gives up early on what cannot be a record.
func readJSON(r io.Reader, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("the record is larger than the limit of %d MiB", limit>>20)
	var buffer bytes.Buffer
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		} else if err == nil {
			buffer.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	limited := &io.LimitedReader{R: r, N: limit + 1}
	text := bufio.NewReader(transform.NewReader(limited, textunicode.BOMOverride(transform.Nop)))

	start, err := text.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read the record: %w", err)
	}
	if start = bytes.TrimLeftFunc(start, unicode.IsSpace); len(start) > 0 && start[0] != '{' {
		return nil, errors.New("not a probebench record: it is no JSON object; " + howToSave)
	}
	_, err = buffer.ReadFrom(text)
	data := buffer.Bytes()
	switch {
	case limited.N == 0:
		return nil, tooLarge
	case err != nil:
		return nil, fmt.Errorf("read the record: %w", err)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("not a probebench record: it is empty; " + howToSave)
	}
	return data, nil
}

func explainJSON(err error, data []byte) error {
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if errors.Is(json.NewDecoder(bytes.NewReader(data)).Decode(&struct{}{}), io.ErrUnexpectedEOF) {
			return fmt.Errorf("the record is cut short at line %d: it was not written or copied to its end", lineAt(syntax.Offset))
		}
		return fmt.Errorf("the record is not valid JSON: line %d: %w", lineAt(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the record is damaged: line %d: %q cannot be a JSON %.40s",
			lineAt(mismatch.Offset), mismatch.Field, mismatch.Value)
	}
	return fmt.Errorf("the record is damaged: %w", err)
}

// isHollow says whether valid JSON has more list items than a record of its
// size can. Each would take hundreds of times its size in memory.
func isHollow(data []byte) bool {
	const leastItemBytes, allowance = 32, 10_000
	var open []byte
	items := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += closingQuote(data[i:])
		case '[', '{':
			open = append(open, data[i])
		case ']', '}':
			open = open[:len(open)-1]
		case ',':
			if open[len(open)-1] == '[' {
				items++
			}
		}
	}
	return items > allowance+len(data)/leastItemBytes
}
