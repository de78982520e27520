package review

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
)

// parsedResponse is a model's JSON in any [Format], before its quotes are checked.
type parsedResponse struct {
	Summary, Answer                    modeljson.Text
	Findings, Hypotheses, Tests, Edits modeljson.List

	// completed is nil if the field is missing or is not a boolean.
	completed *bool
	// prose is the text around the JSON, and extraFields are the members that were not requested.
	prose       string
	extraFields map[string]json.RawMessage
}

// parseResponse fails if text has neither "findings" nor the field of format,
// so that findings under another key are not read as an empty list.
func parseResponse(text string, format Format) (parsedResponse, error) {
	object, err := modeljson.Find(text, "findings", cmp.Or(string(format), "findings"))
	if err != nil {
		return parsedResponse{}, err
	}
	requested, extraFields := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for key, value := range object.Members {
		switch {
		case key == "summary" || key == "findings" || key == string(format):
			requested[key] = value
		case key == "completed", key == "verdict" && isApproval(value):
		case len(bytes.Trim(value, "[]{}\" \t\r\n")) > 0 && string(value) != "null":
			extraFields[key] = value
		}
	}
	parsed, err := modeljson.Unmarshal[parsedResponse](jsonobject.Encode(requested))
	if err != nil {
		return parsedResponse{}, err
	}
	parsed.completed, parsed.prose, parsed.extraFields = parseCompleted(object), object.Prose(), extraFields
	if !strings.Contains(parsed.prose, "\n") && strings.HasSuffix(parsed.prose, ":") {
		parsed.prose = "" // an introduction such as "Here is my review:"
	}
	return parsed, nil
}

func parseCompleted(object modeljson.Object) *bool {
	completed, err := strconv.ParseBool(strings.Trim(string(object.Members["completed"]), `"`))
	if err != nil {
		return nil
	}
	return &completed
}

// formatUnrequested returns what the model wrote outside the requested fields.
func (p parsedResponse) formatUnrequested() string {
	if len(p.extraFields) == 0 {
		return p.prose
	}
	return textfmt.JoinParagraphs(p.prose, string(jsonobject.Encode(p.extraFields)))
}
