package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
)

const (
	maxCallsPerRound = 32
	toolErrorPrefix  = "Error: "
)

var (
	errResultOmitted = errors.New("the result was omitted, because it exceeds the remaining token budget")
	errCallDenied    = errors.New("the user denied this tool call")
)

// A toolExecution is one tool call and its outcome.
type toolExecution struct {
	call     ToolCall
	tool     *Tool // nil if the call is rejected without being executed
	result   ToolResult
	err      error
	panicErr *PanicError
}

// executeToolCalls executes calls concurrently and appends a tool message for each,
// except for the calls that await approval, which it returns.
func (l *toolLoop) executeToolCalls(ctx context.Context, calls []ToolCall, offeredTools []Tool) (deferred []ToolCall, err error) {
	l.request.RequiredTool = "" // otherwise the model could never produce a final response
	l.checkpoints = append(l.checkpoints, checkpoint{len(l.request.Messages), len(l.total.Sources), l.total.Searches})
	executions, deferred := l.planExecutions(ctx, calls, slices.Concat(l.request.Tools, offeredTools))
	for i := range min(len(executions), maxCallsPerRound) {
		if !l.yield(Event{Kind: EventToolCall, Call: new(executions[i].call)}, nil) {
			return nil, errConsumerStopped
		}
	}
	var group sync.WaitGroup
	for i := range executions {
		switch execution := &executions[i]; {
		case execution.tool == nil:
		case i == len(executions)-1: // avoids a goroutine in the common case of one call
			execution.runTool(ctx, l.request.ToolMiddleware)
		default:
			group.Go(func() { execution.runTool(ctx, l.request.ToolMiddleware) })
		}
	}
	group.Wait()

	for _, execution := range executions {
		l.chargeUsage(Usage{CostUSD: execution.result.CostUSD})
		if execution.panicErr != nil && err == nil {
			err = execution.panicErr
		}
		// The caller can observe the errors of its own tools, but not those of the adapter's.
		if execution.err != nil && slices.ContainsFunc(offeredTools, func(tool Tool) bool { return tool.Name == execution.call.Name }) {
			l.addNotes(execution.err.Error())
		}
	}
	for _, result := range l.appendToolResults(ctx, executions) {
		if !l.yield(Event{Kind: EventToolResult, Result: &result}, nil) {
			return nil, errConsumerStopped
		}
	}
	return deferred, cmp.Or(err, ctx.Err())
}

// planExecutions assigns a tool or an error to each call, and reserves the tools' costs.
func (l *toolLoop) planExecutions(ctx context.Context, calls []ToolCall, tools []Tool) (executions []toolExecution, deferred []ToolCall) {
	requiredCost := l.request.computeMaxCost(l.model, l.estimateInputTokens()) // of the request that follows
	for i, call := range calls {
		execution := toolExecution{call: call}
		index := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == call.Name })
		isApproved, isDecided := l.request.Approvals[call.ID]
		switch {
		case i >= maxCallsPerRound:
			execution.err = fmt.Errorf("at most %d tool calls are executed in one round", maxCallsPerRound)
		case isDecided && !isApproved:
			execution.err = errCallDenied
		case index >= 0 && tools[index].Deferred && !isDecided:
			deferred = append(deferred, call)
			continue
		case index < 0 || tools[index].Run == nil:
			execution.err = fmt.Errorf("there is no tool named %q", call.Name)
		case tools[index].MaxCostUSD > 0 && l.request.Reservation.Extend(ctx, requiredCost.add(Cost{USD: tools[index].MaxCostUSD})) != nil:
			execution.err = fmt.Errorf("some calls of %s were not executed, because they would exceed the spending cap", call.Name)
		default:
			requiredCost.USD += tools[index].MaxCostUSD
			execution.tool = &tools[index]
		}
		executions = append(executions, execution)
	}
	return executions, deferred
}

func (e *toolExecution) runTool(ctx context.Context, middleware []ToolMiddleware) {
	// The caller cannot recover a panic in another goroutine, so it is returned as an error.
	defer func() {
		if value := recover(); value != nil {
			e.panicErr = &PanicError{Tool: e.call.Name, Value: value, Stack: debug.Stack()}
			e.err = fmt.Errorf("tool %q failed with an internal error", e.call.Name)
		}
	}()
	run := ToolFunc(func(ctx context.Context, call ToolCall) (ToolResult, error) { return e.tool.Run(ctx, call.Arguments) })
	for _, wrap := range slices.Backward(middleware) {
		run = wrap(run)
	}
	e.result, e.err = run(ctx, e.call)
}

// appendToolResults appends a tool message for each execution. A result that exceeds the
// input limit or the reservation is replaced by an error, and tool calls are disabled.
func (l *toolLoop) appendToolResults(ctx context.Context, executions []toolExecution) []ToolCallResult {
	results := make([]ToolCallResult, len(executions))
	for i, execution := range executions {
		result := ToolCallResult{Call: execution.call, Text: cmp.Or(execution.result.Text, "(empty)"), Err: execution.err}
		if result.Err != nil {
			result.Text = toolErrorPrefix + result.Err.Error()
		}
		if l.request.Redact != nil {
			result.Text = l.request.Redact(result.Text)
		}
		// After cancellation no request follows, and the partial response must keep the result.
		if !l.canSendInput(ctx, l.estimateInputTokens()+messageOverheadTokens+EstimateTokens(result.Text)) && ctx.Err() == nil {
			result.Text, result.Err = toolErrorPrefix+errResultOmitted.Error(), errResultOmitted
			l.disableToolCalls("some tool results exceeded the context window or the spending cap and were omitted")
		}
		if result.Err == nil {
			l.total.Sources = appendUniqueSources(l.total.Sources, execution.result.Sources)
			if execution.result.Searched {
				l.total.Searches++
			}
		}
		l.request.Messages = append(l.request.Messages, Message{Role: RoleTool, ToolCallID: result.Call.ID, Text: result.Text, IsError: result.Err != nil})
		results[i] = result
	}
	return results
}

// canSendInput reports whether the input limit and the reservation allow a request of inputTokens.
func (l *toolLoop) canSendInput(ctx context.Context, inputTokens int) bool {
	cost := l.model.computeCost(inputTokens, l.request.computeOutputLimit(l.model, inputTokens))
	return inputTokens <= l.model.InputLimit() && l.request.Reservation.Extend(ctx, cost) == nil
}

// A checkpoint is the state of a tool loop before one round's tool results were appended.
type checkpoint struct{ messageCount, sourceCount, searchCount int }

// withdrawToolResults replaces the latest tool results with an error, after the provider reported an
// overflow. Each call withdraws twice as many rounds as the previous one, which bounds the retries.
func (l *toolLoop) withdrawToolResults() {
	keptCount := max(len(l.checkpoints)-1<<l.withdrawalCount, 0)
	restored := l.checkpoints[keptCount]
	l.checkpoints, l.withdrawalCount = l.checkpoints[:keptCount], l.withdrawalCount+1
	l.total.Sources, l.total.Searches = slices.Clip(l.total.Sources[:restored.sourceCount]), restored.searchCount
	l.request.Messages, l.estimatedMessageCount = slices.Clone(l.request.Messages), 0
	for i := restored.messageCount; i < len(l.request.Messages); i++ {
		if message := &l.request.Messages[i]; message.Role == RoleTool {
			message.Text, message.IsError = toolErrorPrefix+errResultOmitted.Error(), true
		}
	}
	l.disableToolCalls("the last tool results did not fit the context window and were omitted")
}
