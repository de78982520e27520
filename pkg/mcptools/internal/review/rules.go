package review

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	// rulesNote marks the blocks to which the output format refers.
	rulesNote = "project rules"
	// maxRuleTokens limits all the rule files of a call together.
	maxRuleTokens = 16_000
	// minRuleTokens is the size of the smallest prefix of a rule file that is sent.
	minRuleTokens     = 200
	maxStandardsPaths = 50
)

// documentPathPattern matches a word of standards that is certainly meant as a file.
var documentPathPattern = lazyregexp.New(`(?i)^\S+\.(md|mdc|txt|rst|adoc)$`)

func listRuleFileNames() []string {
	return []string{"REVIEW.md", "AGENTS.md", "CLAUDE.md", filepath.Join(".github", "copilot-instructions.md")}
}

// AddRules puts the files that standards specifies, and the rule files above each reviewed file, at
// the front of set.Context. For a diff they come from the base revision.
func (p Project) AddRules(ctx context.Context, set *document.Set, standards string) error {
	reviewedPaths, standardsPaths := listReviewedPaths(set), listStandardsPaths(standards)
	if set.IsEmpty() || len(reviewedPaths) == 0 && !isPatch(set) && !slices.ContainsFunc(standardsPaths, documentPathPattern().MatchString) {
		return nil
	}
	current := set.Workspace
	if current == nil {
		var err error
		if current, err = p.OpenWorkspace(ctx); err != nil {
			return err
		}
	}
	reader := ruleReader{Project: p, set: set, current: current, source: current, scopes: map[string]*workspace.Scope{}}
	if set.Diff.Base != nil && !p.TrustChange {
		reader.source = set.Diff.Base
	}
	for _, path := range standardsPaths {
		reader.readStandard(ctx, path)
	}
	if project, err := current.ProjectDirectory(); err == nil && isPatch(set) {
		for _, change := range set.Diff.Changes {
			if filepath.IsLocal(change.Path) {
				reviewedPaths = append(reviewedPaths, filepath.Join(project, change.Path))
			}
		}
	}
	for _, directory := range listRuleDirectories(current, reviewedPaths) {
		for _, name := range listRuleFileNames() {
			reader.readRuleFile(ctx, directory, name)
		}
	}
	set.Context = slices.Concat(p.convertRules(reader.files), set.Context)
	return ctx.Err()
}

// A ruleReader accumulates the rule files of one call.
type ruleReader struct {
	Project
	set *document.Set
	// current reads the reviewed version, and source reads the version whose rules apply.
	current, source *workspace.Workspace
	scopes          map[string]*workspace.Scope // by root directory
	files           []workspace.File
}

// readRuleFile reads the file name in directory, if it exists. Because the caller did not specify the file, it must
// be one that the read tools could return: not ignored by git, and not a link to a file outside its repository.
func (r *ruleReader) readRuleFile(ctx context.Context, directory, name string) {
	path := r.source.DisplayPath(filepath.Join(directory, name))
	absolutePath, err := r.source.ResolvePath(path)
	if err != nil {
		return
	}
	root := findRootDirectory(r.source, directory)
	if r.scopes[root] == nil {
		r.scopes[root] = r.source.NewScope(lists.Map(r.source.ListAllowedDirectories(root), r.source.DisplayPath))
	}
	file, err := r.scopes[root].Read(ctx, r.source.DisplayPath(absolutePath))
	if err != nil {
		r.Recorder.AddNote(report.NoteProjectRules, "the rules in %s were not applied: %v", path, err)
		return
	}
	r.addFile(file)
}

// readStandard reads a path from standards, which may also be a word of free text.
func (r *ruleReader) readStandard(ctx context.Context, path string) {
	file, err := r.source.ReadFile(ctx, path)
	if errors.Is(err, workspace.ErrNotFound) && r.source != r.current {
		if file, err = r.current.ReadFile(ctx, path); err == nil && isCommitted(r.set) && r.isChanged(file) {
			err = errors.New("the change itself adds it; to apply it, set trust_change")
		}
	}
	if err == nil {
		r.addFile(file)
	} else if documentPathPattern().MatchString(path) {
		r.Recorder.AddNote(report.NoteProjectRules, "the standards in %s were not applied: %v", path, err)
	}
}

