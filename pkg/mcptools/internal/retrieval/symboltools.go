package retrieval

import (
	"context"
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
)

const (
	maxSymbolTokens = 8000
	// minBodyTokens is the smallest remaining budget for which another body is returned.
	minBodyTokens        = 200
	maxListedDefinitions = 50
	maxLogCommits        = 10
	// maxHistorySourceTokens limits the source lines that accompany a history.
	maxHistorySourceTokens = 2000
)

type readSymbolCall struct{ target string }

func (c *readSymbolCall) declareArguments(arguments *args.Set) {
	arguments.Add("target", &c.target, args.Name(), "Name, or file:line").ListWithDescription().Require()
}

func (c *readSymbolCall) runCall(ctx context.Context, reader *projectReader) (string, error) {
	tree, err := BuildTree(ctx, reader.scope)
	if err != nil {
		return "", err
	}
	definitions, notes, err := reader.Graph.FindDefinitions(ctx, tree, c.target)
	if err != nil {
		return "", reader.redactError(err)
	}
	var bodies []block.Block
	for tokenBudget := maxSymbolTokens; len(definitions) > 0 && len(bodies) < maxDefinitionBodies && tokenBudget >= minBodyTokens; definitions = definitions[1:] {
		definition := definitions[0]
		body, footer, err := reader.readLines(ctx, definition.File, gitdiff.Range{First: definition.StartLine, Last: definition.EndLine}, tokenBudget)
		if err != nil {
			return "", err
		}
		body.Note = reader.Recorder.Redact(definition.Kind + " " + definition.Name)
		bodies, notes, tokenBudget = append(bodies, body.Block), append(notes, footer), tokenBudget-body.Tokens
	}
	if len(definitions) > 0 {
		notes = append(notes, textfmt.FormatCount(len(definitions), "more definition")+"; specify one as file:line:", formatDefinitions(lists.Take(definitions, maxListedDefinitions)))
	}
	return block.Join(bodies, reader.Recorder.Redact(textfmt.JoinLines(notes...))), nil
}

type traceCall codegraph.Query

// NewDirectionKind returns the parser of [codegraph.Query.Direction].
func NewDirectionKind() args.Kind[string] { return args.OneOf("callers", "callees", "both") }

func (c *traceCall) declareArguments(arguments *args.Set) {
	arguments.Add("target", &c.Target, args.Name(), "Name, or file:line").ListWithDescription().Require()
	arguments.Add("direction", &c.Direction, NewDirectionKind(), "").List()
}

func (c *traceCall) runCall(ctx context.Context, reader *projectReader) (string, error) {
	tree, err := BuildTree(ctx, reader.scope)
	if err != nil {
		return "", err
	}
	trace, err := reader.Graph.Trace(ctx, tree, codegraph.Query(*c))
	if err != nil {
		return "", reader.redactError(err)
	}
	return reader.Recorder.Redact(textfmt.JoinParagraphs("Calls:\n"+trace.Tree(), textfmt.JoinLines(trace.Notes...))), nil
}

type historyCall struct{ readFileCall }

func (c *historyCall) runCall(ctx context.Context, reader *projectReader) (string, error) {
	ranges, err := reader.history.ReadBlame(ctx, c.path, c.lines.First, c.lines.Last)
	if err != nil {
		return "", err
	}
	commits, hasMore, err := reader.history.ReadLog(ctx, c.path, c.lines.First, c.lines.Last, maxLogCommits)
	if err != nil {
		return "", err
	}
	source, footer, err := reader.readLines(ctx, c.path, c.lines, maxHistorySourceTokens)
	if err != nil {
		return "", err
	}
	sections := []string{footer, "Blame:\n" + textfmt.JoinLines(limitLines(lists.Map(ranges, formatBlameRange), maxMatches)...)}
	if len(commits) > 0 {
		sections = append(sections, "Log, newest first:\n"+textfmt.JoinLines(formatCommits(commits, hasMore)...))
	}
	return block.Join([]block.Block{source.Block}, textfmt.JoinParagraphs(sections...)), nil
}

func formatBlameRange(lines gitdiff.BlameRange) string {
	origin := "not committed"
	if commit := lines.Commit; commit.ID != "" {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		origin = gitdiff.AbbreviateID(commit.ID) + " " + commit.Date + " " + textfmt.Truncate(subject, maxSubjectBytes)
	}
	return fmt.Sprintf("%d-%d %s", lines.StartLine, lines.EndLine, origin)
}
