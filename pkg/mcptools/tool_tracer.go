package mcptools

import (
	"cmp"
	"context"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/retrieval"
)

const maxTraceDepth = 20

func newTracerTool() *tool {
	return &tool{
		name: "tracer", logName: "TracerTool",
		description: "Find a function's callers, callees, definition or tests, or a file's outline. Parsed from source, with no model.",
		newHandler: func() handler {
			return &tracerHandler{request: retrieval.TraceRequest{Query: codegraph.Query{Direction: "both", Depth: 2}}}
		},
	}
}

type tracerHandler struct {
	step                   conversation.Step
	request                retrieval.TraceRequest
	prompt, continuationID string
}

func (h *tracerHandler) declareArguments(c *call) {
	request := &h.request
	c.arguments.Add("target", &request.Target, c.newRedactedText(), "Function, Type.method, file:line or file").Inherit().ListWithDescription()
	declareFiles(c, &h.step.Inputs, "Where the target is; default: the project")
	c.arguments.Add("direction", &request.Direction, retrieval.NewDirectionKind(), "The calls to follow; both by default").Inherit().List()
	c.arguments.Add("depth", &request.Depth, args.Int(1, maxTraceDepth), "The number of call levels to follow; 2 by default").Inherit().List()
	c.arguments.Add("trace_mode", &request.Mode, args.OneOf("precision", "dependencies", "definition", "outline", "tests", "ask"),
		"What to return: calls (precision, the default), imports and users, the source, a file's definitions, or tests").Inherit().List()
	c.arguments.Add("mermaid", &request.Mermaid, args.Bool(), "Adds a Mermaid diagram of the calls").Inherit().List()
	c.arguments.Add("target_description", &request.Description, c.newRedactedText(), "Text that mentions the target, if target is not set").Inherit()
	c.arguments.Add("prompt", &h.prompt, c.newRedactedText(), "The same as target_description")
	declareContinuationID(c, &h.continuationID)
	c.arguments.Ignore("use_assistant_model")
	declareStepPosition(c, &h.step)
	declareStepFindings(c, &h.step)
}

func (h *tracerHandler) run(ctx context.Context, c *call) (*Result, error) {
	thread, err := c.loadThread(ctx, h.continuationID)
	if err != nil {
		return nil, err
	}
	if !c.isStepped() {
		return h.runTrace(ctx, c, []*conversation.Step{c.pipeline.RedactStep(&h.step)})
	}
	c.beginStep(ctx, thread, &h.step)
	step := c.pipeline.RedactStep(&h.step)
	switch {
	case step.HasNext && step.Number == 1 && h.request.Mode == "ask":
		return c.saveStep(ctx, thread, step, "mode_selection_required",
			"Choose a trace_mode: precision for the call chain, dependencies for imports and users. "+c.describeNextStep(step))
	case step.HasNext:
		return c.saveStep(ctx, thread, step, "pause_for_tracing", "Recorded. The last step runs the trace. "+c.describeNextStep(step))
	}
	traced, err := h.runTrace(ctx, c, thread.ListToolSteps(step))
	if err != nil {
		return nil, err
	}
	result, err := c.saveStep(ctx, thread, step, "tracing_complete", "")
	if err != nil {
		return nil, err
	}
	result.Content, result.Coverage, result.details = traced.Content, traced.Coverage, append(result.details, traced.details...)
	return result, nil
}

// runTrace traces through the files of steps, the last of which is the current one.
func (h *tracerHandler) runTrace(ctx context.Context, c *call, steps []*conversation.Step) (*Result, error) {
	request := h.request
	if !c.arguments.IsGiven("target") && c.arguments.IsGiven("target_description", "prompt") { // these override an inherited target
		request.Target, request.Description = "", cmp.Or(h.prompt, request.Description)
	}
	request.Description = cmp.Or(request.Description, h.prompt, steps[len(steps)-1].Text)
	request.Paths = conversation.MergeStepInputs(steps).Files
	if request.Target == "" && request.Description == "" {
		return nil, callerror.Invalidf("tracer needs a target: a function, Type.method or file:line")
	}
	trace, err := c.pipeline.Trace(ctx, request)
	if err != nil {
		return nil, err
	}
	// The names come from unredacted source. Key redaction keeps JSON valid.
	redactKeys := c.recorder.Redactor.RedactKeys
	details := [][]byte{[]byte(redactKeys(string(jsonobject.Encode(trace))))}
	return &Result{Status: statusSuccess, Content: redactKeys(trace.Text), Coverage: trace.Coverage, details: details}, nil
}
