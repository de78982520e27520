package logs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

const password = "correct-horse-battery"

func newConfig(directory string, stderr io.Writer) Config {
	return Config{Directory: directory, ToolCallPath: filepath.Join(directory, "calls", "toolcalls.jsonl"), MaxFileBytes: 20 << 20, Stderr: stderr, Redactor: secrets.New(password)}
}

func readMatchingFiles(t *testing.T, pattern string) (text string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += string(data)
	}
	return text
}

func TestFormatsAndDestinations(t *testing.T) {
	var stderr bytes.Buffer
	config := newConfig(t.TempDir(), &stderr)
	config.Level = slog.LevelWarn
	logs := New(config)
	logs.Logger().Info("not at this level")
	logs.Logger().With("logger", "mcp_activity").Info("TOOL_CALL: chat")
	logs.Logger().Warn("one\nline\x1b[2J "+password, "attempt", 2)
	logs.Logger().Info("tool call", "logger", "toolcalls", "ok", true, "error", nil, "args", json.RawMessage("{\n\"query\": \""+password+"\"}"))
	logs.Close()

	const timestampPattern = `^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`
	for name, expected := range map[string]string{
		"mcp_server.log":        timestampPattern + `,\d{3} - server - WARNING - one\\nline\\u001b\[2J \[REDACTED:.*\] attempt=2\n$`,
		"mcp_activity.log":      timestampPattern + `,\d{3} - mcp_activity - INFO - TOOL_CALL: chat\n$`,
		"calls/toolcalls.jsonl": `^{"ok":true,"error":null,"args":{"query":"\[REDACTED:.*\]"}}\n$`,
	} {
		if actual := readMatchingFiles(t, filepath.Join(config.Directory, name)); !regexp.MustCompile(expected).MatchString(actual) {
			t.Errorf("%s contains %q", name, actual)
		}
	}
	var line struct{ TS, Level, Logger, Msg string }
	if err := json.Unmarshal(stderr.Bytes(), &line); err != nil || !regexp.MustCompile(timestampPattern+"$").MatchString(line.TS) ||
		line.Level != "WARNING" || line.Logger != "server" || !strings.HasPrefix(line.Msg, `one\nline`) {
		t.Errorf("stderr contains %q", stderr.String())
	}
}

// Each Logs has its own descriptors and no shared lock, as a process would.
func TestConcurrentWritersLoseNoLines(t *testing.T) {
	const writerCount, lineCount = 4, 1000
	config := newConfig(t.TempDir(), io.Discard)
	config.MaxFileBytes = 64 << 10
	var group sync.WaitGroup
	for writerIndex := range writerCount {
		group.Go(func() {
			logs := New(config)
			defer logs.Close()
			for i := range lineCount {
				logs.Logger().Info(fmt.Sprintf("writer %d line %d", writerIndex, i))
			}
		})
	}
	group.Wait()
	completeLines := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^\S+ \S+ - server - INFO - (writer \d line \d+)$`).FindAllStringSubmatch(readMatchingFiles(t, filepath.Join(config.Directory, "mcp_server.log*")), -1) {
		completeLines[match[1]] = true
	}
	if backups, _ := filepath.Glob(filepath.Join(config.Directory, "mcp_server.log.*")); len(completeLines) != writerCount*lineCount || len(backups) < 3 {
		t.Errorf("%d lines of %d, in %d backups", len(completeLines), writerCount*lineCount, len(backups))
	}
}

func TestRetentionDeletesOnlyBackups(t *testing.T) {
	config := newConfig(t.TempDir(), io.Discard)
	config.MaxFileBytes = 1024
	unrelatedPath := filepath.Join(config.Directory, "mcp_server.log.0-mine")
	if err := os.WriteFile(unrelatedPath, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	logs := New(config)
	for i := range 1000 {
		logs.Logger().Info(fmt.Sprint("line ", i))
	}
	logs.Close()
	if text := readMatchingFiles(t, filepath.Join(config.Directory, "mcp_server.log*")); len(text) > 7*1024 || !strings.Contains(text, "line 999") || readMatchingFiles(t, unrelatedPath) != "kept" {
		t.Errorf("%d bytes remain, and the unrelated file contains %q", len(text), readMatchingFiles(t, unrelatedPath))
	}
}

func TestUnwritableDirectoryIsReportedOnce(t *testing.T) {
	regularFilePath := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(regularFilePath, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	logs := New(newConfig(regularFilePath, &stderr))
	logs.Logger().Info("first")
	logs.Logger().Info("second")
	logs.Close()
	if text := stderr.String(); strings.Count(text, "cannot be written") != 1 || !strings.Contains(text, "second") {
		t.Errorf("stderr contains %q", text)
	}
}

func TestFailedRotationLosesNoLines(t *testing.T) {
	var errorCount int
	// The backup's name would exceed the file system's limit of 255 characters.
	file := &rotatingFile{path: filepath.Join(t.TempDir(), strings.Repeat("a", 240)), maxBytes: 10, reportError: func(error) { errorCount++ }}
	for range 20 {
		file.writeLine([]byte("line\n"))
	}
	file.close()
	if lineCount := strings.Count(readMatchingFiles(t, file.path), "\n"); lineCount != 20 || errorCount != 1 {
		t.Errorf("%d lines and %d errors, expected 20 and 1", lineCount, errorCount)
	}
}

func TestUnreadStderrDoesNotBlock(t *testing.T) {
	reader, writer := io.Pipe()
	logs := New(newConfig(t.TempDir(), writer))
	for range 400 {
		logs.Logger().Info(strings.Repeat("long ", 2000))
	}
	go func() {
		logs.stderr.flush(1 << 40)
		logs.Close()
		writer.Close()
	}()
	if text, _ := io.ReadAll(reader); !bytes.Contains(text, []byte("lines were dropped")) {
		t.Errorf("stderr received %d bytes and no notice of dropped lines", len(text))
	}
}

// One call logs about eight records.
func BenchmarkCall(b *testing.B) {
	logs := New(newConfig(b.TempDir(), io.Discard))
	defer logs.Close()
	logger := logs.Logger()
	for b.Loop() {
		for _, name := range []string{"server", "server", "mcp_activity", "mcp_activity", "mcp_activity", "mcp_activity", "mcp_activity", "mcp_activity"} {
			logger.LogAttrs(b.Context(), slog.LevelInfo, "TOOL_CALL: chat with 2 arguments req_id=0b8f6d0e-5f0c-4a53-9d6c-7a3c1f1f2e11", slog.String("logger", name))
		}
	}
}
