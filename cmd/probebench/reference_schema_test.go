package main

import (
	"encoding/json"
	"testing"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
)

const configSchemaPath = "../../schema/config.schema.json"

type configSchema struct {
	Schema      string                  `json:"$schema,omitempty"`
	Title       string                  `json:"title,omitempty"`
	Description string                  `json:"description,omitempty"`
	Ref         string                  `json:"$ref,omitempty"`
	Const       *int                    `json:"const,omitempty"`
	Type        string                  `json:"type,omitempty"`
	Pattern     string                  `json:"pattern,omitempty"`
	Enum        []string                `json:"enum,omitempty"`
	Examples    []string                `json:"examples,omitempty"`
	AnyOf       []configSchema          `json:"anyOf,omitempty"`
	Items       *configSchema           `json:"items,omitempty"`
	Required    []string                `json:"required,omitempty"`
	Names       *configSchema           `json:"propertyNames,omitempty"`
	Patterns    map[string]configSchema `json:"patternProperties,omitempty"`
	Others      *bool                   `json:"additionalProperties,omitempty"`
	Properties  map[string]configSchema `json:"properties,omitempty"`
	Definitions map[string]configSchema `json:"$defs,omitempty"`
}

func definition(name string) configSchema { return configSchema{Ref: "#/$defs/" + name} }

func anyOf(choices ...configSchema) configSchema { return configSchema{AnyOf: choices} }

func listOf(item configSchema) configSchema { return configSchema{Type: "array", Items: &item} }

var configDefinitions = map[string]configSchema{
	"variable": {Description: "Text with an environment variable, as in ${NAME}.", Type: "string", Pattern: `\$\{[A-Za-z_]\w*\}`},
	"text":     anyOf(configSchema{Type: "string"}, configSchema{Type: "number"}, configSchema{Type: "boolean"}),
	"texts":    anyOf(definition("text"), listOf(definition("text"))),
	"mapping":  {Type: "object", Patterns: map[string]configSchema{"": definition("text")}},
	"pairs":    anyOf(definition("mapping"), definition("text"), listOf(anyOf(definition("mapping"), definition("text")))),
	"bool":     anyOf(configSchema{Type: "boolean"}, definition("variable")),
	"int":      anyOf(configSchema{Type: "integer"}, definition("variable")),
	"int64":    anyOf(configSchema{Type: "integer"}, definition("variable")),
	"float64":  anyOf(configSchema{Type: "number"}, definition("variable")),
	"duration": anyOf(
		configSchema{Type: "string", Pattern: `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`},
		configSchema{Const: new(0)}, definition("variable"),
	),
}

func TestGeneratedConfigSchema(t *testing.T) {
	root := newRootCommand("probebench", console{})
	schema := configSchema{
		Schema: "https://json-schema.org/draft/2020-12/schema", Title: "probebench config file",
		Description: "What --config reads; docs/config.md has the rules. A later release may add keys under the same version.",
		Type:        "object", Required: []string{"version"}, Others: new(false), Definitions: configDefinitions,
		Properties: map[string]configSchema{"version": {Description: "version of the file's format", Const: new(config.Version)}},
	}
	for _, key := range configKeys(root) {
		schema.Properties[key.Name] = schemaOfKey(key, flagOfKey(root, key), offeredValues(root, key.Name))
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, configSchemaPath, string(text)+"\n")
}

func schemaOfKey(key config.Key, f *pflag.Flag, offered []string) configSchema {
	schema := definition("text")
	switch _, typed := configDefinitions[f.Value.Type()]; {
	case key.Separator != "":
		schema = definition("pairs")
	case key.Fields != nil:
		route := configSchema{Type: "object", Others: new(false), Properties: map[string]configSchema{}}
		for _, field := range key.Fields {
			route.Properties[field.Name] = definition(lo.Ternary(field.List, "pairs", "text"))
		}
		schema = anyOf(definition("text"), route, listOf(anyOf(definition("text"), route)))
	case key.List:
		schema = definition("texts")
	case typed:
		schema = definition(f.Value.Type())
	}
	schema.Description = meaning(f)
	if key.Separator != "" && len(offered) > 0 {
		schema.Names = &configSchema{Enum: offered}
	} else {
		schema.Examples = offered
	}
	return schema
}

// offeredValues are those that the shell completes.
func offeredValues(root *cobra.Command, flag string) []string {
	run, _, _ := root.Find([]string{"run"})
	complete, found := run.GetFlagCompletionFunc(flag)
	if !found {
		return nil
	}
	values, _ := complete(run, nil, "")
	return values
}
