// Package calllog records the notes, progress and log lines of one tool call.
// It redacts all the text that it records.
package calllog

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
	"uuid"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Config is shared by all the calls of a tool set.
type Config struct {
	Logger     *slog.Logger
	Redactor   *secrets.Redactor
	Hints      callerror.Hints
	NoProgress bool
}

// Redact replaces the secrets in text.
func (c *Config) Redact(text string) string {
	redacted, _ := c.Redactor.Redact(text)
	return redacted
}

// DescribeError returns the redacted message of err, with the host's hints.
func (c *Config) DescribeError(err error) string { return c.Redact(c.Hints.Describe(err)) }

// A Recorder belongs to one call. It is safe for concurrent use.
type Recorder struct {
	Config
	ID, Tool  string
	StartTime time.Time

	logName  string // the tool's name in EVENT lines
	progress progress

	mu             sync.Mutex
	metadata       report.Metadata
	redactionCount int
}

// NewRecorder returns the recorder of a call that starts now.
func NewRecorder(config Config, tool, logName string) *Recorder {
	recorder := &Recorder{Config: config, ID: uuid.New().String(), Tool: tool, StartTime: time.Now(), logName: logName}
	recorder.metadata.Tool = tool
	recorder.progress.milestones = make(chan string, milestoneBufferSize)
	return recorder
}

// AddNote adds a note to the result's metadata, unless it is a duplicate.
func (r *Recorder) AddNote(code report.NoteCode, format string, values ...any) {
	text := r.Redact(fmt.Sprintf(format, values...))
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.metadata.Notes, text) {
		r.metadata.Notes = append(r.metadata.Notes, text)
		r.metadata.NoteCodes = append(r.metadata.NoteCodes, code)
	}
}

// AddNotes adds a note for each element of texts.
func (r *Recorder) AddNotes(code report.NoteCode, texts []string) {
	for _, text := range texts {
		r.AddNote(code, "%s", text)
	}
}

// AddFileNote adds one note that lists paths, if there are any.
func (r *Recorder) AddFileNote(code report.NoteCode, description string, paths []string) {
	if len(paths) > 0 {
		r.AddNote(code, "%s %s: %s", textfmt.FormatCount(len(paths), "file"), description, textfmt.Truncate(strings.Join(paths, ", "), 300))
	}
}

// RedactInput replaces the secrets in the caller's text, and counts them.
func (r *Recorder) RedactInput(text string) string {
	redacted, hits := r.Redactor.Redact(text)
	r.AddRedactions(len(hits))
	return redacted
}

// AddRedactions counts secrets that were replaced outside the collected documents.
func (r *Recorder) AddRedactions(count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.redactionCount += count
}

// RedactionCount returns the sum of the counts that were added.
func (r *Recorder) RedactionCount() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.redactionCount
}

// SetSelectedModel records the first choice of decision, which a failed call reports too.
func (r *Recorder) SetSelectedModel(decision provider.Decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.metadata.Route, r.metadata.ModelUsed, r.metadata.ProviderUsed = decision.Rule, decision.Models[0].ID, decision.Models[0].Provider
}

// SetRespondingModels records the models that produced responses.
func (r *Recorder) SetRespondingModels(responses []*provider.Response) {
	var models, providers []string
	for _, response := range responses {
		models = lists.AppendUnique(models, GetModelID(response))
		providers = lists.AppendUnique(providers, response.Model.Provider)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.metadata.ModelUsed, r.metadata.ProviderUsed = strings.Join(models, ","), strings.Join(providers, ",")
}

// SetUsage records the total usage of the call.
func (r *Recorder) SetUsage(usage *report.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.metadata.Usage = usage
}

// Metadata returns a snapshot of the recorded values.
func (r *Recorder) Metadata() report.Metadata {
	r.mu.Lock()
	defer r.mu.Unlock()
	snapshot := r.metadata
	snapshot.Notes, snapshot.NoteCodes = slices.Clip(snapshot.Notes), slices.Clip(snapshot.NoteCodes)
	return snapshot
}

// RecoverPanic must be deferred. It logs a panic, and sets *err to an error without the panic value.
func (r *Recorder) RecoverPanic(err *error) {
	if value := recover(); value != nil {
		r.LogError(context.Background(), "panic in %s: %s\n%s", r.Tool, r.Redact(fmt.Sprint(value)), debug.Stack())
		*err = fmt.Errorf("%s failed on an internal error; the server's log has the details (req_id=%s)", r.Tool, r.ID)
	}
}

// GetModelID returns the id of the model that produced response, which differs
// from the requested id when a vendor redirects it.
func GetModelID(response *provider.Response) string {
	return cmp.Or(response.ServedBy, response.Model.ID)
}
