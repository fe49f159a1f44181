// Package vary fills in the values that change from one request to the next:
// {{int A B}}, {{seq}}, {{uuid}} and {{line FILE}}. Any other text stays as it is.
//
// A request's values depend only on the run's seed and the request's number.
// Each is escaped for the place that it lands in.
package vary

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// Lines has the lines of each file, by the name that {{line FILE}} gives it.
type Lines map[string][]string

// Text is a path, a header's value or a body, ready to be filled in.
type Text struct {
	// Each value follows the literal of the same index. The last literal has none.
	literals []string
	values   []value
}

type value func(dst []byte, d *Draw) []byte

// Draw is the source of one request's values.
type Draw struct {
	pcg    rand.PCG
	random *rand.Rand
	number int64
}

// Reset begins the request that has a number, counted from 0.
func (d *Draw) Reset(seed, number int64) {
	if d.random == nil {
		d.random = rand.New(&d.pcg)
	}
	// The odd factor spreads neighbouring numbers over the generator's whole state.
	d.pcg.Seed(uint64(seed), uint64(number)*0x9e3779b97f4a7c15)
	d.number = number
}

var placeholder = regexp.MustCompile(`\{\{ *(?:int +(-?\d+) +(-?\d+)|(seq|uuid)|line +([^{}\r\n]*[^{}\s])) *\}\}`)

// Has says whether some value varies in a text.
func Has(text string) bool { return strings.Contains(text, "{{") && placeholder.MatchString(text) }

var lookalike = regexp.MustCompile(`\{\{ *[.$\w]`)

// HasLookalike says that a text has something in double braces that is sent as typed.
func HasLookalike(text string) bool {
	return strings.Contains(text, "{{") && lookalike.MatchString(placeholder.ReplaceAllString(text, ""))
}

// Files lists the files that a text takes lines from.
func Files(text string) (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		if match[4] != "" {
			names = append(names, match[4])
		}
	}
	return names
}

// Outside applies a function to all of a text but its placeholders.
func Outside(text string, change func(string) string) string {
	var changed strings.Builder
	from := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		changed.WriteString(change(text[from:at[0]]) + text[at[0]:at[1]])
		from = at[1]
	}
	return changed.String() + change(text[from:])
}

// Shape is a text with the same word for each placeholder.
func Shape(text, word string) string { return placeholder.ReplaceAllLiteralString(text, word) }

// Literal is a text in which nothing varies, whatever it holds.
func Literal(text string) Text { return Text{literals: []string{text}} }

// Parse reads a text that lands in some place.
func Parse(text string, place Place, lines Lines) (t Text, err error) {
	if !strings.Contains(text, "{{") {
		return Literal(text), nil
	}
	from := 0
	for _, at := range placeholder.FindAllStringIndex(text, -1) {
		literal := text[from:at[0]]
		place = place.after(literal)
		v, err := parseValue(placeholder.FindStringSubmatch(text[at[0]:at[1]]), place, lines)
		if err != nil {
			return Text{}, err
		}
		t.literals, t.values, from = append(t.literals, literal), append(t.values, v), at[1]
	}
	t.literals = append(t.literals, text[from:])
	return t, nil
}

func parseValue(match []string, place Place, lines Lines) (value, error) {
	switch name, file := match[3], match[4]; {
	case name == "seq":
		return func(dst []byte, d *Draw) []byte { return strconv.AppendInt(dst, d.number+1, 10) }, nil
	case name == "uuid" && place == JSON:
		return func(dst []byte, d *Draw) []byte { return append(appendUUID(append(dst, '"'), d), '"') }, nil
	case name == "uuid":
		return appendUUID, nil
	case file != "":
		choices := lines[file]
		if len(choices) == 0 {
			return nil, fmt.Errorf("%s has no line to take", file)
		}
		return func(dst []byte, d *Draw) []byte { return place.escape(dst, choices[d.random.IntN(len(choices))]) }, nil
	}
	least, leastErr := strconv.ParseInt(match[1], 10, 64)
	most, mostErr := strconv.ParseInt(match[2], 10, 64)
	count := uint64(most-least) + 1
	if leastErr != nil || mostErr != nil || least > most || count == 0 {
		return nil, fmt.Errorf("%s needs the smaller number first, and numbers of up to 18 digits", match[0])
	}
	return func(dst []byte, d *Draw) []byte {
		return strconv.AppendInt(dst, least+int64(d.random.Uint64N(count)), 10)
	}, nil
}

// appendUUID writes one of version 4.
func appendUUID(dst []byte, d *Draw) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], d.pcg.Uint64())
	binary.BigEndian.PutUint64(id[8:], d.pcg.Uint64())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	for _, group := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}

// Varies says whether the text has any value to fill in.
func (t Text) Varies() bool { return len(t.values) > 0 }

// Append fills the text in. The draw may be nil if nothing varies.
func (t Text) Append(dst []byte, d *Draw) []byte {
	for i, literal := range t.literals {
		if dst = append(dst, literal...); i < len(t.values) {
			dst = t.values[i](dst, d)
		}
	}
	return dst
}

// Fill is Append for a string.
func (t Text) Fill(d *Draw) string {
	if len(t.literals) == 1 {
		return t.literals[0]
	}
	return string(t.Append(nil, d))
}

// Join puts texts end to end.
func Join(texts ...Text) Text {
	joined := Literal("")
	for _, t := range texts {
		if len(t.literals) > 0 {
			joined.literals[len(joined.literals)-1] += t.literals[0]
			joined.literals, joined.values = append(joined.literals, t.literals[1:]...), append(joined.values, t.values...)
		}
	}
	return joined
}
