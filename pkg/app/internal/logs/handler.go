package logs

import (
	"context"
	"log/slog"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

const maxMessageBytes = 16 << 10

type handler struct {
	logs  *Logs
	attrs []slog.Attr
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= min(h.logs.Level, slog.LevelInfo)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.logs, slices.Concat(h.attrs, attrs)}
}

// WithGroup returns h, because the line formats are flat.
func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	logger := serverLogger
	var attrs []slog.Attr
	addAttr := func(attr slog.Attr) bool {
		if attr.Key == loggerKey {
			logger = attr.Value.String()
		} else {
			attrs = append(attrs, attr)
		}
		return true
	}
	for _, attr := range h.attrs {
		addAttr(attr)
	}
	record.Attrs(addAttr)
	switch logger {
	case toolCallLogger:
		return h.logs.writeObject(ctx, h.logs.toolCalls, attrs)
	case metricsLogger:
		return h.logs.writeObject(ctx, h.logs.metrics, attrs)
	}

	message := record.Message
	for _, attr := range attrs {
		message += " " + attr.Key + "=" + attr.Value.Resolve().String()
	}
	// Redaction comes first, because a truncated or escaped secret might not be detected.
	message, _ = h.logs.Redactor.Redact(message)
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + " [truncated]"
	}
	h.logs.writeEntry(entry{record.Time, record.Level, logger, terminal.EscapeLine(message)})
	return nil
}
