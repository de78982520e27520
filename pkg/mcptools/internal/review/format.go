package review

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Format is the JSON field that a model must return in addition to its summary and findings.
type Format string

// The formats.
const (
	FormatFindings   Format = ""
	FormatAnswer     Format = "answer"
	FormatHypotheses Format = "hypotheses"
	FormatTests      Format = "tests"
	FormatEdits      Format = "edits"
)

const completedField = `"completed":{"type":"boolean"}`

// Instructions describes the format to a model.
func (f Format) Instructions() string {
	if f == FormatFindings {
		return prompt.LoadTemplate("format_findings")
	}
	return prompt.LoadTemplate("format") + "\n" + prompt.LoadTemplate("format_"+string(f))
}

// JSONFormat returns the schema, for the vendors that enforce one.
func (f Format) JSONFormat() *provider.JSONFormat {
	evidence := declareEvidence()
	severity := declareEnum("severity", report.SeverityNames()...)
	finding := slices.Concat([]string{severity, declareString("title")}, evidence, []string{declareString("detail"), declareString("fix")})
	if f == FormatFindings { // the ratings follow the reasoning that they depend on
		finding = slices.Concat([]string{declareString("title")}, evidence, []string{
			declareString("trigger"), declareString("detail"), declareEnum("category", report.CategoryNames()...), severity,
			declareEnum("confidence", listConfidences()...), declareString("fix"),
			declareArray("edits", declareString("file"), declareString("old"), declareString("new")),
		})
	}
	fields := []string{declareString("summary"), declareArray("findings", finding...)}
	switch f {
	case FormatAnswer:
		fields = append(fields, declareString("answer"))
	case FormatHypotheses:
		fields = append(fields, declareArray("hypotheses",
			declareString("cause"), declareString("likelihood"), declareArray("evidence", evidence...), declareString("check"), declareString("fix")))
	case FormatTests:
		fields = append(fields, declareArray("tests", declareString("path"), declareString("framework"), declareString("content")))
	case FormatEdits:
		fields = append(fields, declareArray("edits", append(evidence, declareString("action"), declareString("comment"))...))
	}
	return newJSONFormat("analysis", append(fields, completedField)...)
}

func newJSONFormat(name string, fields ...string) *provider.JSONFormat {
	return &provider.JSONFormat{Optional: true, Name: name, Schema: json.RawMessage(declareObject(fields...))}
}

func declareString(name string) string { return `"` + name + `":{"type":"string"}` }

func declareEvidence() []string {
	return []string{declareString("file"), `"line":{"type":"integer"}`, declareString("quote")}
}

func declareEnum(name string, values ...string) string {
	return `"` + name + `":{"type":"string","enum":["` + strings.Join(values, `","`) + `"]}`
}

func declareArray(name string, itemFields ...string) string {
	return `"` + name + `":{"type":"array","items":` + declareObject(itemFields...) + "}"
}

// declareObject makes every field required, as the vendors' strict modes demand.
func declareObject(fields ...string) string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i], _, _ = strings.Cut(field, ":")
	}
	return `{"type":"object","properties":{` + strings.Join(fields, ",") + `},"required":[` + strings.Join(names, ",") + `],"additionalProperties":false}`
}
