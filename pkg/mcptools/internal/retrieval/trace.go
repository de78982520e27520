package retrieval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	maxDefinitionBodies = 20
	maxListedTests      = 200
)

// A TraceRequest is a query of the code graph that calls no model.
type TraceRequest struct {
	codegraph.Query
	// Mode is "dependencies", "definition", "outline" or "tests". Any other value traces calls.
	Mode string
	// Paths select the work trees to search, and take precedence for the target. Empty means the project.
	Paths   []string
	Mermaid bool
}

// A TraceResult is the answer to a [TraceRequest]. Its JSON form is part of the tracer's result.
type TraceResult struct {
	*codegraph.Trace
	Diagram     string                 `json:"mermaid,omitempty"`
	Definitions []codegraph.Definition `json:"definitions,omitempty"`
	Tests       []codegraph.Definition `json:"tests,omitempty"`

	Text     string           `json:"-"`
	Coverage *report.Coverage `json:"-"`
}

// Trace answers request from the files of files.
func (r *Retriever) Trace(ctx context.Context, files *workspace.Workspace, request TraceRequest) (result TraceResult, err error) {
	scope := files.NewScope(request.Paths)
	isSpecified, coverage, err := listSpecifiedFiles(ctx, files, scope, request.Paths)
	if err != nil {
		return result, err
	}
	tree, err := BuildTree(ctx, scope)
	if err != nil {
		return result, err
	}
	if len(request.Paths) > 0 {
		request.Prefer = func(file codegraph.File) bool { return isSpecified[file.AbsolutePath] }
	} else if project, _ := files.ResolvePath("."); !slices.ContainsFunc(tree.Files, func(file codegraph.File) bool { return strings.HasPrefix(file.AbsolutePath, project) }) {
		return result, errors.New("the project directory contains no file that git does not ignore, so there is nothing to trace; specify other files")
	}
	r.Recorder.ReportMilestone(ctx, "tracing through %s", textfmt.FormatCount(len(tree.Files), "file"))
	switch request.Mode {
	case "definition", "outline", "tests":
		result, err = r.querySymbols(ctx, scope, tree, request)
	default:
		result, err = r.traceCalls(ctx, tree, request)
	}
	result.Coverage = coverage
	return result, err
}

// listSpecifiedFiles returns the absolute paths that paths match, and a coverage if one of them matches nothing.
func listSpecifiedFiles(ctx context.Context, files *workspace.Workspace, scope *workspace.Scope, paths []string) (map[string]bool, *report.Coverage, error) {
	if len(paths) == 0 {
		_, err := files.ProjectDirectory()
		return nil, nil, err
	}
	isSpecified := map[string]bool{}
	var skipped []report.Skipped
	for _, path := range paths {
		entries, listErr := scope.List(ctx, path)
		if len(entries) == 0 {
			_, resolveErr := files.ResolvePath(path)
			skipped = append(skipped, report.Skipped{Path: path, Reason: cmp.Or(resolveErr, listErr, errors.New("contains no file")).Error()})
		}
		for _, entry := range entries {
			isSpecified[entry.AbsolutePath] = true
		}
	}
	switch {
	case len(isSpecified) == 0:
		return nil, nil, &callerror.UnreadableError{Coverage: &report.Coverage{Skipped: skipped}}
	case len(skipped) > 0:
		return isSpecified, &report.Coverage{Skipped: skipped}, nil
	}
	return isSpecified, nil, nil
}

func (r *Retriever) traceCalls(ctx context.Context, tree codegraph.Tree, request TraceRequest) (TraceResult, error) {
	request.Dependencies = request.Mode == "dependencies"
	trace, err := r.Graph.Trace(ctx, tree, request.Query)
	if err != nil {
		return TraceResult{}, err
	}
	r.Recorder.AddNotes(report.NoteCodeGraphIncomplete, trace.Notes)
	result := TraceResult{Trace: trace, Text: trace.Tree()}
	if request.Mermaid {
		result.Diagram = trace.Mermaid()
	}
	return result, nil
}

func (r *Retriever) querySymbols(ctx context.Context, scope *workspace.Scope, tree codegraph.Tree, request TraceRequest) (result TraceResult, err error) {
	definitions, notes, err := r.Graph.FindDefinitions(ctx, tree, cmp.Or(request.Target, request.Description))
	if err != nil {
		return result, err
	}
	r.Recorder.AddNotes(report.NoteCodeGraphIncomplete, notes)
	absolutePaths := map[string]string{}
	for _, file := range tree.Files {
		absolutePaths[file.Path] = file.AbsolutePath
	}
	if request.Prefer != nil {
		definitions = lists.FilterOrAll(definitions, func(definition codegraph.Definition) bool {
			return request.Prefer(codegraph.File{AbsolutePath: absolutePaths[definition.File]})
		})
	}
	switch result.Definitions = definitions; request.Mode {
	case "definition":
		result.Text, err = r.readDefinitionBodies(ctx, scope, definitions)
	case "outline":
		result.Definitions, err = r.outlineFiles(ctx, scope, definitions)
		result.Text = cmp.Or(formatDefinitions(result.Definitions), "The file has no definitions.")
	default:
		result.Tests, notes, err = r.Graph.FindTests(ctx, tree, lists.Map(definitions, func(definition codegraph.Definition) codegraph.Changed {
			return codegraph.Changed{AbsolutePath: absolutePaths[definition.File], Lines: []int{definition.Line}}
		}), maxListedTests)
		r.Recorder.AddNotes(report.NoteCodeGraphIncomplete, notes)
		result.Text = cmp.Or(formatDefinitions(result.Tests), "No test reaches the target through resolved calls.")
	}
	return result, err
}

// readDefinitionBodies returns the redacted, numbered source of definitions.
func (r *Retriever) readDefinitionBodies(ctx context.Context, scope *workspace.Scope, definitions []codegraph.Definition) (string, error) {
	if len(definitions) > maxDefinitionBodies {
		r.Recorder.AddNote(report.NoteCodeGraphIncomplete, "only the first %d of %d definitions are shown with their source; qualify the target",
			maxDefinitionBodies, len(definitions))
	}
	var sections []string
	for _, definition := range lists.Take(definitions, maxDefinitionBodies) {
		file, err := scope.Read(ctx, definition.File)
		if err != nil {
			return "", err
		}
		body := block.New(block.Plain, file.Path, file.Text).Select(func(number int) bool { return definition.StartLine <= number && number <= definition.EndLine })
		sections = append(sections, formatDefinitions([]codegraph.Definition{definition})+"\n"+body.Body)
	}
	return textfmt.JoinLines(sections...), nil
}

// outlineFiles returns all the definitions of the files that contain targets.
func (r *Retriever) outlineFiles(ctx context.Context, scope *workspace.Scope, targets []codegraph.Definition) (definitions []codegraph.Definition, err error) {
	for _, path := range lists.Distinct(lists.Map(targets, func(target codegraph.Definition) string { return target.File })) {
		file, err := scope.Read(ctx, path)
		if err != nil {
			return nil, err
		}
		definitions = append(definitions, r.Graph.ListDefinitions(path, []byte(file.Text))...)
	}
	return definitions, nil
}

func formatDefinitions(definitions []codegraph.Definition) string {
	return textfmt.JoinLines(lists.Map(definitions, func(definition codegraph.Definition) string {
		return fmt.Sprintf("%s %s (%s:%d-%d)", definition.Kind, definition.Name, definition.File, definition.StartLine, definition.EndLine)
	})...)
}
