package gitdiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const maxHistoryLineCount = 2000

// A History reads the commits that changed the lines of a file. It sees no commit
// later than the reviewed revision, and returns no file content.
type History struct {
	scope   *workspace.Scope
	files   *workspace.Workspace
	headIDs map[string]string // by work tree root; the default is HEAD
}

// NewHistory returns the history of the files of scope, which must belong to files. It ends at the commit that scope reads, or at HEAD.
func NewHistory(files *workspace.Workspace, scope *workspace.Scope) *History {
	history := &History{scope, files, map[string]string{}}
	for _, revision := range scope.ListRevisions() {
		history.headIDs[revision.Root] = revision.ObjectID
	}
	return history
}

// A BlameRange is consecutive lines that one commit changed last.
type BlameRange struct {
	StartLine, EndLine int
	Commit             Commit // zero for uncommitted lines
}

// A lineRange is a range of lines in the reviewed version of a file.
type lineRange struct {
	repository *repository
	path       string // relative to the work tree's root
	startLine  int
	// headLines has each line's number in the last commit, or 0 if it is uncommitted.
	headLines []int
}

// ReadLog returns up to limit commits that changed the lines from startLine to endLine, newest first.
// Line numbers refer to the reviewed version. An endLine of 0 means the last line.
func (h *History) ReadLog(ctx context.Context, path string, startLine, endLine, limit int) (commits []Commit, hasMore bool, err error) {
	lines, err := h.resolveRange(ctx, path, startLine, endLine)
	if err != nil || lines.formatHeadRange() == "" {
		return nil, false, err
	}
	return lines.repository.readCommits(ctx, h.files, min(max(limit, 1), maxCommitCount), "-L"+lines.formatHeadRange()+":"+lines.path, lines.repository.headID)
}

// ReadBlame returns the last commit that changed each line. Its parameters are those of [History.ReadLog].
func (h *History) ReadBlame(ctx context.Context, path string, startLine, endLine int) (ranges []BlameRange, err error) {
	lines, err := h.resolveRange(ctx, path, startLine, endLine)
	if err != nil {
		return nil, err
	}
	commitsByLine, err := h.blameHeadLines(ctx, lines)
	if err != nil {
		return nil, err
	}
	for i, headLine := range lines.headLines {
		number, commit := lines.startLine+i, commitsByLine[headLine]
		if last := len(ranges) - 1; last >= 0 && ranges[last].Commit.ID == commit.ID {
			ranges[last].EndLine = number
		} else {
			ranges = append(ranges, BlameRange{number, number, commit})
		}
	}
	return ranges, nil
}

func (h *History) blameHeadLines(ctx context.Context, lines lineRange) (map[int]Commit, error) {
	if lines.formatHeadRange() == "" {
		return nil, nil
	}
	r := lines.repository
	output, err := r.ReadOutput(ctx, nil, "blame", "--porcelain", "--no-textconv", "-L"+lines.formatHeadRange(), r.headID, "--", lines.path)
	if err != nil {
		return nil, err
	}
	idsByLine := map[int]string{}
	var ids []string
	// Each line of the file produces "ID OLD_LINE LINE", optional headers, and its text after a tab.
	isAtRecordStart := true
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); isAtRecordStart && len(fields) >= 3 {
			number, _ := strconv.Atoi(fields[2])
			idsByLine[number], ids = fields[0], append(ids, fields[0])
		}
		isAtRecordStart = strings.HasPrefix(line, "\t")
	}
	commitsByID := map[string]Commit{}
	const batchSize = 200 // keeps the command line within the limit of Windows
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(ids))), batchSize) {
		// --no-walk must follow the --max-count of readCommits, which would cancel it.
		commits, _, err := r.readCommits(ctx, h.files, len(batch), slices.Concat([]string{"--no-walk"}, batch, []string{"--"})...)
		if err != nil {
			return nil, err
		}
		for _, commit := range commits {
			commitsByID[commit.ID] = commit
		}
	}
	commitsByLine := make(map[int]Commit, len(idsByLine))
	for number, id := range idsByLine {
		commitsByLine[number] = commitsByID[id]
	}
	return commitsByLine, nil
}

func (h *History) resolveRange(ctx context.Context, path string, startLine, endLine int) (lineRange, error) {
	file, err := h.scope.Read(ctx, path)
	if err != nil {
		return lineRange{}, err
	}
	r, err := h.findRepository(file)
	if err != nil {
		return lineRange{}, err
	}
	reviewed := newLineTable(file.Text)
	if endLine == 0 || endLine > reviewed.countLines() {
		endLine = reviewed.countLines()
	}
	if startLine = max(startLine, 1); startLine > endLine || endLine-startLine >= maxHistoryLineCount {
		return lineRange{}, fmt.Errorf("%s has %d lines; specify a range of 1 to %d of them", file.Path, reviewed.countLines(), maxHistoryLineCount)
	}
	// A file that the last commit does not contain has no committed lines.
	committed, err := h.files.WithRevisions([]workspace.Revision{{Root: r.Root, ObjectID: r.headID}}, false).ReadFile(ctx, file.Path)
	if err != nil && !errors.Is(err, workspace.ErrNotFound) {
		return lineRange{}, err
	}
	relativePath, _ := filepath.Rel(r.Root, file.AbsolutePath) // both are absolute
	return lineRange{r, filepath.ToSlash(relativePath), startLine, mapLineNumbers(newLineTable(committed.Text), reviewed)[startLine-1 : endLine]}, nil
}

func (h *History) findRepository(file workspace.File) (*repository, error) {
	root := h.files.FindWorkTree(filepath.Dir(file.AbsolutePath))
	if root == "" {
		return nil, fmt.Errorf("%s is not in a git repository, so it has no history", file.Path)
	}
	return &repository{Repository: git.Repository{Root: root}, headID: cmp.Or(h.headIDs[root], "HEAD")}, nil
}

// mapLineNumbers returns, for each line of after, its number in before, or 0 if it was added.
func mapLineNumbers(before, after lineTable) []int {
	lines := compareLines(fileVersion{original: before}, fileVersion{original: after})
	numbers := make([]int, len(lines.isAdded))
	oldIndex := 0
	for i, isAdded := range lines.isAdded {
		if isAdded {
			continue
		}
		for lines.isRemoved[oldIndex] {
			oldIndex++
		}
		oldIndex++
		numbers[i] = oldIndex
	}
	return numbers
}

// formatHeadRange returns "START,END" for the committed lines of r, or "" if there are none.
func (r lineRange) formatHeadRange() string {
	firstIndex := slices.IndexFunc(r.headLines, func(number int) bool { return number > 0 })
	if firstIndex < 0 {
		return ""
	}
	return fmt.Sprintf("%d,%d", r.headLines[firstIndex], slices.Max(r.headLines))
}
