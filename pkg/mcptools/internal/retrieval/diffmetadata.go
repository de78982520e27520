package retrieval

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

const (
	// maxMessageBytes limits the complete messages of a list of commits. The other commits have only their subject.
	maxMessageBytes       = 9000
	maxSubjectBytes       = 200
	maxListedOmittedFiles = 100
	maxRelatedTests       = 20
)

// newTextDocuments returns a [block.Text] document that contains lines, or none if lines is empty.
func newTextDocuments(title string, lines []string) []document.Document {
	if len(lines) == 0 {
		return nil
	}
	return []document.Document{document.New(block.New(block.Text, title, strings.Join(lines, "\n")+"\n"))}
}

// limitLines replaces the lines after the first limit by their count.
func limitLines(lines []string, limit int) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
}

func describeCommits(diff gitdiff.Diff) []document.Document {
	return newTextDocuments("commit messages, newest first", formatCommits(diff.Commits, diff.HasMoreCommits))
}

// formatCommits indents the body of each message, so that it cannot imitate another commit.
func formatCommits(commits []gitdiff.Commit, hasMore bool) (entries []string) {
	byteBudget := maxMessageBytes
	for _, commit := range commits {
		message := commit.Message
		if len(message) <= byteBudget {
			byteBudget -= len(message)
		} else if subject, body, _ := strings.Cut(message, "\n"); body != "" {
			message = textfmt.Truncate(subject, maxSubjectBytes) + " (body omitted)"
		} else {
			message = textfmt.Truncate(subject, maxSubjectBytes)
		}
		entries = append(entries, gitdiff.AbbreviateID(commit.ID)+" "+commit.Date+" "+strings.ReplaceAll(message, "\n", "\n\t"))
	}
	if hasMore {
		entries = append(entries, "Older commits are omitted.")
	}
	return entries
}

func describeOmittedChanges(diff gitdiff.Diff) []document.Document {
	return newTextDocuments("other changed files", limitLines(lists.Map(diff.Omitted, func(change gitdiff.Change) string {
		return change.Path + ": " + textfmt.JoinNonEmpty(", ", change.Stage, change.Status, change.Note)
	}), maxListedOmittedFiles))
}

// describeRelatedTests lists the unchanged test files that are named after a changed file or call a changed function.
func (a *diffAnalysis) describeRelatedTests() []document.Document {
	changedPaths := lists.Map(a.files, func(file changedFile) string { return file.path })
	testsByStem := map[string][]string{}
	for _, changedPath := range changedPaths {
		testsByStem[workspace.GetFileStem(changedPath)] = nil
	}
	for _, file := range a.tree.Files {
		stem := workspace.GetFileStem(file.Path)
		if tests, isChanged := testsByStem[stem]; isChanged && a.isTestPath(file.Path) {
			testsByStem[stem] = append(tests, file.Path)
		}
	}
	var paths []string
	for _, changedPath := range lists.Take(changedPaths, maxAnalyzedFiles) {
		// A test's name must differ from that of the file, which excludes __init__.py and fixtures.
		tests := lists.Filter(testsByStem[workspace.GetFileStem(changedPath)], func(test string) bool { return path.Base(test) != path.Base(changedPath) })
		if len(tests) > 0 && !a.isTestPath(changedPath) {
			paths = append(paths, slices.MaxFunc(tests, func(x, y string) int {
				return countSharedDirectories(x, changedPath) - countSharedDirectories(y, changedPath)
			}))
		}
	}
	paths = lists.Difference(lists.Distinct(append(paths, a.testPaths...)), changedPaths)
	return newTextDocuments("related tests that did not change", limitLines(paths, maxRelatedTests))
}

func countSharedDirectories(firstPath, secondPath string) int {
	names := strings.Split(path.Dir(firstPath), "/")
	return len(names) - len(lists.Difference(names, strings.Split(path.Dir(secondPath), "/")))
}
