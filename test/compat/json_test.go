//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// schema is the part of a JSON Schema that says which fields there are, and what they hold.
type schema struct {
	Ref        string `json:"$ref"`
	Type       string
	Const      json.RawMessage
	AnyOf      []*schema
	Items      *schema
	Values     json.RawMessage `json:"additionalProperties"`
	Required   []string
	Properties map[string]*schema
	Defs       map[string]*schema `json:"$defs"`
}

// statements flattens a schema into lines such as ".probes[].id is string". Names of definitions do not count.
func (s *schema) statements(root *schema, path string) []string {
	if s.Ref != "" {
		return root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")].statements(root, path)
	}
	var lines []string
	if s.Type != "" || s.Const != nil {
		lines = append(lines, fmt.Sprintf("%s is %s%s", path, s.Type, s.Const))
	}
	for _, choice := range s.AnyOf {
		lines = append(lines, choice.statements(root, path)...)
	}
	if s.Items != nil {
		lines = append(lines, s.Items.statements(root, path+"[]")...)
	}
	if values := new(schema); json.Unmarshal(s.Values, values) == nil {
		lines = append(lines, values.statements(root, path+".*")...)
	}
	for key, field := range s.Properties {
		lines = append(lines, field.statements(root, path+"."+key)...)
	}
	for _, key := range s.Required {
		lines = append(lines, path+"."+key+" is always there")
	}
	return lines
}

func statementsOf(t *testing.T, path string, edit *strings.Replacer) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var root schema
	if err := json.Unmarshal([]byte(edit.Replace(string(text))), &root); err != nil {
		t.Fatal(err)
	}
	return root.statements(&root, "")
}

// The schemas are generated from the code, and make test fails where they are stale.
func TestReleasedJSONFields(t *testing.T) {
	for name, field := range map[string]string{"record.schema.json": "holdsRate", "config.schema.json": "max-miss-rate"} {
		lost := func(edit *strings.Replacer) []string {
			today := statementsOf(t, "../../schema/"+name, edit)
			return slices.DeleteFunc(statementsOf(t, "testdata/"+name, strings.NewReplacer()), func(line string) bool { return slices.Contains(today, line) })
		}
		for _, line := range lost(strings.NewReplacer()) {
			t.Errorf("%s no longer says that %s", name, line)
		}
		if len(lost(strings.NewReplacer(field, "renamed"))) == 0 {
			t.Errorf("%s: the renaming of %s would go unnoticed", name, field)
		}
	}
}
