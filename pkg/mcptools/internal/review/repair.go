package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// repairJSON requests the response again as valid JSON, and appends that exchange to the response's messages.
func (r *Reviewer) repairJSON(ctx context.Context, exchange dispatch.Exchange, parseErr error) (parsedResponse, error) {
	instruction := fmt.Sprintf(prompt.LoadTemplate("repair"), parseErr)
	repaired, err := r.sendRepair(ctx, exchange, textfmt.JoinParagraphs(instruction, r.Format.Instructions()), exchange.Request.JSON)
	if err != nil {
		return parsedResponse{}, err
	}
	r.Recorder.AddNote(report.NoteResponseRepaired, "the model's first response could not be parsed, so a repair was requested")
	response := exchange.Response
	response.Earlier = slices.Concat(response.Messages(), []provider.Message{provider.User(instruction)})
	// The reasoning belongs to the repair request, whose messages the thread does not contain.
	response.Message = provider.Message{Role: provider.RoleAssistant, Text: repaired.Text}
	response.Truncated, response.Unconfirmed = response.Truncated || repaired.Truncated, response.Unconfirmed || repaired.Unconfirmed
	return parseResponse(repaired.Text, r.Format)
}

// requestCompleted requests the missing "completed" field. It returns nil if the model does not supply it.
func (r *Reviewer) requestCompleted(ctx context.Context, exchange dispatch.Exchange) (completed *bool, text string) {
	repaired, err := r.sendRepair(ctx, exchange, prompt.LoadTemplate("repair_completed"), newJSONFormat("completed", completedField))
	if err != nil {
		return nil, ""
	}
	r.Recorder.AddNote(report.NoteResponseRepaired, `the model's first response had no "completed" field, so a repair was requested`)
	object, err := modeljson.Find(repaired.Text, "completed")
	if err != nil || repaired.Truncated || repaired.Unconfirmed {
		return nil, repaired.Text
	}
	return parseCompleted(object), repaired.Text
}

// sendRepair sends only the response and the instruction, so that a repair does not pay for the code again.
func (r *Reviewer) sendRepair(ctx context.Context, exchange dispatch.Exchange, instruction string, format *provider.JSONFormat) (*provider.Response, error) {
	cacheKey := computeHash(instruction + exchange.Response.Text)
	if text, isCached := r.cache.findRepair(cacheKey); isCached {
		return &provider.Response{Message: provider.Message{Role: provider.RoleAssistant, Text: text}}, nil
	}
	r.Recorder.ReportMilestone(ctx, "requesting a repair of the response")
	original := exchange.Request
	response, err := r.Dispatcher.SendRequest(ctx, provider.Request{
		Messages: []provider.Message{
			original.Messages[0],
			provider.User(block.Join([]block.Block{block.New(block.Plain, "response", exchange.Response.Text+"\n")}, instruction)),
		},
		JSON: format, Effort: provider.EffortLow, MaxTokens: original.MaxTokens, NoToolCalls: true,
		Decision: new(dispatch.PinModel(*original.Decision, exchange.Response.Model)), Reservation: original.Reservation,
	})
	if err != nil {
		r.Recorder.AddNote(report.NoteRepairFailed, "the request to repair the response failed: %s", r.Recorder.DescribeError(err))
		return nil, err
	}
	r.cache.addRepair(cacheKey, response.Text)
	return response, nil
}