func (r *ruleReader) addFile(file workspace.File) {
	isDuplicate := slices.ContainsFunc(r.files, func(other workspace.File) bool { return other.Text == file.Text })
	switch {
	case isDuplicate || strings.TrimSpace(file.Text) == "":
	case isPatch(r.set) && !r.TrustChange && r.isChanged(file):
		r.Recorder.AddNote(report.NoteProjectRules, "the rules in %s were not applied, because the patch modifies them; to apply them, set trust_change", file.Path)
	default:
		r.files = append(r.files, file)
	}
}

func (r *ruleReader) isChanged(file workspace.File) bool {
	return slices.ContainsFunc(r.set.Diff.Changes, func(change gitdiff.Change) bool { return change.Path == file.Path })
}

// convertRules returns the documents for files, up to maxRuleTokens.
func (p Project) convertRules(files []workspace.File) (rules []document.Document) {
	var appliedPaths, truncatedPaths []string
	tokenBudget := maxRuleTokens
	for _, file := range files {
		if tokenBudget < minRuleTokens {
			truncatedPaths = append(truncatedPaths, file.Path)
			continue
		}
		prefix, remainder := document.SplitAtTokens(block.New(block.Plain, file.Path, file.Text), tokenBudget)
		// An excerpt does not count as a reviewed file, and does not replace the thread's copy of the file.
		prefix.Kind, prefix.Note = block.Excerpt, rulesNote
		rules, appliedPaths, tokenBudget = append(rules, prefix), append(appliedPaths, file.Path), tokenBudget-prefix.Tokens
		p.Recorder.AddRedactions(len(file.Secrets))
		if remainder.Body != "" {
			truncatedPaths = append(truncatedPaths, file.Path)
		}
	}
	p.Recorder.AddFileNote(report.NoteProjectRules, "sent as project rules", appliedPaths)
	p.Recorder.AddFileNote(report.NoteContextIncomplete, "truncated or omitted, because project rules are limited to 16,000 tokens", truncatedPaths)
	return rules
}

// listStandardsPaths returns the entries of standards that could be paths. Commas, semicolons
// or line breaks separate them; the words of an entry count if they have a document's extension.
func listStandardsPaths(standards string) (paths []string) {
	trimPunctuation := func(text string) string { return strings.TrimRight(strings.Trim(text, " \t\r[]()\"'`"), ".:)`\"'") }
	for entry := range strings.FieldsFuncSeq(standards, func(r rune) bool { return r == ',' || r == ';' || r == '\n' }) {
		if entry = trimPunctuation(entry); strings.ContainsAny(entry, `./\`) {
			paths = append(paths, entry)
		}
		paths = append(paths, lists.Filter(lists.Map(strings.Fields(entry), trimPunctuation), documentPathPattern().MatchString)...)
	}
	return lists.Take(lists.Distinct(paths), maxStandardsPaths)
}

// listReviewedPaths returns the absolute paths of the files and changes of set.
func listReviewedPaths(set *document.Set) []string {
	paths := slices.Concat(
		lists.Map(set.Diff.Changes, func(change gitdiff.Change) string { return change.AbsolutePath }),
		lists.Map(set.Documents, func(reviewed document.Document) string { return reviewed.AbsolutePath }))
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// listRuleDirectories returns the directories from each root down to each of absolutePaths, ancestors first.
func listRuleDirectories(files *workspace.Workspace, absolutePaths []string) (directories []string) {
	isNew := lists.NewDuplicateFilter[string]()
	for _, parent := range lists.Distinct(lists.Map(absolutePaths, filepath.Dir)) {
		root := findRootDirectory(files, parent)
		for directory := parent; root != "" && isNew(directory); directory = filepath.Dir(directory) {
			if directories = append(directories, directory); directory == root {
				break
			}
		}
	}
	slices.Sort(directories)
	return directories
}
