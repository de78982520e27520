package mcptools

import (
	"encoding/json"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jobs"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	statusSuccess = "success"
	statusPending = "pending"
	statusError   = "error"
)

// A Result is the outcome of a tool call. Its JSON form is what an MCP client
// receives, and includes the tool-specific fields of [Result.Details].
type Result struct {
	Activity       string `json:"activity,omitempty"`
	Status         string `json:"status,omitempty"`
	ContinuationID string `json:"continuation_id,omitempty"`
	// Content is the model's response, a review's verdict in one line, or the cause and fix of an error.
	Content   string           `json:"content,omitempty"`
	Coverage  *report.Coverage `json:"coverage,omitempty"`
	Analysis  *report.Analysis `json:"expert_analysis,omitempty"`
	Responses []report.Opinion `json:"responses,omitempty"`
	Sources   []report.Source  `json:"sources,omitempty"`
	Metadata  report.Metadata  `json:"metadata,omitzero"`
	// IsError is true if the call failed.
	IsError bool `json:"-"`

	details       [][]byte // JSON objects with the tool-specific fields
	extraMetadata []byte   // a JSON object with the tool-specific fields of "metadata"
	storedJSON    []byte   // a page from the store, which is returned unchanged
}

// commonFields is a Result without its MarshalJSON method.
type commonFields Result

// VerdictAt returns the verdict when only findings at or above threshold count. It is
// inconclusive if the call failed, if it has no analysis, or if severity_filter may have removed such a finding.
func (r *Result) VerdictAt(threshold Severity) Verdict {
	if r.IsError || r.Analysis == nil || r.Analysis.Verdict == "" {
		return VerdictInconclusive
	}
	return r.Analysis.VerdictAt(threshold)
}

// Details returns a JSON object with the fields that only some tools have, such as the edges of a trace.
func (r *Result) Details() json.RawMessage { return jsonobject.Join([]byte("{}"), r.details...) }

// MarshalJSON writes one object, with the most important fields first and without empty ones.
func (r *Result) MarshalJSON() ([]byte, error) {
	if r.storedJSON != nil {
		return r.storedJSON, nil
	}
	fields := commonFields(*r)
	fields.Metadata = report.Metadata{}
	encoded := jsonobject.Join(jsonobject.Encode(&fields), r.details...)
	if metadata := jsonobject.Join(jsonobject.Encode(r.Metadata), r.extraMetadata); !jsonobject.IsEmpty(metadata) {
		encoded = jsonobject.Join(encoded, slices.Concat([]byte(`{"metadata":`), metadata, []byte("}")))
	}
	return encoded, nil
}

// addFields adds the fields of a struct or map to the details of r, and returns r.
func (r *Result) addFields[T any](fields T) *Result {
	r.details = append(r.details, jsonobject.Encode(fields))
	return r
}

func (r *Result) encodePage() jobs.Page {
	text, _ := r.MarshalJSON() // it cannot fail
	return jobs.Page{Text: string(text), IsError: r.IsError}
}

func (r *Result) encodeOutput() jobs.Output {
	output, body := jobs.Output{IsError: r.IsError}, *r
	if r.storedJSON == nil {
		output.Header = jobs.Header{Activity: r.Activity, Status: r.Status, ContinuationID: r.ContinuationID}
		body.Activity, body.Status, body.ContinuationID = "", "", ""
	}
	output.Body, _ = body.MarshalJSON() // it cannot fail
	return output
}

func (s *Toolset) newErrorResult(err error) *Result {
	return &Result{Status: statusError, Content: s.logConfig.DescribeError(err), IsError: true}
}
