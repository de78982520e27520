package mcptools

import (
	"context"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func newAPILookupTool() *tool {
	return &tool{
		name: "apilookup", logName: "LookupTool",
		description: "Search the web for current API docs, with sources.",
		newHandler:  func() handler { return new(apiLookupHandler) },
	}
}

type apiLookupHandler struct{ sharedArguments }

func (h *apiLookupHandler) declareArguments(c *call) {
	h.declareShared(c, "The question").Require()
	declareModel(c)
	c.restrictListedArguments("prompt")
}

func (h *apiLookupHandler) buildRequest(ctx context.Context, c *call) (pipeline.Request, error) {
	if c.arguments.IsGiven("use_websearch") && !*h.search {
		return pipeline.Request{}, callerror.Invalidf("apilookup always searches the web; omit use_websearch, or call chat")
	}
	if _, err := c.loadThread(ctx, h.continuationID); err != nil {
		return pipeline.Request{}, err
	}
	if h.search != nil && !*h.search {
		return pipeline.Request{}, callerror.Invalidf("the thread has use_websearch: false; send use_websearch: true, or omit continuation_id")
	}
	request := h.newRequest(c)
	request.Settings.Search, request.Selection.RequiresSearch = provider.SearchEnabled, true
	request.Instructions = textfmt.JoinLines(prompt.LoadTemplate("apilookup"), "Today is "+time.Now().Format(time.DateOnly)+".")
	return request, nil
}

func (h *apiLookupHandler) run(ctx context.Context, c *call) (*Result, error) {
	outcome, err := c.runPipeline(ctx, h)
	if err != nil {
		return nil, err
	}
	result := &Result{Status: statusSuccess, ContinuationID: outcome.ThreadID, Content: outcome.Text, Coverage: outcome.Coverage, Sources: outcome.Sources}
	if outcome.Response.Searches == 0 && len(outcome.Sources) == 0 {
		result.Content = textfmt.JoinParagraphs("The model ran no web search, so this answer has no sources and may be outdated.", result.Content)
	}
	return result, nil
}
