package fix

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/targets"
)

func insert(at int, text string) udiff.Edit { return udiff.Edit{Start: at, End: at, New: text} }

var (
	// scalarToken has the value as its group, after any anchor or tag.
	scalarToken = regexp.MustCompile(`\A(?:[&!]\S*\s+)*([^\s,\]}]+)`)
	keyAndColon = regexp.MustCompile(`\A["']?[\w.-]+["']?[ \t]*:`)
	// inlineValue is an empty value or an alias, after its colon.
	inlineValue = regexp.MustCompile(`\A[ \t]+(\{[ \t]*\}|\[[ \t]*\]|""|''|~|null|\*\S+)`)
	flowOpening = regexp.MustCompile(`\A(?:[&!]\S*\s+)*\{`)
	flowMerge   = regexp.MustCompile(`<<\s*:\s*(\*[^\s,\]}]+|\[[^\]]*\])`)
)

// retime changes the settings that the probe states itself, and adds the others to it.
func (d *document) retime(s site, to targets.Settings) ([]udiff.Edit, error) {
	probe := s.field.Value
	if probe == nil {
		return nil, d.errUnsafe()
	}
	var edits []udiff.Edit
	var added []setting
	for _, change := range changesAt(s, s.Settings, to) {
		field, stated := probe.Field(change.key)
		switch {
		case !stated || field.Merged || probe.Alias:
			added = append(added, change)
		case field.Value.Written != "":
			return nil, fmt.Errorf("%s:%d: %s comes from the Template's parameter %s; set that to %d",
				d.Name, field.Key.Line, change.key, field.Value.Written, change.value)
		default:
			edits = append(edits, d.replaceValue(field, strconv.Itoa(change.value)))
		}
	}
	switch {
	case len(added) == 0:
		return edits, nil
	case probe.Alias:
		return d.overrideAlias(s, added), nil
	case probe.Flow:
		return append(edits, d.addToFlow(s.field, added)), nil
	}
	return append(edits, d.addToBlock(s.field, added)), nil
}

// token finds where a scalar or an alias is written.
func (d *document) token(node *manifest.Node) (start, end int) {
	match := scalarToken.FindSubmatchIndex(d.Text[node.Offset:])
	if match == nil {
		return node.Offset, node.Offset
	}
	return node.Offset + match[2], node.Offset + match[3]
}

func (d *document) replaceValue(field manifest.Field, value string) udiff.Edit {
	if field.Value.Text == "" && field.Value.Offset == field.Key.Offset {
		return insert(d.afterColon(field.Key), " "+value)
	}
	start, end := d.token(field.Value)
	return udiff.Edit{Start: start, End: end, New: value}
}

func (d *document) afterColon(key *manifest.Node) int {
	return key.Offset + len(keyAndColon.Find(d.Text[key.Offset:]))
}

// entries writes settings with the quotes and the spacing of a key nearby.
func (d *document) entries(like *manifest.Node, settings []setting) []string {
	format := "%s: %d"
	if d.isQuoted(like) {
		format = "%q:" + d.spaceAfter(like) + "%d"
	}
	written := make([]string, len(settings))
	for i, setting := range settings {
		written[i] = fmt.Sprintf(format, setting.key, setting.value)
	}
	return written
}

func (d *document) isQuoted(node *manifest.Node) bool {
	return bytes.HasPrefix(d.Text[node.Offset:], []byte(`"`))
}

// spaceAfter is empty in JSON that is written without spaces.
func (d *document) spaceAfter(key *manifest.Node) string {
	if d.isQuoted(key) && bytes.HasPrefix(d.Text[d.afterColon(key):], []byte("{")) {
		return ""
	}
	return " "
}

// overrideAlias turns *name into a mapping that merges it.
func (d *document) overrideAlias(s site, added []setting) []udiff.Edit {
	start, end := d.token(s.field.Value)
	entries := append([]string{"<<: " + string(d.Text[start:end])}, d.entries(s.field.Key, added)...)
	if s.container.Flow {
		return []udiff.Edit{{Start: start, End: end, New: "{" + strings.Join(entries, ", ") + "}"}}
	}
	next := d.newline(end) + strings.Repeat(" ", d.column(s.field.Key.Offset)+d.indentStep(s))
	start = len(bytes.TrimRight(d.Text[:start], " \t\r\n"))
	return []udiff.Edit{{Start: start, End: end}, insert(d.lineEnd(end), next+strings.Join(entries, next))}
}

// addToFlow adds at the front, where no other line needs a new comma. Only a merge key has to come first.
func (d *document) addToFlow(probe manifest.Field, added []setting) udiff.Edit {
	entries, node := d.entries(probe.Key, added), probe.Value
	if hasMerge(node) {
		if match := flowMerge.FindIndex(d.Text[node.Offset:]); match != nil {
			return insert(node.Offset+match[1], ", "+strings.Join(entries, ", "))
		}
	}
	first := d.nextToken(node.Offset + len(flowOpening.Find(d.Text[node.Offset:])))
	separator := d.flowSeparator(first, probe.Key)
	return insert(first, strings.Join(entries, separator)+separator)
}

// flowSeparator goes between a new entry and the one at that offset.
func (d *document) flowSeparator(at int, like *manifest.Node) string {
	if indent, starts := d.startsLine(at); starts {
		return "," + d.newline(at) + indent
	}
	return "," + d.spaceAfter(like)
}

func hasMerge(node *manifest.Node) bool {
	return slices.ContainsFunc(node.Fields, func(f manifest.Field) bool { return f.Merged })
}

// addToBlock adds at the end, because kubectl lets a merge key override what stands before it.
func (d *document) addToBlock(probe manifest.Field, added []setting) udiff.Edit {
	first := d.nextToken(d.lineEnd(probe.Key.Offset))
	next := d.newline(first) + strings.Repeat(" ", d.column(first))
	entries := strings.Join(d.entries(probe.Key, added), next)
	end, open := d.entryEnd(probe.Key.Offset)
	if open && !hasMerge(probe.Value) {
		return insert(first, entries+next)
	}
	return insert(end, next+entries)
}

// addStartup puts a startup probe next to the liveness probe s.
func (d *document) addStartup(s site, settings targets.Settings) (udiff.Edit, error) {
	if empty, found := s.container.Field(targets.Startup.Field()); found && !empty.Merged {
		return udiff.Edit{}, fmt.Errorf("%s:%d: remove this empty startupProbe first", d.Name, empty.Key.Line)
	}
	neighbour := s.field.Key
	if s.field.Merged {
		own := slices.IndexFunc(s.container.Fields, func(f manifest.Field) bool { return !f.Merged })
		if own < 0 {
			return udiff.Edit{}, d.errUnsafe()
		}
		neighbour = s.container.Fields[own].Key
	}
	probe := d.wholeProbe(s, settings, asWritten)
	if s.container.Flow {
		return insert(neighbour.Offset, d.flowEntry(s, probe)+d.flowSeparator(neighbour.Offset, s.field.Key)), nil
	}
	lines, err := encode(mapping(entry{targets.Startup.Field(), probe}), d.indentStep(s), d.compactLists(s))
	next := d.newline(neighbour.Offset) + strings.Repeat(" ", d.column(neighbour.Offset))
	text := strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", next)
	end, open := d.entryEnd(neighbour.Offset)
	if open {
		return insert(neighbour.Offset, text+next), err
	}
	return insert(end, next+text), err
}
