package mcptools

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jobs"
)

const resultToolName = "result"

func newResultTool() *tool {
	return &tool{
		name: resultToolName, logName: "ResultTool", isInstant: true,
		description: "Get the result of a pending call, fetch its next page, or cancel it.",
		newHandler:  func() handler { return &resultHandler{jobs.FetchRequest{Page: 1}} },
	}
}

type resultHandler struct{ jobs.FetchRequest }

// cancellationFields mark the result of a call that was cancelled.
type cancellationFields struct {
	IsCancelled bool `json:"cancelled"`
}

func (h *resultHandler) declareArguments(c *call) {
	c.arguments.Add("call_id", &h.CallID, c.redactKeys(args.Name()), "The id from a pending or paged result").List().Require()
	c.arguments.Add("page", &h.Page, args.Int(1, math.MaxInt32), "The page to return, from 1").List()
	c.arguments.Add("cancel", &h.Cancel, args.Bool(), "Stops the call if it is still running").List()
}

func (h *resultHandler) run(ctx context.Context, c *call) (*Result, error) {
	h.CallID, h.Timeout, h.OnProgress = strings.ToLower(h.CallID), c.toolset.config.limits.Wait, c.recorder.SetProgress
	ownResult := new(Result).addFields(map[string]string{"call_id": h.CallID})
	stored, err := c.toolset.jobs.Fetch(ctx, h.FetchRequest)
	switch {
	case err != nil:
		return ownResult, err
	case stored.Pages == 0:
		return c.newPendingResult(h.CallID, stored.Progress), nil
	case stored.Page == "":
		return ownResult, fmt.Errorf("there is no page %d; this result has %s", h.Page, textfmt.FormatCount(stored.Pages, "page"))
	}
	var decoded struct {
		commonFields
		cancellationFields
	}
	if err := json.Unmarshal([]byte(stored.Page), &decoded); err != nil {
		return ownResult, err
	}
	// A response that arrived before the cancellation has been paid for, so it is returned.
	if h.Cancel && decoded.IsCancelled {
		ownResult.Status, ownResult.Content = statusSuccess, "The call has stopped."
		return ownResult, nil
	}
	result := Result(decoded.commonFields)
	result.IsError, result.storedJSON = stored.Failed, []byte(stored.Page)
	return &result, nil
}
