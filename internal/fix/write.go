package fix

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/targets"
)

type entry struct {
	key   string
	value *yaml.Node
}

func mapping(entries ...entry) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, entry := range entries {
		node.Content = append(node.Content, text(entry.key), entry.value)
	}
	return node
}

func sequence(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	if manifest.IsOldBoolean(value) || strings.Contains(value, "\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// literal is text that is written as a block of lines.
func literal(lines string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: lines, Style: yaml.LiteralStyle}
}

func number(value int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(value)}
}

func settingEntries(settings []setting) []entry {
	entries := make([]entry, len(settings))
	for i, setting := range settings {
		entries[i] = entry{setting.key, number(setting.value)}
	}
	return entries
}

func encode(node *yaml.Node, indent int, compactLists bool) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(indent)
	if compactLists {
		encoder.CompactSeqIndent()
	}
	if err := encoder.Encode(node); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}

// parameterMode says whether a copy refers to a Template's parameters or has their values.
type parameterMode bool

const (
	asWritten parameterMode = true
	asApplied parameterMode = false
)

// wholeProbe has the handler of the probe s.
func (d *document) wholeProbe(s site, settings targets.Settings, mode parameterMode) *yaml.Node {
	return probeNode(d.handlerOf(s, mode), settings)
}

func (d *document) handlerOf(s site, mode parameterMode) entry {
	key := string(s.Request.Handler)
	return entry{key, d.copyOf(s.field.Value.Get(key), mode)}
}

// probeNode states period and threshold even at their defaults, since together they are the time to start or to trip.
func probeNode(handler entry, settings targets.Settings) *yaml.Node {
	unstated := targets.DefaultSettings()
	unstated.PeriodSeconds, unstated.FailureThreshold = 0, 0
	return mapping(slices.Insert(settingEntries(changes(unstated, settings)), 0, handler)...)
}

// copyOf keeps brackets and quotes, and writes aliases out.
func (d *document) copyOf(node *manifest.Node, mode parameterMode) *yaml.Node {
	var copied *yaml.Node
	switch {
	case node.Is(manifest.Null):
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case node.Written != "" && mode == asWritten:
		return text(node.Written)
	case node.Is(manifest.Map):
		copied = mapping()
		for _, field := range node.Fields {
			copied.Content = append(copied.Content, text(field.Key.Text), d.copyOf(field.Value, mode))
		}
	case node.Is(manifest.List):
		copied = sequence()
		for _, item := range node.Items {
			copied.Content = append(copied.Content, d.copyOf(item, mode))
		}
	case node.Is(manifest.String):
		copied = text(node.Text)
		if d.isQuoted(node) {
			copied.Style = yaml.DoubleQuotedStyle
		}
	default:
		value, _ := node.Int32()
		return number(int(value))
	}
	if node.Flow && mode == asWritten {
		copied.Style = yaml.FlowStyle
	}
	return copied
}

// flowEntry writes a startup probe as JSON, which is also YAML, laid out like the liveness probe s.
func (d *document) flowEntry(s site, probe *yaml.Node) string {
	space := d.spaceAfter(s.field.Key)
	key, value := strconv.Quote(targets.Startup.Field())+":"+space, toJSON(probe, space)
	outer, keyStartsLine := d.startsLine(s.field.Key.Offset)
	inner, fieldStartsLine := d.startsLine(s.field.Value.Fields[0].Key.Offset)
	var indented bytes.Buffer
	if !keyStartsLine || !fieldStartsLine || json.Indent(&indented, []byte(value), outer, strings.TrimPrefix(inner, outer)) != nil {
		return key + value
	}
	return key + strings.ReplaceAll(indented.String(), "\n", d.newline(s.field.Key.Offset))
}

func toJSON(node *yaml.Node, space string) string {
	var parts []string
	switch {
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			parts = append(parts, toJSON(pair[0], space)+":"+space+toJSON(pair[1], space))
		}
		return "{" + strings.Join(parts, ","+space) + "}"
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, toJSON(item, space))
		}
		return "[" + strings.Join(parts, ","+space) + "]"
	case node.Tag != "!!str":
		return node.Value
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(node.Value) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
