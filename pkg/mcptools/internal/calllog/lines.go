package calllog

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
)

// The values of each record's "logger" attribute.
const (
	serverLogger   = "server"
	activityLogger = "mcp_activity"
	toolCallLogger = "toolcalls"
)

func (r *Recorder) logLine(ctx context.Context, level slog.Level, logger, format string, values ...any) {
	if r.Logger.Enabled(ctx, level) {
		r.Logger.LogAttrs(ctx, level, fmt.Sprintf(format, values...), slog.String("logger", logger))
	}
}

func (r *Recorder) logActivity(ctx context.Context, format string, values ...any) {
	r.logLine(ctx, slog.LevelInfo, activityLogger, format, values...)
}

// LogError writes to the server log. The caller redacts values.
func (r *Recorder) LogError(ctx context.Context, format string, values ...any) {
	r.logLine(ctx, slog.LevelError, serverLogger, format, values...)
}

// Start describes a call whose arguments have been decoded.
type Start struct {
	ArgumentCount int
	// Model is the specified model, or else the default.
	Model                    string
	IsSentinel, HasSentinels bool
}

// LogStart writes the lines that open a call.
func (r *Recorder) LogStart(ctx context.Context, start Start) {
	r.logActivity(ctx, "TOOL_CALL: %s with %d arguments req_id=%s", r.Tool, start.ArgumentCount, r.ID)
	r.logLine(ctx, slog.LevelInfo, serverLogger, "EVENT boundary_model_resolution_attempt input_model=%s tool=%s sentinel_match=%s hidden_router=%s",
		r.quoteValue(start.Model), r.logName, formatBool(start.IsSentinel), formatBool(start.HasSentinels))
}

// LogModelResolved records that the router resolved the sentinel inputModel.
func (r *Recorder) LogModelResolved(ctx context.Context, inputModel, resolvedModel string) {
	r.logLine(ctx, slog.LevelInfo, serverLogger, "EVENT boundary_model_resolved input_model=%s resolved_model=%s tool=%s req_id=%s",
		r.quoteValue(inputModel), r.quoteValue(resolvedModel), r.logName, r.ID)
}

// End describes a finished call.
type End struct {
	Err                    error
	ThreadID               string
	StepNumber, TotalSteps int
	IsPaused               bool
	// ExpertStatus is "Disabled", "Pending" or "Completed".
	ExpertStatus string
	// OmitSummary is for the tools that report on the server itself.
	OmitSummary bool
}

// LogEnd writes the lines that close a call.
func (r *Recorder) LogEnd(ctx context.Context, end End) {
	status, event := "COMPLETE", "TOOL_COMPLETED"
	switch {
	case end.Err != nil && ctx.Err() != nil:
		status, event = "CANCELLED", "TOOL_CANCELLED"
	case end.Err != nil:
		status = "ERROR"
		r.LogError(ctx, "%s failed: %s req_id=%s", r.Tool, textfmt.Truncate(r.Redact(callerror.DescribeForLog(end.Err)), 500), r.ID)
	case end.IsPaused:
		status = "WORKFLOW_PAUSED"
	}
	if !end.OmitSummary {
		metadata, tokens := r.Metadata(), 0
		if usage := metadata.Usage; usage != nil {
			tokens = usage.InputTokens + usage.OutputTokens
		}
		r.logActivity(ctx, "MCP_CALL_SUMMARY: tool=%s status=%s step=%d/%d dur=%.1fs model=%s tokens~=%d cont_id=%s expert=%s req_id=%s",
			r.Tool, status, max(end.StepNumber, 1), max(end.TotalSteps, 1), time.Since(r.StartTime).Seconds(),
			r.quoteValue(metadata.ModelUsed), tokens, r.quoteValue(end.ThreadID), end.ExpertStatus, r.ID)
	}
	r.logActivity(ctx, "%s: %s req_id=%s", event, r.Tool, r.ID)
}

// quoteValue escapes value so that it cannot be parsed as further key=value fields.
func (r *Recorder) quoteValue(value string) string {
	value = cmp.Or(r.Redactor.RedactKeys(value), "-")
	if quoted := strconv.Quote(value); len(quoted) != len(value)+2 || strings.ContainsAny(value, " =") {
		return strings.ReplaceAll(strconv.Quote(r.Redact(value)), "=", `\x3d`)
	}
	return value
}

// formatBool uses Python's spelling, which existing log parsers expect.
func formatBool(value bool) string {
	if value {
		return "True"
	}
	return "False"
}
