package mcptools

import (
	"context"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
)

// A CallContext gives a tool from [WithTool] access to files and models. It is safe
// for concurrent use, and must not be used after the tool's function has returned.
type CallContext struct {
	parent  *call
	session *pipeline.Session

	mu        sync.Mutex
	threadID  string
	coverages []*Coverage
	sources   []Source
}

// SendPrompt sends instructions and input to a model as the tool chat does: it reads and redacts the files,
// selects the model, and continues or starts a thread. All the prompts of a call share its spending cap.
// The result of the call contains their total usage, their notes, coverage and sources, and the last thread ID.
func (c *CallContext) SendPrompt(ctx context.Context, instructions string, input Input) (*Result, error) {
	outcome, err := c.runPrompt(ctx, instructions, input)
	if err != nil {
		return nil, c.parent.toolset.describeError(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.threadID, c.sources = outcome.ThreadID, append(c.sources, outcome.Sources...)
	if outcome.Coverage != nil {
		c.coverages = append(c.coverages, outcome.Coverage)
	}
	return &Result{Status: statusSuccess, ContinuationID: outcome.ThreadID, Content: outcome.Text, Coverage: outcome.Coverage, Sources: outcome.Sources}, nil
}

func (c *CallContext) runPrompt(ctx context.Context, instructions string, input Input) (pipeline.Outcome, error) {
	child := &call{toolset: c.parent.toolset, tool: c.parent.tool, recorder: c.parent.recorder, pipeline: c.session.NewPipeline()}
	var chat chatHandler
	chat.declareArguments(child)
	arguments, err := encodeArguments(input)
	if err == nil {
		_, err = child.arguments.Decode(arguments)
	}
	if err != nil {
		return pipeline.Outcome{}, callerror.Invalidf("bad arguments: %w", err)
	}
	request, err := chat.buildRequest(ctx, child)
	if err != nil {
		return pipeline.Outcome{}, err
	}
	request.Instructions = instructions
	return c.session.Run(ctx, child.pipeline, request)
}

// ReadFile returns the text of the file at path, with its secrets redacted. The access rules of the built-in tools apply.
func (c *CallContext) ReadFile(ctx context.Context, path string) (string, error) {
	file, err := c.session.Files.ReadFile(ctx, path)
	return file.Text, c.parent.toolset.describeError(err)
}

// ReportProgress sends message to the client as a progress notification, and logs it.
func (c *CallContext) ReportProgress(ctx context.Context, message string) {
	c.parent.recorder.ReportMilestone(ctx, "%s", message)
}

// newResult returns the result of the call without the tool's output.
func (c *CallContext) newResult() *Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	result := &Result{Status: statusSuccess, ContinuationID: c.threadID, Sources: c.sources}
	if len(c.coverages) == 1 {
		result.Coverage = c.coverages[0]
	} else if len(c.coverages) > 1 {
		result.addFields(map[string][]*Coverage{"coverages": c.coverages})
	}
	return result
}
