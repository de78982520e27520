package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const webSearchTool = "web_search"

// runToolLoop runs request to its final response, and records its progress, notes and tool calls.
func (d *Dispatcher) runToolLoop(ctx context.Context, request *provider.Request, observe func(provider.Event)) (response *provider.Response, err error) {
	model := request.Decision.Models[0]
	log := toolCallLog{startTime: time.Now()}
	defer func() {
		for _, call := range log.finish(response) {
			d.recorder.LogToolCall(ctx, model.Provider, call)
		}
	}()
	for event, err := range provider.Run(ctx, d.Provider, request) {
		if err != nil {
			return nil, err
		}
		if observe != nil {
			observe(event)
		}
		switch event.Kind {
		case provider.EventStart:
			model = *event.Model
			log.endOpenCalls()
			d.recorder.ReportMilestone(ctx, "%s is responding", model.ID)
		case provider.EventToolCall:
			log.calls = append(log.calls, calllog.ToolCall{ToolCall: *event.Call, StartTime: time.Now()})
			d.recorder.ReportMilestone(ctx, "%s", describeToolCall(event.Call.Name))
		case provider.EventDone:
			response = event.Response
		default:
			d.recorder.AddOutputBytes(len(event.Text))
		}
	}
	d.redactResponse(response)
	d.addResponseNotes(request, response)
	return response, nil
}

func describeToolCall(name string) string {
	if name == webSearchTool || name == "$"+webSearchTool {
		return "searching the web"
	}
	return "the model called " + name
}

// redactResponse keeps a key that a service echoes out of the result and the store,
// and therefore out of the requests to the thread's next provider.
func (d *Dispatcher) redactResponse(response *provider.Response) {
	redactKeys := d.recorder.Redactor.RedactKeys
	redactMessage := func(message *provider.Message) {
		message.Text, message.Reasoning = redactKeys(message.Text), redactKeys(message.Reasoning)
		message.ToolCalls = slices.Clone(message.ToolCalls)
		for i, call := range message.ToolCalls {
			message.ToolCalls[i].Arguments = redactKeys(call.Arguments)
		}
	}
	response.Earlier = slices.Clone(response.Earlier)
	for i, message := range response.Earlier {
		if message.Role == provider.RoleAssistant {
			redactMessage(&response.Earlier[i])
		}
	}
	originalText := response.Text
	if redactMessage(&response.Message); response.Text != originalText {
		d.recorder.AddNote(report.NoteResponseRedacted, "the response contained a value in the format of a key, which was replaced by a marker")
	}
}

func (d *Dispatcher) addResponseNotes(request *provider.Request, response *provider.Response) {
	model := response.Model
	d.recorder.AddNotes(report.NoteProvider, response.Notes)
	if response.Truncated {
		d.recorder.AddNote(report.NoteResponseTruncated,
			"the response of %s is incomplete because it reached the output limit; request less output, or continue the thread", model.ID)
	}
	if response.ServedBy != "" && !model.Is(response.ServedBy) {
		d.recorder.AddNote(report.NoteModelChanged, "%s was requested, and %s reports that %s responded", model.ID, model.Provider, response.ServedBy)
	}
	if request.WebSearch && request.Decision.Search && response.Searches == 0 && !request.NoToolCalls {
		d.recorder.AddNote(report.NoteNoWebSearch, "no web search ran for %s, although one was allowed and offered", model.ID)
	}
}

// A toolCallLog times the tool calls of one loop.
type toolCallLog struct {
	startTime  time.Time
	calls      []calllog.ToolCall
	endedCount int
}

func (l *toolCallLog) endOpenCalls() {
	for ; l.endedCount < len(l.calls); l.endedCount++ {
		l.calls[l.endedCount].EndTime = time.Now()
	}
}

// finish returns the calls with their outcomes. response is nil if the loop failed.
func (l *toolCallLog) finish(response *provider.Response) []calllog.ToolCall {
	if response != nil && response.Searches > 0 && len(l.calls) == 0 { // the vendor searched within the request
		l.calls = []calllog.ToolCall{{ToolCall: provider.ToolCall{Name: webSearchTool, Arguments: "{}"}, StartTime: l.startTime}}
	}
	l.endOpenCalls()
	if response == nil {
		return l.calls
	}
	remaining := response.Earlier
	for i := range l.calls {
		call := &l.calls[i]
		index := slices.IndexFunc(remaining, func(message provider.Message) bool {
			return message.Role == provider.RoleTool && message.ToolCallID == call.ID
		})
		if index >= 0 && remaining[index].IsError {
			call.ErrorMessage = remaining[index].Text
		}
		remaining = remaining[index+1:]
		if call.Name == webSearchTool {
			call.Sources = ListSources(response)
		}
	}
	return l.calls
}
