package pipeline

import (
	"encoding/json"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/consensus"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Request is one call, with its text not yet redacted.
type Request struct {
	ContinuationID string
	// Prompt is the caller's text. Instructions are the tool's.
	Prompt, Instructions string
	collect.Request
	// AcceptsPatch makes a Prompt that contains a unified diff the subject of the call.
	AcceptsPatch bool
	// Step, if set, adds the caller's own work to the prompt. If its Number is
	// set it ends a stepped sequence, whose inputs replace Inputs, and it is stored.
	Step *conversation.Step

	Selection dispatch.Selection
	Settings  prompt.Settings
	// Explore allows or forbids the read tools. Nil allows them in a review.
	Explore *bool
	// ContextTokens, if positive, limits what is sent of directories and globs.
	ContextTokens int

	// At most one of Review and Consensus is set. With neither, the outcome is the model's text.
	Review    *review.Options
	Consensus *consensus.Options

	// Arguments are stored for later calls to inherit. They must be redacted already.
	Arguments map[string]json.RawMessage
	// Stateless stores no thread.
	Stateless bool
	// OnEvent, if set, receives each event of the response.
	OnEvent func(provider.Event)
}

func (r Request) isFinalStep() bool { return r.Step != nil && r.Step.Number > 0 }

// An Outcome is the result of [Pipeline.Run].
type Outcome struct {
	// ThreadID is empty if the thread was not stored.
	ThreadID string
	// Response is the first response, and Text is all that its model wrote.
	// Response is nil if there was nothing to send.
	Response *provider.Response
	Text     string
	Analysis *review.Analysis
	Opinions []report.Opinion
	// Coverage is nil if the call had no input and no redaction.
	Coverage *report.Coverage
	Sources  []report.Source
}
