package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/unflake/unflake/stress/internal/judge"
	"github.com/unflake/unflake/stress/internal/triage"
)

const schemaPath = "../../../docs/report.schema.json"

// allowMore lets a later release add fields.
func allowMore(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s.Properties != nil {
		s.AdditionalProperties = nil
	}
	// The first releases did not write these.
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return name == "proved" || strings.HasPrefix(name, "jitter") })
	allowMore(s.Items)
	for name, property := range s.Properties {
		allowMore(property)
		if name == "triage" {
			for _, kind := range triage.Kinds {
				property.Enum = append(property.Enum, string(kind))
			}
		}
		if name == "verdict" {
			for _, verdict := range judge.Verdicts {
				property.Enum = append(property.Enum, string(verdict))
			}
		}
	}
}

func TestTheSchemaIsThatOfTheTypes(t *testing.T) {
	schema := must(jsonschema.For[Report](nil))
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "unflake's report.json, version 1"
	allowMore(schema)
	wantGolden(t, schemaPath, append(must(json.MarshalIndent(schema, "", " ")), '\n'))
}

func fitsSchema(dir string) error {
	var schema jsonschema.Schema
	var report map[string]any
	must(0, json.Unmarshal(must(os.ReadFile(schemaPath)), &schema))
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, jsonName))), &report))
	return must(schema.Resolve(nil)).Validate(report)
}

func TestTheSchemaRefusesAnUnknownVerdict(t *testing.T) {
	folder := must(OpenFolder(t.TempDir()))
	defer folder.Close()
	must(0, folder.WriteJSON(&Report{Specs: []Spec{{Verdict: "fine"}}}))
	if fitsSchema(folder.Dir) == nil {
		t.Error("it fits")
	}
}
