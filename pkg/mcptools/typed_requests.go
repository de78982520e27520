package mcptools

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Input contains the arguments of every tool that sends files to a model. In all the request types,
// the json tag of a field is the name of the tool's argument, and a zero field is an omitted argument.
// An argument that a thread inherits is a pointer if false must be able to override it.
type Input struct {
	Prompt         string          `json:"prompt,omitzero"`
	Files          []string        `json:"files,omitzero" jsonschema:"Files, directories or globs"`
	Exclude        []string        `json:"exclude,omitzero" jsonschema:"Globs of the files to omit"`
	Attachments    []Attachment    `json:"attachments,omitzero" jsonschema:"Text that has no path on the server"`
	Images         []string        `json:"images,omitzero" jsonschema:"Paths or data: URLs of images"`
	Model          string          `json:"model,omitzero" jsonschema:"A model id or alias; by default the router selects one"`
	ContinuationID string          `json:"continuation_id,omitzero" jsonschema:"The id from an earlier result, to continue its thread"`
	ContextTokens  int             `json:"context_tokens,omitzero" jsonschema:"The token budget for the contents of directories and globs"`
	Effort         provider.Effort `json:"thinking_mode,omitzero" jsonschema:"minimal, low, medium, high or max"`
	Temperature    *float64        `json:"temperature,omitzero" jsonschema:"From 0 to 2"`
	WebSearch      *bool           `json:"use_websearch,omitzero" jsonschema:"True requests a web search, and false forbids one"`
	Explore        *bool           `json:"explore,omitzero" jsonschema:"Lets the model read more of the repository"`
}

// An Attachment is text that has no path on the server.
type Attachment struct {
	Name    string `json:"name"`
	Content string `json:"content"`
}

// ChatRequest contains the arguments of the tool chat. Prompt is required.
type ChatRequest struct {
	Input
	// OnProgress, if set, receives progress messages until the method returns.
	OnProgress func(string) `json:"-"`
}

// ReviewRequest contains the arguments of the tool codereview. It selects files, or a change:
// with Commit, CompareTo, Path, IncludeStaged or IncludeUnstaged, or with a unified diff in Prompt.
type ReviewRequest struct {
	Input
	// Commit is a revision, or a range A..B.
	Commit string `json:"commit,omitzero"`
	// CompareTo is a git ref. The change is everything since that ref.
	CompareTo string `json:"compare_to,omitzero"`
	// Path limits the change to a file or directory.
	Path            string `json:"path,omitzero"`
	IncludeStaged   *bool  `json:"include_staged,omitzero"`
	IncludeUnstaged *bool  `json:"include_unstaged,omitzero"`

	// ReviewType is "full", "security", "performance" or "quick".
	ReviewType string `json:"review_type,omitzero"`
	FocusOn    string `json:"focus_on,omitzero"`
	Standards  string `json:"standards,omitzero"`
	// SeverityFilter is the lowest severity to report.
	SeverityFilter Severity `json:"severity_filter,omitzero"`
	// CrossCheck has a second model try to refute each finding.
	CrossCheck *bool `json:"cross_check,omitzero"`
	// Each of Models reviews the code Samples times, and the findings are merged.
	Models  []string `json:"models,omitzero"`
	Samples int      `json:"samples,omitzero"`
	// NoCache calls the model even if an identical review is stored.
	NoCache bool `json:"no_cache,omitzero"`
	// TrustChange reads the project's rules from the reviewed version instead of the base revision.
	TrustChange *bool `json:"trust_change,omitzero"`

	// OnProgress, if set, receives progress messages until the method returns.
	OnProgress func(string) `json:"-"`
}

// ConsensusRequest contains the arguments of the tool consensus. Prompt is the proposal.
type ConsensusRequest struct {
	Input
	// Models defaults to the models of two or three vendors.
	Models []ConsensusModel `json:"models,omitzero"`
	// Rounds is 1 or 2. In a second round, each model responds to the positions of the others.
	Rounds int `json:"rounds,omitzero"`
	// OnProgress, if set, receives progress messages until the method returns.
	OnProgress func(string) `json:"-"`
}

// A ConsensusModel is one participant of a consensus.
type ConsensusModel struct {
	Model string `json:"model"`
	// Stance is "for", "against" or "neutral", the default. StancePrompt replaces its instructions.
	Stance       string `json:"stance,omitzero"`
	StancePrompt string `json:"stance_prompt,omitzero"`
}

// TraceRequest contains the arguments of the tool tracer.
type TraceRequest struct {
	// Target is a function, Type.method, file:line or file.
	Target string `json:"target,omitzero"`
	// Files contain the target. The default is the project.
	Files []string `json:"files,omitzero"`
	// Direction is "callers", "callees" or "both", the default.
	Direction string `json:"direction,omitzero"`
	// Depth is the number of call levels to follow. The default is 2.
	Depth int `json:"depth,omitzero"`
	// Mode is "precision" (calls, the default), "dependencies", "definition", "outline" or "tests".
	Mode    string `json:"trace_mode,omitzero"`
	Mermaid bool   `json:"mermaid,omitzero"`
	// OnProgress, if set, receives progress messages until the method returns.
	OnProgress func(string) `json:"-"`
}

// encodeArguments returns the JSON arguments for request.
func encodeArguments[Request any](request Request) ([]byte, error) {
	// JSON cannot represent the bytes of a UTF-16 file, so an attachment is decoded first.
	marshalers := json.MarshalToFunc(func(encoder *jsontext.Encoder, attachment Attachment) error {
		return json.MarshalEncode(encoder, map[string]string{"name": attachment.Name, "content": string(textfile.Decode([]byte(attachment.Content)))})
	})
	return json.Marshal(request, json.WithMarshalers(marshalers), jsontext.AllowInvalidUTF8(true))
}
