package retrieval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// The limits on the result of one read tool call.
const (
	maxReadTokens      = 25_000
	maxMatches         = 100
	maxListedFiles     = 500
	maxSymbolNameBytes = 120
)

// A readCall is one call of a read tool.
type readCall interface {
	declareArguments(*args.Set)
	runCall(context.Context, *projectReader) (string, error)
}

func (r *Retriever) newReadTools(set *document.Set, options Options) []provider.Tool {
	if !options.Explore {
		return nil
	}
	if len(set.ReadRoots) == 0 {
		if options.IsExploreSpecified {
			r.Recorder.AddNote(report.NoteUnusedArgument, "explore had no effect: the model can read only the work trees of the specified files")
		}
		return nil
	}
	scope := set.Workspace.NewScope(set.ReadRoots)
	if scope.IsEmpty() {
		return nil
	}
	reader := &projectReader{Retriever: r, scope: scope, history: gitdiff.NewHistory(set.Workspace, scope)}
	return []provider.Tool{
		reader.newTool("read_file", "Read a file of the project.", func() readCall { return new(readFileCall) }),
		reader.newTool("read_symbol", "Read the definition of a function or type.", func() readCall { return new(readSymbolCall) }),
		reader.newTool("search", "Find lines in the project by regular expression.", func() readCall { return new(searchCall) }),
		reader.newTool("list_files", "List the project's files.", func() readCall { return new(listFilesCall) }),
		reader.newTool("trace", "Find the callers and callees of a function.", func() readCall { return &traceCall{Direction: "both", Depth: 1} }),
		reader.newTool("history", "Show the git blame and log of lines.", func() readCall { return new(historyCall) }),
	}
}

// A projectReader is the state that the read tools of one call share. It is safe for concurrent use.
type projectReader struct {
	*Retriever
	scope   *workspace.Scope
	history *gitdiff.History
}

func (r *projectReader) newTool(name, description string, newCall func() readCall) provider.Tool {
	var declared args.Set
	newCall().declareArguments(&declared)
	return provider.Tool{Name: name, Description: description, Parameters: declared.Schema(),
		Run: func(ctx context.Context, encodedArguments string) (result provider.ToolResult, err error) {
			var arguments args.Set
			call := newCall()
			call.declareArguments(&arguments)
			if _, err = arguments.Decode([]byte(encodedArguments)); err == nil {
				result.Text, err = call.runCall(ctx, r)
			}
			return result, err
		}}
}

// redactError redacts an error of the code graph, which contains names from unredacted source.
func (r *projectReader) redactError(err error) error {
	return errors.New(r.Recorder.Redact(err.Error()))
}

// readLines returns up to maxTokens of the numbered lines of a file. A Last of 0 means
// the last line. If lines are omitted, footer tells the model how to read them.
func (r *projectReader) readLines(ctx context.Context, path string, lines gitdiff.Range, maxTokens int) (_ document.Document, footer string, err error) {
	file, err := r.scope.Read(ctx, path)
	if err != nil {
		return document.Document{}, "", err
	}
	content := r.newFileBlock(file).WithNumbers()
	lineCount := strings.Count(content.Body, "\n")
	if lines.Last = cmp.Or(lines.Last, lineCount); lines.First > 1 || lines.Last < lineCount {
		content = content.Select(func(number int) bool { return lines.First <= number && number <= lines.Last })
		if content.Body == "" {
			return document.Document{}, "", fmt.Errorf("the line range is empty; the file has %s", textfmt.FormatCount(lineCount, "line"))
		}
	}
	prefix, remainder := document.SplitAtTokens(content, maxTokens)
	for line := range remainder.Lines {
		footer = fmt.Sprintf("The file %q has %d lines. Continue with start_line %d in read_file.", file.Path, lineCount, line.Number)
		lines.Last = line.Number
		break
	}
	r.Recorder.AddRedactions(len(lists.Filter(file.Secrets, func(hit secrets.Hit) bool { return lines.First <= hit.Line+hit.More && hit.Line <= lines.Last })))
	return prefix, footer, nil
}

