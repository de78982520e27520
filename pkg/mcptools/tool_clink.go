package mcptools

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
)

// ClinkToolName is the name of the tool that [WithClink] adds.
const ClinkToolName = "clink"

var clinkRoleInstructions = map[string]string{
	"planner":      "Respond with an implementation plan: numbered steps in dependency order, each with its risks and how to verify it.",
	"codereviewer": "Respond with a code review: defects in order of severity, each with its file, line, consequence and fix.",
}

func newClinkTool(modelsByCLIName map[string]string) *tool {
	return &tool{
		name: ClinkToolName, logName: "CLinkTool",
		description: "Ask a model through its vendor's CLI.",
		newHandler:  func() handler { return &clinkHandler{modelsByCLIName: modelsByCLIName} },
	}
}

// A clinkHandler is a chat whose model is selected by cli_name.
type clinkHandler struct {
	chatHandler
	modelsByCLIName map[string]string
	cliName, role   string
}

func (h *clinkHandler) listCLINames() []string { return slices.Sorted(maps.Keys(h.modelsByCLIName)) }

func (h *clinkHandler) declareArguments(c *call) {
	h.declareShared(c, "The question").Require()
	for _, param := range c.arguments.Params() { // tools/list has a size limit
		param.IsListed = slices.Contains([]string{"prompt", "files", "continuation_id"}, param.Name)
	}
	c.arguments.Add("cli_name", &h.cliName, args.OneOf(h.listCLINames()...), "The CLI to run; required if several are enabled").List().Inherit()
	c.arguments.Add("role", &h.role, args.OneOf("default", "planner", "codereviewer"), "Requests a plan or a code review")
}

func (h *clinkHandler) buildRequest(ctx context.Context, c *call) (pipeline.Request, error) {
	if err := h.applyArguments(ctx, c); err != nil {
		return pipeline.Request{}, err
	}
	return h.chatHandler.buildRequest(ctx, c)
}

// applyArguments converts cli_name and role to the model and the prompt of a chat.
func (h *clinkHandler) applyArguments(ctx context.Context, c *call) error {
	if _, err := c.loadThread(ctx, h.continuationID); err != nil {
		return err
	}
	if cliNames := h.listCLINames(); len(cliNames) == 1 {
		h.cliName = cliNames[0]
	} else if h.cliName == "" {
		return callerror.Invalidf("cli_name is required, because several CLIs are enabled: %s", strings.Join(cliNames, ", "))
	}
	c.model, h.prompt = h.modelsByCLIName[h.cliName], textfmt.JoinParagraphs(h.prompt, clinkRoleInstructions[h.role])
	return nil
}

func (h *clinkHandler) run(ctx context.Context, c *call) (*Result, error) {
	if err := h.applyArguments(ctx, c); err != nil {
		return nil, err
	}
	return h.chatHandler.run(ctx, c)
}
