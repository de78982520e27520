package render

import (
	"context"
	"io"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/patch"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// The types of the Reviewdog Diagnostic Format.
type (
	rdjsonResult struct {
		Source struct {
			Name string `json:"name"`
		} `json:"source"`
		Diagnostics []rdjsonDiagnostic `json:"diagnostics"`
	}
	rdjsonDiagnostic struct {
		Message  string `json:"message"`
		Severity string `json:"severity"`
		Location struct {
			Path  string      `json:"path,omitempty"`
			Range rdjsonRange `json:"range,omitzero"`
		} `json:"location"`
		Code struct {
			Value string `json:"value"`
		} `json:"code,omitzero"`
		Suggestions []rdjsonSuggestion `json:"suggestions,omitempty"`
		// OriginalOutput is what reviewdog's local reporter prints.
		OriginalOutput string `json:"original_output"`
	}
	rdjsonSuggestion struct {
		Range rdjsonRange `json:"range"`
		Text  string      `json:"text"`
	}
	// A range without columns consists of complete lines, and includes its last line.
	rdjsonRange struct {
		Start rdjsonPosition `json:"start"`
		End   rdjsonPosition `json:"end,omitzero"`
	}
	rdjsonPosition struct {
		Line int `json:"line"`
	}
)

// WriteRDJSON writes the counted findings for reviewdog. Messages are Markdown, because
// reviewdog posts them as comments. An incomplete review adds an error with no location.
func WriteRDJSON(ctx context.Context, output io.Writer, review Review) error {
	review.warnAboutExclusions()
	result := rdjsonResult{Diagnostics: []rdjsonDiagnostic{}}
	result.Source.Name = programName
	for _, finding := range review.listCountedFindings() {
		result.Diagnostics = append(result.Diagnostics, newDiagnostic(ctx, review, finding))
	}
	if failure := review.describeFailure(); failure != "" {
		message := escapeMarkdown(textfmt.JoinLines(append([]string{failure}, listOmissions(review.Result)...)...))
		result.Diagnostics = append(result.Diagnostics, rdjsonDiagnostic{Message: message, Severity: "ERROR", OriginalOutput: message})
	}
	return WriteJSON(output, result)
}

func newDiagnostic(ctx context.Context, review Review, finding mcptools.Finding) rdjsonDiagnostic {
	severities := map[mcptools.Severity]string{mcptools.Critical: "ERROR", mcptools.High: "ERROR", mcptools.Medium: "WARNING", mcptools.Low: "INFO"}
	diagnostic := rdjsonDiagnostic{Severity: severities[finding.Severity], OriginalOutput: terminal.EscapeLine(formatSummaryLine(finding))}
	diagnostic.Location.Path, diagnostic.Location.Range.Start.Line = patch.UnquotePath(finding.File), finding.Line
	diagnostic.Code.Value = finding.ID

	var removedLines, edits string
	if finding.Side == report.SideOld {
		removedLines = "The change removes this code:\n\n" + formatCodeBlock("", finding.Quote)
	}
	if suggestion, err := review.Resolver.BuildSuggestion(ctx, finding); err == nil {
		lines := rdjsonRange{rdjsonPosition{suggestion.FirstLine}, rdjsonPosition{suggestion.LastLine}}
		diagnostic.Suggestions = []rdjsonSuggestion{{lines, suggestion.Text}}
	} else {
		edits = formatMarkdownEdits(finding)
	}
	diagnostic.Message = textfmt.JoinParagraphs(formatMarkdownTitle(finding), removedLines, formatMarkdownFields(finding), edits,
		"To dismiss: "+formatCodeSpan(formatDismissCommand(finding.ID)))
	return diagnostic
}
