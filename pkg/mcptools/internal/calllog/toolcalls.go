package calllog

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxLoggedArgumentBytes = 1024

// A ToolCall is a model's function call or web search. It has no result field,
// because results contain file text.
type ToolCall struct {
	provider.ToolCall
	StartTime, EndTime time.Time
	Sources            []report.Source
	ErrorMessage       string
}

// LogToolCall writes one record to the "toolcalls" logger.
func (r *Recorder) LogToolCall(ctx context.Context, providerName string, call ToolCall) {
	arguments := json.RawMessage(r.Redact(call.Arguments))
	if len(arguments) > maxLoggedArgumentBytes || !json.Valid(arguments) {
		arguments = jsonobject.Encode(map[string]string{"text": textfmt.Truncate(string(arguments), 256)})
	}
	var errorMessage *string
	if call.ErrorMessage != "" {
		errorMessage = new(textfmt.Truncate(call.ErrorMessage, 256))
	}
	r.Logger.LogAttrs(ctx, slog.LevelInfo, "tool call", slog.String("logger", toolCallLogger),
		slog.String("provider", providerName), slog.String("tool_name", textfmt.Truncate(call.Name, 80)), slog.Any("args", arguments),
		slog.Float64("start_ts", float64(call.StartTime.UnixMilli())/1e3), slog.Float64("end_ts", float64(call.EndTime.UnixMilli())/1e3),
		slog.Int64("latency_ms", call.EndTime.Sub(call.StartTime).Milliseconds()), slog.Any("citations", append([]report.Source{}, call.Sources...)),
		slog.Bool("ok", errorMessage == nil), slog.Any("error", errorMessage), slog.String("req_id", r.ID))
}
