package mcptools

import (
	"context"
	"errors"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
)

// SendChat runs the tool chat. Like the other typed methods, it is equivalent to [Toolset.Call], and also returns an
// error if the call fails. The result is never nil: after a failure it contains the usage, notes and coverage so far.
func (s *Toolset) SendChat(ctx context.Context, request ChatRequest) (*Result, error) {
	return s.callTyped(ctx, "chat", request, request.OnProgress)
}

// ReviewCode runs the tool codereview. The findings are in [Result.Analysis]. A nil error does
// not mean that the code passed; use [Result.VerdictAt] for that. See also [Toolset.SendChat].
func (s *Toolset) ReviewCode(ctx context.Context, request ReviewRequest) (*Result, error) {
	return s.callTyped(ctx, "codereview", request, request.OnProgress)
}

// RequestConsensus runs the tool consensus. Read [Result.Responses] and [Result.Tally]. See also [Toolset.SendChat].
func (s *Toolset) RequestConsensus(ctx context.Context, request ConsensusRequest) (*Result, error) {
	return s.callTyped(ctx, "consensus", request, request.OnProgress)
}

// TraceCode runs the tool tracer, which calls no model. Read [Result.Trace]. See also [Toolset.SendChat].
func (s *Toolset) TraceCode(ctx context.Context, request TraceRequest) (*Result, error) {
	return s.callTyped(ctx, "tracer", request, request.OnProgress)
}

// callTyped passes request through the JSON form, so that validation, inheritance and logging have one implementation.
func (s *Toolset) callTyped[Request any](ctx context.Context, name string, request Request, onProgress func(string)) (*Result, error) {
	t, err := s.findTool(name)
	if err != nil {
		return s.newErrorResult(err), err
	}
	arguments, err := encodeArguments(request)
	if err != nil {
		err = callerror.Invalidf("bad arguments: %w", err)
		return s.newErrorResult(err), s.describeError(err)
	}
	c := s.newCall(t, arguments, nil)
	result := c.runToCompletion(ctx, onProgress)
	if result.IsError && c.err == nil { // the call did not start
		return result, errors.New(result.Content)
	}
	return result, s.describeError(c.err)
}
