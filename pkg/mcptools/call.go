package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jobs"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
)

const maxArgumentBytes = 32 << 20

// A handler decodes the arguments of one call and produces its result.
type handler interface {
	// declareArguments binds the handler's fields to the arguments of c.
	declareArguments(c *call)
	// run may return, together with an error, a result whose fields the error result keeps.
	run(ctx context.Context, c *call) (*Result, error)
}

// A requestBuilder is a handler that sends its call through the pipeline.
type requestBuilder interface {
	// buildRequest returns pipeline.ErrNoSingleModel if this call would not be sent to a model.
	buildRequest(ctx context.Context, c *call) (pipeline.Request, error)
}

// A call is the JSON side of one tool call: its arguments and its result.
type call struct {
	toolset  *Toolset
	tool     *tool
	recorder *calllog.Recorder
	pipeline *pipeline.Pipeline

	rawArguments     json.RawMessage
	arguments        args.Set
	unknownArguments []string
	model            string // as the caller specified it

	// step and expertStatus are for the log.
	step         conversation.StepPosition
	expertStatus string

	result *Result
	err    error
}

func (s *Toolset) newCall(t *tool, arguments json.RawMessage, listClientRoots func(context.Context) ([]string, error)) *call {
	recorder := calllog.NewRecorder(s.logConfig, t.name, t.logName)
	return &call{
		toolset: s, tool: t, rawArguments: arguments, expertStatus: "Disabled",
		recorder: recorder, pipeline: pipeline.New(&s.pipelineConfig, recorder, listClientRoots),
	}
}

// runToCompletion runs the call, and returns its complete result.
func (c *call) runToCompletion(ctx context.Context, onProgress func(string)) *Result {
	if err := c.toolset.jobs.RunToCompletion(ctx, jobs.Job{Recorder: c.recorder, Run: c.execute, OnProgress: onProgress}); err != nil {
		return c.toolset.newErrorResult(err)
	}
	return c.result
}

// execute sets c.result and c.err.
func (c *call) execute(ctx context.Context) {
	c.result, c.err = c.runHandler(ctx)
	if c.err != nil && ctx.Err() != nil {
		c.err = context.Cause(ctx)
	}
	if c.err != nil {
		c.result = c.convertError(c.result, c.err)
	}
	if errors.Is(c.err, callerror.ErrRootsRequired) {
		return
	}
	if c.err != nil {
		c.toolset.recentErrors.add(c.tool.name + ": " + c.result.Content)
	}
	c.copyMetadata()
	if c.toolset.config.defaults.Activity && c.result.storedJSON == nil {
		c.result.Activity = c.describeActivity()
	}
	c.recorder.LogEnd(ctx, calllog.End{
		Err: c.err, ThreadID: c.result.ContinuationID, ExpertStatus: c.expertStatus, OmitSummary: c.tool.isInstant,
		StepNumber: c.step.Number, TotalSteps: c.step.Total, IsPaused: c.step.HasNext,
	})
}

func (c *call) runHandler(ctx context.Context) (result *Result, err error) {
	defer c.recorder.RecoverPanic(&err)
	h, err := c.decodeArguments(ctx)
	if err != nil {
		return nil, err
	}
	return h.run(ctx, c)
}

func (c *call) route(ctx context.Context, shouldPack bool) (_ *dispatch.Participant, err error) {
	defer c.recorder.RecoverPanic(&err)
	h, err := c.decodeArguments(ctx)
	if err != nil {
		return nil, err
	}
	builder, usesPipeline := h.(requestBuilder)
	if !usesPipeline {
		return nil, pipeline.ErrNoSingleModel
	}
	request, err := builder.buildRequest(ctx, c)
	if err != nil {
		return nil, err
	}
	return c.pipeline.Route(ctx, request, shouldPack)
}

// runPipeline builds the request of builder and runs it.
func (c *call) runPipeline(ctx context.Context, builder requestBuilder) (pipeline.Outcome, error) {
	request, err := builder.buildRequest(ctx, c)
	if err != nil {
		return pipeline.Outcome{}, err
	}
	outcome, err := c.pipeline.Run(ctx, request)
	if outcome.Response != nil && (request.Review != nil || request.Consensus != nil) {
		c.expertStatus = "Completed"
	}
	return outcome, err
}

func (c *call) newHandler() handler {
	h := c.tool.newHandler()
	h.declareArguments(c)
	// Some clients add these two to every call. A handler that uses one has declared it already.
	c.arguments.Ignore("model", "estimated_tokens")
	return h
}

func (c *call) decodeArguments(ctx context.Context) (handler, error) {
	if len(c.rawArguments) > maxArgumentBytes {
		return nil, fmt.Errorf("the arguments exceed the limit of %d MiB; specify files instead of pasting their content", maxArgumentBytes>>20)
	}
	h := c.newHandler()
	unknown, err := c.arguments.Decode(c.rawArguments)
	dispatchConfig := &c.toolset.pipelineConfig.Dispatch
	model := cmp.Or(c.model, dispatchConfig.DefaultModel)
	c.recorder.LogStart(ctx, calllog.Start{
		ArgumentCount: c.arguments.CountGiven() + len(unknown),
		Model:         model, IsSentinel: dispatchConfig.IsAuto(model), HasSentinels: len(dispatchConfig.Sentinels) > 0,
	})
	c.addUnknownArguments(unknown)
	if err != nil {
		return nil, callerror.Invalidf("bad arguments: %w", err)
	}
	return h, nil
}

// convertError marks partial, which may be nil, as the result of a failed call.
func (c *call) convertError(partial *Result, err error) *Result {
	result := cmp.Or(partial, new(Result))
	result.Status, result.Content, result.IsError = statusError, c.recorder.DescribeError(err), true
	if errors.Is(err, callerror.ErrInvalid) && c.isStepped() {
		result.Status = c.tool.name + "_failed"
	}
	if unreadable, ok := errors.AsType[*callerror.UnreadableError](err); ok {
		result.Coverage = unreadable.Coverage
	}
	if errors.Is(err, context.Canceled) {
		result.addFields(cancellationFields{IsCancelled: true})
	}
	return result
}

// copyMetadata leaves a stored result with the metadata of the call that produced it.
func (c *call) copyMetadata() {
	if c.result.storedJSON == nil {
		c.result.Metadata = c.recorder.Metadata()
	}
}

func (c *call) describeActivity() string {
	line := fmt.Sprintf("%s: %s in %.1fs", c.tool.name, c.result.Status, time.Since(c.recorder.StartTime).Seconds())
	if metadata := c.result.Metadata; metadata.Usage != nil {
		line += fmt.Sprintf(", %s, %d tokens", metadata.ModelUsed, metadata.Usage.InputTokens+metadata.Usage.OutputTokens)
	}
	return line + " (req_id=" + c.recorder.ID + ")"
}
