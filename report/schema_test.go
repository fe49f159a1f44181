package report

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const recordSchemaPath = "../schema/record.schema.json"

type schemaNode struct {
	Schema      string                `json:"$schema,omitempty"`
	Title       string                `json:"title,omitempty"`
	Description string                `json:"description,omitempty"`
	Ref         string                `json:"$ref,omitempty"`
	AnyOf       []schemaNode          `json:"anyOf,omitempty"`
	Type        string                `json:"type,omitempty"`
	Format      string                `json:"format,omitempty"`
	Const       int                   `json:"const,omitempty"`
	Enum        []string              `json:"enum,omitempty"`
	Minimum     *float64              `json:"minimum,omitempty"`
	Maximum     Millis                `json:"maximum,omitempty"`
	Items       *schemaNode           `json:"items,omitempty"`
	Values      *schemaNode           `json:"additionalProperties,omitempty"`
	Required    []string              `json:"required,omitempty"`
	Properties  map[string]schemaNode `json:"properties,omitempty"`
	Defs        definitions           `json:"$defs,omitempty"`
}

type definitions map[string]schemaNode

func recordSchema() schemaNode {
	defs := definitions{"Millis": {Description: "Milliseconds.", Type: "number", Minimum: new(0.0), Maximum: maxMillis}}
	root := defs.object(reflect.TypeFor[Record]())
	root.Schema, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", "probebench record", defs
	root.Description = "What probebench writes as JSON; docs/formats.md explains the fields. A later release may add fields under the same schemaVersion."
	root.Properties["schemaVersion"] = schemaNode{Const: SchemaVersion}
	return root
}

func (d definitions) of(t reflect.Type) schemaNode {
	ref := schemaNode{Ref: "#/$defs/" + t.Name()}
	switch {
	case t == reflect.TypeFor[time.Time]():
		return schemaNode{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[Millis]():
		return ref
	}
	switch t.Kind() {
	case reflect.Struct:
		d[t.Name()] = d.object(t)
		return ref
	case reflect.Pointer:
		return d.of(t.Elem())
	case reflect.Slice:
		return schemaNode{Type: "array", Items: new(d.of(t.Elem()))}
	case reflect.Map:
		return schemaNode{Type: "object", Values: new(d.of(t.Elem()))}
	case reflect.String:
		return schemaNode{Type: "string", Enum: closedSets[t]}
	case reflect.Bool:
		return schemaNode{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return schemaNode{Type: "integer"}
	case reflect.Float64:
		return schemaNode{Type: "number", Minimum: new(0.0)}
	default:
		panic("no schema for " + t.String())
	}
}

func (d definitions) object(t reflect.Type) schemaNode {
	node := schemaNode{Type: "object", Properties: map[string]schemaNode{}}
	for field := range t.Fields() {
		key, optional := jsonKey(field)
		pointer := field.Type.Kind() == reflect.Pointer
		switch {
		case field.Anonymous && pointer:
			maps.Copy(node.Properties, d.object(field.Type.Elem()).Properties)
		case field.Anonymous:
			embedded := d.object(field.Type)
			maps.Copy(node.Properties, embedded.Properties)
			node.Required = append(node.Required, embedded.Required...)
		case optional:
			node.Properties[key] = d.of(field.Type)
		default:
			node.Properties[key], node.Required = d.of(field.Type), append(node.Required, key)
			if pointer {
				node.Properties[key] = schemaNode{AnyOf: []schemaNode{d.of(field.Type), {Type: "null"}}}
			}
		}
	}
	return node
}

func TestSchemaHasEveryField(t *testing.T) {
	schema, err := json.MarshalIndent(recordSchema(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	checkGolden(t, recordSchemaPath, string(schema)+"\n")
}

func compileSchema(t *testing.T, path string) (validate func(document string) error) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(path)
	if err != nil {
		t.Fatal(err)
	}
	return func(document string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

// withFewSamples keeps a test quick to which one sample is like the next.
func withFewSamples(r *Record) *Record {
	for i, stream := range r.Streams {
		r.Streams[i].Samples = nil
		for chunk := range slices.Chunk(stream.Samples, 25) {
			r.Streams[i].Samples = append(r.Streams[i].Samples, chunk[0])
		}
	}
	return r
}

func TestRecordsFitTheSchema(t *testing.T) {
	t.Parallel()
	validate := compileSchema(t, recordSchemaPath)
	for name, build := range examples {
		if err := validate(render(t, withFewSamples(build()), JSON)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for from, to := range map[string]string{`"verdict": "fail"`: `"verdict": "red"`, `"findings": []`: `"findings": null`, `"role"`: `"part"`} {
		if validate(strings.Replace(render(t, probeRecord(), JSON), from, to, 1)) == nil {
			t.Errorf("the schema allows %s", to)
		}
	}
}

// publicSchema finds a schema that is not ours to commit.
func publicSchema(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join("..", "..", "shared", "schemas", name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("needs %s", path)
	}
	return path
}

func TestSARIFFitsItsSchema(t *testing.T) {
	t.Parallel()
	validate := compileSchema(t, publicSchema(t, "sarif-2.1.0.json"))
	for name, build := range examples {
		for _, r := range []*Record{build(), taint(build(), hostile)} {
			if err := validate(render(t, r, SARIF)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestJUnitFitsItsSchemas(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("xmllint"); err != nil {
		t.Skip("needs xmllint")
	}
	forEachExample(t, func(t *testing.T, _ string, r *Record) {
		t.Helper()
		junit := render(t, taint(r, hostile), JUnit)
		for _, schema := range []string{"junit-ant.xsd", "junit-jenkins.xsd"} {
			xmllint := exec.CommandContext(t.Context(), "xmllint", "--noout", "--nonet", "--schema", publicSchema(t, schema), "-")
			xmllint.Stdin = strings.NewReader(junit)
			if out, err := xmllint.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", schema, err, out)
			}
		}
	})
}
