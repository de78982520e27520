// Package prompt fits a task, its documents and the thread's history into requests. It does no I/O.
package prompt

import (
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// Settings are the caller's options for generating a response.
type Settings struct {
	Effort      provider.Effort
	Temperature *float64
	Search      provider.SearchMode
	NoStream    bool
}

// A Task is what a tool requests, independent of the model.
type Task struct {
	Settings
	// Text follows the documents in the user message.
	Text string
	// CallerText is the part of Text that the caller wrote, which routing rules read.
	CallerText string
	Set        *document.Set
	Thread     *conversation.Thread
	Format     *provider.JSONFormat
	Tools      []provider.Tool
	// Split sends every document, in as many requests as necessary.
	Split bool
}

// NewBaseRequest returns the request for t without history, documents or model.
func (t *Task) NewBaseRequest() provider.Request {
	return provider.Request{
		Messages: []provider.Message{provider.System(LoadTemplate("system")), provider.User(t.Text, t.Set.Images...)},
		Tools:    t.Tools, JSON: t.Format, Effort: t.Effort, Temperature: t.Temperature, NoStream: t.NoStream,
	}
}

// Sections are the components of [Task.Text].
type Sections struct {
	Instructions string
	Steps        []*conversation.Step
	// PromptLabel, if set, precedes Prompt.
	PromptLabel, Prompt string
	OutputFormat        string
}

// SetText sets Text and CallerText from sections.
func (t *Task) SetText(sections Sections) {
	callerTexts, paragraphs := []string{sections.Prompt}, []string{sections.Instructions}
	for _, step := range sections.Steps {
		callerTexts = append(callerTexts, step.Text)
		paragraphs = append(paragraphs, describeStep(step))
	}
	if sections.PromptLabel != "" {
		sections.Prompt = textfmt.FormatField(sections.PromptLabel, sections.Prompt)
	}
	t.CallerText = textfmt.JoinParagraphs(callerTexts...)
	t.Text = textfmt.JoinParagraphs(append(paragraphs, describeOutdatedDiffs(t.Set.OutdatedDiffs), sections.Prompt, sections.OutputFormat)...)
}

func describeStep(step *conversation.Step) string {
	heading := "Request"
	if step.Number > 0 {
		heading = fmt.Sprintf("The caller's %s step %d%s", step.Tool, step.Number, step.FormatRelation())
	}
	return textfmt.JoinLines(textfmt.FormatField(heading, step.Text),
		textfmt.FormatField("The caller's findings, unverified", step.Findings), textfmt.FormatField("The caller's hypothesis", step.Hypothesis),
		textfmt.FormatField("The caller's confidence", step.Confidence), textfmt.FormatField("Issues that the caller noted", step.Issues...),
		textfmt.FormatField("Code involved", step.Context...), textfmt.FormatField("Files that the caller has checked", step.CheckedFiles...))
}

// describeOutdatedDiffs keeps the model from reviewing an earlier diff as the current one.
func describeOutdatedDiffs(diffs []block.Block) string {
	paths := lists.Distinct(lists.Map(diffs, func(diff block.Block) string { return diff.Path }))
	return textfmt.FormatField("Earlier turns contain diffs that are not part of the current change, for", textfmt.Truncate(strings.Join(paths, "; "), 2000))
}
