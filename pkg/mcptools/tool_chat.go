package mcptools

import (
	"context"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
)

func newChatTool() *tool {
	return &tool{
		name: "chat", logName: "ChatTool",
		description: "Ask another model: a second opinion, or a question about files too large to read yourself.",
		newHandler:  func() handler { return new(chatHandler) },
	}
}

type chatHandler struct {
	sharedArguments
	priorExchangeCount int
}

func (h *chatHandler) declareArguments(c *call) {
	h.declareShared(c, "The question").Require()
	declareModel(c).List()
	// PAL's clients must send this. The server writes nothing there.
	c.arguments.Ignore("working_directory_absolute_path")
}

func (h *chatHandler) buildRequest(ctx context.Context, c *call) (pipeline.Request, error) {
	thread, err := c.loadThread(ctx, h.continuationID)
	if err != nil {
		return pipeline.Request{}, err
	}
	h.priorExchangeCount = len(thread.ListExchanges())
	return h.newRequest(c), nil
}

func (h *chatHandler) run(ctx context.Context, c *call) (*Result, error) {
	outcome, err := c.runPipeline(ctx, h)
	if err != nil {
		return nil, err
	}
	result := &Result{Status: statusSuccess, ContinuationID: outcome.ThreadID, Content: outcome.Text, Coverage: outcome.Coverage, Sources: outcome.Sources}
	threads, exchangeCount := c.toolset.pipelineConfig.Threads, h.priorExchangeCount+1
	if outcome.ThreadID == "" || threads.IsFull(exchangeCount) {
		return result, nil
	}
	type continuationOffer struct {
		ID             string `json:"continuation_id"`
		RemainingTurns int    `json:"remaining_turns,omitempty"`
	}
	result.Status = "continuation_available"
	return result.addFields(map[string]continuationOffer{"continuation_offer": {outcome.ThreadID, max(threads.MaxTurns-2*exchangeCount+1, 0)}}), nil
}
