package retrieval

import (
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// excerptTagBytes is the approximate size of the tags of an excerpt, without its path.
const excerptTagBytes = 90

// A candidate is a definition or a call that may be sent with a diff.
type candidate struct {
	path  string
	lines gitdiff.Range
	// changedPath is the changed file that it is related to. It is empty for the call of a removed function.
	changedPath string
	isTruncated bool // lines ends before the definition does
	// callLine and caller are set only for a call.
	callLine int
	caller   string
}

// An excerpt accumulates the lines that are selected from one file.
type excerpt struct {
	// isInDiff has the lines that the file's diff contains, and isComplete is true if the caller specified the file.
	isInDiff   map[int]bool
	isComplete bool

	file       *workspace.File // nil until it is read
	lines      []string
	isSelected map[int]bool

	callers, changedPaths        []string
	hasDefinition, hasTruncation bool
}

// selectExcerpts returns one document for each file that has candidates within the budget of their category.
func (a *diffAnalysis) selectExcerpts(ctx context.Context) (documents []document.Document) {
	excerpts := a.indexSentLines()
	var selectedPaths []string
	var omittedCounts [categoryCount]int
	changedBytes := countChangedBytes(a.files)
	for kind, candidates := range a.candidates {
		byteBudget := category(kind).computeByteBudget(changedBytes)
		isNewOmission := lists.NewDuplicateFilter[candidate]()
		for _, next := range candidates {
			if excerpts[next.path] == nil {
				excerpts[next.path] = new(excerpt)
			}
			target := excerpts[next.path]
			if target.isComplete || target.containsCandidate(next) {
				continue
			}
			if size, fits := a.measureCandidate(ctx, target, next, byteBudget); fits {
				byteBudget -= size
				target.addCandidate(next)
				selectedPaths = append(selectedPaths, next.path)
			} else if isNewOmission(candidate{path: next.path, lines: next.lines}) {
				omittedCounts[kind]++
			}
		}
	}
	for _, path := range lists.Distinct(selectedPaths) {
		content := excerpts[path].buildDocument(a.Recorder.Redact)
		a.Recorder.AddRedactions(content.Redactions)
		documents = append(documents, content)
	}
	a.linkChangedFiles()
	return append(a.describeOmissions(omittedCounts), documents...)
}

// indexSentLines returns an empty excerpt for each file of which the request already has lines.
func (a *diffAnalysis) indexSentLines() map[string]*excerpt {
	excerpts := map[string]*excerpt{}
	for _, file := range a.files {
		isInDiff := map[int]bool{}
		for _, number := range file.listLineNumbers("+ ") {
			isInDiff[number] = true
		}
		excerpts[file.path] = &excerpt{isInDiff: isInDiff}
	}
	for _, sent := range slices.Concat(a.set.Documents, a.set.Context) {
		if sent.IsCompleteFile() {
			excerpts[sent.Path] = &excerpt{isComplete: true}
		}
	}
	return excerpts
}

// linkChangedFiles sets the RelatedPaths of each diff to the files that it uses or that call it.
func (a *diffAnalysis) linkChangedFiles() {
	relatedPaths := map[string][]string{}
	for _, related := range slices.Concat(a.candidates[:]...) {
		relatedPaths[related.changedPath] = append(relatedPaths[related.changedPath], related.path)
	}
	for i, sent := range a.set.Documents {
		a.set.Documents[i].RelatedPaths = lists.Distinct(relatedPaths[sent.Path])
	}
}

// containsCandidate reports whether the diff has the line of a call, or all the lines of a definition.
func (e *excerpt) containsCandidate(next candidate) bool {
	if next.callLine > 0 {
		return e.isInDiff[next.callLine]
	}
	for number := next.lines.First; number <= next.lines.Last; number++ {
		if !e.isInDiff[number] {
			return false
		}
	}
	return true
}

// measureCandidate returns the bytes that next adds to target. It reads the file only if some of byteBudget remains.
func (a *diffAnalysis) measureCandidate(ctx context.Context, target *excerpt, next candidate, byteBudget int) (size int, fits bool) {
	if len(target.isSelected) == 0 {
		size = excerptTagBytes + len(next.path)
	}
	if target.file == nil {
		if size >= byteBudget {
			return 0, false
		}
		file, err := a.scope.Read(ctx, next.path)
		if err != nil {
			a.limitations = append(a.limitations, err.Error())
		}
		target.file, target.lines, target.isSelected = &file, slices.Collect(strings.Lines(file.Text)), map[int]bool{}
	}
	unsentLines := target.listUnsentLines(next.lines)
	for _, number := range unsentLines {
		size += len("1000|") + len(target.lines[number-1])
	}
	return size, size <= byteBudget && len(unsentLines)+len(target.isSelected) > 0
}

func (e *excerpt) listUnsentLines(lines gitdiff.Range) (numbers []int) {
	for number := max(lines.First, 1); number <= min(lines.Last, len(e.lines)); number++ {
		if !e.isInDiff[number] && !e.isSelected[number] {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (e *excerpt) addCandidate(next candidate) {
	for _, number := range e.listUnsentLines(next.lines) {
		e.isSelected[number] = true
	}
	e.changedPaths, e.callers = append(e.changedPaths, next.changedPath), append(e.callers, next.caller)
	e.hasDefinition, e.hasTruncation = e.hasDefinition || next.callLine == 0, e.hasTruncation || next.isTruncated
}

func (e *excerpt) buildDocument(redact func(string) string) document.Document {
	content := block.New(block.Plain, e.file.Path, e.file.Text).Select(func(number int) bool { return e.isSelected[number] })
	if e.hasTruncation {
		content.Note = "used by the diff, truncated"
	} else if e.hasDefinition {
		content.Note = "used by the diff"
	}
	if callers := textfmt.JoinNonEmpty(", ", lists.Distinct(e.callers)...); callers != "" {
		content.Note = textfmt.JoinNonEmpty("; ", content.Note, "callers: "+textfmt.Truncate(redact(callers), 200))
	}
	built := document.New(content)
	built.Redactions = len(lists.Filter(e.file.Secrets, func(hit secrets.Hit) bool { return e.isSelected[hit.Line] }))
	if !slices.Contains(e.changedPaths, "") {
		built.RelatedPaths = lists.Distinct(e.changedPaths)
	}
	return built
}

// describeOmissions tells the model how much related code exceeded the budgets. It
// also tells the caller about omitted calls that the change may have broken.
func (a *diffAnalysis) describeOmissions(counts [categoryCount]int) []document.Document {
	var lines []string
	if count := counts[affectedCall]; count > 0 {
		lines = append(lines, textfmt.FormatCount(count, "call")+" of functions that were removed or have a new signature")
		a.Recorder.AddNote(report.NoteContextIncomplete, "to limit the size of the request, it omits %s", lines[0])
	}
	if count := counts[otherCall]; count > 0 {
		lines = append(lines, textfmt.FormatCount(count, "call")+" of functions whose body changed")
	}
	if count := counts[usedFunction] + counts[usedName] + counts[usedByTest]; count > 0 {
		lines = append(lines, textfmt.FormatCount(count, "definition")+" that added lines use")
	}
	return newTextDocuments("related code that is not shown", lines)
}
