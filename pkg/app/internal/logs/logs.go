// Package logs formats slog records and writes them to their destinations: stderr,
// the server and activity logs, and the JSONL logs of function calls and the daemon.
package logs

import (
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

// The "logger" attribute of a record selects its destination.
const (
	loggerKey = "logger"

	serverLogger   = "server"
	activityLogger = "mcp_activity"
	toolCallLogger = "toolcalls"
	metricsLogger  = "ws_metrics"
)

// Config specifies the log destinations and levels.
type Config struct {
	Directory    string // contains every file except the tool call log
	ToolCallPath string // empty disables the tool call log
	MaxFileBytes int64
	// Level filters every destination except the activity log, whose level is Info.
	Level slog.Level
	// Stderr receives JSON lines, or text lines if IsPlainText is true. If IsQuiet
	// is true, it receives only errors about log files.
	Stderr               io.Writer
	IsPlainText, IsQuiet bool
	Redactor             *secrets.Redactor
}

// Logs owns the destinations. No file is opened before its first line.
type Logs struct {
	Config
	stderr                               *writeQueue
	server, activity, toolCalls, metrics *rotatingFile
}

// New returns Logs that must be closed.
func New(config Config) *Logs {
	l := &Logs{Config: config, stderr: &writeQueue{output: config.Stderr}}
	newFile := func(path string) *rotatingFile {
		return &rotatingFile{path: path, maxBytes: config.MaxFileBytes, reportError: l.reportFileError}
	}
	l.server = newFile(filepath.Join(config.Directory, "mcp_server.log"))
	l.activity = newFile(filepath.Join(config.Directory, "mcp_activity.log"))
	l.toolCalls = newFile(config.ToolCallPath)
	l.metrics = newFile(filepath.Join(config.Directory, "ws_daemon.metrics.jsonl"))
	return l
}

// Logger returns a logger that writes to l.
func (l *Logs) Logger() *slog.Logger { return slog.New(handler{logs: l}) }

// Close closes the files, and waits up to one second for queued stderr output.
func (l *Logs) Close() {
	for _, file := range []*rotatingFile{l.server, l.activity, l.toolCalls, l.metrics} {
		file.close()
	}
	l.stderr.flush(time.Second)
}

func (l *Logs) reportFileError(err error) {
	message := terminal.EscapeLine("a log file cannot be written or rotated: " + err.Error())
	l.writeStderr(entry{time.Now(), slog.LevelWarn, serverLogger, message})
}

func (l *Logs) writeStderr(e entry) {
	if l.IsPlainText || l.IsQuiet {
		l.stderr.enqueue(e.formatText())
	} else {
		l.stderr.enqueue(e.formatJSON())
	}
}

func (l *Logs) writeEntry(e entry) {
	line := e.formatText()
	if e.logger == activityLogger && e.level >= slog.LevelInfo {
		l.activity.writeLine(line)
	}
	if e.level >= l.Level {
		l.server.writeLine(line)
		if !l.IsQuiet {
			l.writeStderr(e)
		}
	}
}

func (l *Logs) writeObject(ctx context.Context, destination *rotatingFile, attrs []slog.Attr) error {
	if destination.path == "" {
		return nil
	}
	var object strings.Builder
	record := slog.NewRecord(time.Time{}, slog.LevelInfo, "", 0)
	record.AddAttrs(attrs...)
	err := slog.NewJSONHandler(&object, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.LevelKey || attr.Key == slog.MessageKey {
			return slog.Attr{}
		}
		return attr
	}}).Handle(ctx, record)
	line, _ := l.Redactor.Redact(object.String())
	destination.writeLine([]byte(terminal.EscapeText(line)))
	return err
}