type readFileCall struct {
	path  string
	lines gitdiff.Range
}

func (c *readFileCall) declareArguments(arguments *args.Set) {
	arguments.Add("path", &c.path, args.Name(), "").List().Require()
	arguments.Add("start_line", &c.lines.First, args.Int(0, math.MaxInt32), "").List()
	arguments.Add("end_line", &c.lines.Last, args.Int(0, math.MaxInt32), "").List()
}

func (c *readFileCall) runCall(ctx context.Context, reader *projectReader) (string, error) {
	content, footer, err := reader.readLines(ctx, c.path, c.lines, maxReadTokens)
	if err != nil {
		return "", err
	}
	return block.Join([]block.Block{content.Block}, footer), nil
}

type searchCall struct{ pattern, path string }

func (c *searchCall) declareArguments(arguments *args.Set) {
	arguments.Add("pattern", &c.pattern, args.Name(), "").List().Require()
	arguments.Add("path", &c.path, args.Name(), "Directory or glob").ListWithDescription()
}

func (c *searchCall) runCall(ctx context.Context, reader *projectReader) (string, error) {
	pattern, err := regexp.Compile(c.pattern)
	if err != nil { // most likely literal code, such as "open("
		if pattern, err = regexp.Compile(regexp.QuoteMeta(c.pattern)); err != nil {
			return "", err
		}
	}
	matches, hasMore, err := reader.scope.Search(ctx, pattern, c.path, maxMatches)
	if err != nil {
		return "", err
	}
	var excerpts []block.Block
	start := 0
	for i, match := range matches {
		if i+1 == len(matches) || matches[i+1].Path != match.Path {
			excerpts, start = append(excerpts, reader.buildSearchExcerpt(matches[start:i+1])), i+1
		}
	}
	footer := textfmt.FormatCount(len(matches), "matching line") + "."
	if hasMore {
		footer += " There are more; narrow the pattern or the path."
	}
	return block.Join(excerpts, footer), nil
}

// buildSearchExcerpt returns the block for matches, which are in one file. Its note has the name and lines of each enclosing definition.
func (r *projectReader) buildSearchExcerpt(matches []workspace.Match) block.Block {
	file := *matches[0].File
	definitions := r.Graph.ListDefinitions(file.Path, []byte(file.Text))
	var body []byte
	var symbols []string
	for i, match := range matches {
		if i > 0 && match.Line > matches[i-1].Line+1 {
			body = append(body, block.Gap...)
		}
		body = block.AppendLine(body, match.Line, '|', match.Text)
		if symbol, isEnclosed := codegraph.FindEnclosing(definitions, match.Line); isEnclosed {
			symbols = append(symbols, fmt.Sprintf("%s %d-%d", textfmt.Truncate(symbol.Name, maxSymbolNameBytes), symbol.StartLine, symbol.EndLine))
		}
	}
	excerpt := r.newFileBlock(file)
	excerpt.Kind, excerpt.Body, excerpt.Note = block.Excerpt, string(body), textfmt.FormatField("in", lists.Distinct(symbols)...)
	return excerpt
}

type listFilesCall struct{ path string }

func (c *listFilesCall) declareArguments(arguments *args.Set) {
	arguments.Add("path", &c.path, args.Name(), "Directory or glob").ListWithDescription()
}

func (c *listFilesCall) runCall(ctx context.Context, reader *projectReader) (string, error) {
	entries, err := reader.scope.List(ctx, c.path)
	var listing strings.Builder
	listing.WriteString(textfmt.FormatCount(len(entries), "file") + ", with sizes in bytes:\n")
	for _, entry := range lists.Take(entries, maxListedFiles) {
		fmt.Fprintf(&listing, "%q %d\n", entry.Path, entry.Size)
	}
	if len(entries) > maxListedFiles {
		listing.WriteString("There are more; narrow the path.")
	}
	return listing.String(), err
}
