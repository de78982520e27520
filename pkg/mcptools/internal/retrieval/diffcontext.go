package retrieval

import (
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	maxCallSites = 500
	// maxAnalyzedFiles limits the changed files for which definitions and callers are searched.
	maxAnalyzedFiles = 500
	// The maximum numbers of lines of one definition, and of the comments before it.
	maxFunctionLines     = 30
	maxTypeLines         = 8
	maxCommentLines      = 2
	callSiteContextLines = 2
)

// A category is a kind of related code. Lower values are selected first.
type category int

const (
	affectedCall category = iota // of a function that was removed or whose signature changed
	usedFunction                 // by an added line
	usedName                     // a type, constant or variable that an added line uses
	otherCall                    // of a function whose body changed
	usedByTest                   // a definition that an added line of a test uses
	categoryCount
)

// computeByteBudget returns the size limit of the excerpts of c, for a diff with changedBytes in its added and removed lines.
func (c category) computeByteBudget(changedBytes int) int {
	switch c {
	case affectedCall:
		return 8000 + changedBytes/2
	case usedFunction:
		return 3000 + changedBytes
	case usedByTest:
		return changedBytes / 10
	}
	return 700 + changedBytes/5
}

// A diffAnalysis finds the code that is related to one diff.
type diffAnalysis struct {
	*Retriever
	set   *document.Set
	scope *workspace.Scope
	tree  codegraph.Tree
	files []changedFile

	candidates [categoryCount][]candidate
	// testPaths are the test files that call a changed function.
	testPaths []string
	// limitations are the limits that were reached, and the files that could not be read or parsed.
	limitations []string
}

// addDiffContext adds to set.Context what a model needs to judge set.Diff: commit messages,
// omitted files, related tests, the definitions that added lines use, and callers.
func (r *Retriever) addDiffContext(ctx context.Context, set *document.Set) {
	set.Context = slices.Concat(set.Context, describeCommits(set.Diff), describeOmittedChanges(set.Diff))
	if len(set.Diff.Changes) == 0 || len(set.Diff.Repositories) == 0 {
		return
	}
	analysis := &diffAnalysis{Retriever: r, set: set, scope: set.Workspace.NewScope(set.Diff.Repositories), files: mergeChanges(set.Diff.Changes)}
	if err := analysis.findCandidates(ctx); err != nil {
		r.Recorder.AddNote(report.NoteContextIncomplete, "the definitions and callers that are related to the diff were not sent: %v", err)
		return
	}
	set.Context = slices.Concat(set.Context, analysis.describeRelatedTests(), analysis.selectExcerpts(ctx))
	analysis.reportLimitations()
}

func (a *diffAnalysis) findCandidates(ctx context.Context) (err error) {
	if a.tree, err = BuildTree(ctx, a.scope); err != nil {
		return err
	}
	files := lists.Take(a.files, maxAnalyzedFiles)
	if len(files) < len(a.files) {
		a.limitations = append(a.limitations, "only the first "+textfmt.FormatCount(len(files), "changed file")+" were analyzed")
	}
	for _, file := range files {
		if err := a.findUsedDefinitions(ctx, file); err != nil {
			return err
		}
	}
	return a.findCallers(ctx, files)
}

// reportLimitations adds one note, because a repository can have many files that are only partly parsed.
func (a *diffAnalysis) reportLimitations() {
	const maxListedLimitations = 3
	if len(a.limitations) > 0 {
		a.Recorder.AddNote(report.NoteContextIncomplete, "the definitions and callers that were sent with the diff may be incomplete: %s",
			a.Recorder.Redact(strings.Join(limitLines(lists.Distinct(a.limitations), maxListedLimitations), "; ")))
	}
}

// isTestPath ignores the directories above the repository, which a path outside the project includes.
func (a *diffAnalysis) isTestPath(path string) bool {
	for _, repository := range a.set.Diff.Repositories {
		if relativePath, isInside := strings.CutPrefix(path, repository+"/"); isInside {
			return workspace.IsTestPath(relativePath)
		}
	}
	return workspace.IsTestPath(path)
}

func (a *diffAnalysis) findUsedDefinitions(ctx context.Context, file changedFile) error {
	addedLines := file.listLineNumbers("+")
	if len(addedLines) == 0 {
		return nil
	}
	definitions, notes, err := a.Graph.FindUsedDefinitions(ctx, a.tree, []codegraph.Changed{{AbsolutePath: file.absolutePath, Lines: addedLines}})
	a.limitations = append(a.limitations, notes...)
	isTest := a.isTestPath(file.path)
	for _, definition := range definitions {
		kind, lineCount := usedName, maxTypeLines
		switch definition.Kind {
		case "module", "scope":
			continue
		case "function", "macro":
			kind, lineCount = usedFunction, maxFunctionLines
		}
		if isTest {
			kind = usedByTest
		}
		lines := gitdiff.Range{First: max(definition.StartLine, definition.Line-maxCommentLines), Last: min(definition.EndLine, definition.Line+lineCount-1)}
		a.candidates[kind] = append(a.candidates[kind], candidate{
			path: definition.File, lines: lines, isTruncated: lines.Last < definition.EndLine, changedPath: file.path,
		})
	}
	return err
}

func (a *diffAnalysis) findCallers(ctx context.Context, files []changedFile) error {
	sites, notes, err := a.Graph.FindResolvedCallers(ctx, a.tree, lists.Map(files, changedFile.convertToQuery), maxCallSites)
	a.limitations = append(a.limitations, notes...)
	filesByPath := map[string]changedFile{}
	for _, file := range files {
		filesByPath[file.path] = file
	}
	for _, site := range alternateCallees(sites) {
		kind := otherCall
		if site.CalleeLine == 0 || filesByPath[site.CalleeFile].hasSignatureChange(site.CalleeLine) {
			kind = affectedCall
		}
		if a.isTestPath(site.File) {
			if a.testPaths = append(a.testPaths, site.File); kind == otherCall {
				continue
			}
		}
		a.candidates[kind] = append(a.candidates[kind], candidate{
			path: site.File, lines: gitdiff.Range{First: site.Line, Last: site.Line}.Expand(callSiteContextLines),
			callLine: site.Line, caller: site.Caller, changedPath: site.CalleeFile,
		})
	}
	// The calls in tests use only the budget that the others leave.
	slices.SortStableFunc(a.candidates[affectedCall], func(x, y candidate) int { return lists.CompareTrueFirst(!a.isTestPath(x.path), !a.isTestPath(y.path)) })
	return err
}

// alternateCallees orders sites so that each callee's first call precedes any callee's second call.
func alternateCallees(sites []codegraph.Edge) []codegraph.Edge {
	var rounds [][]codegraph.Edge
	countByCallee := map[string]int{}
	for _, site := range sites {
		round := countByCallee[site.Callee]
		if countByCallee[site.Callee]++; round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], site)
	}
	return slices.Concat(rounds...)
}
