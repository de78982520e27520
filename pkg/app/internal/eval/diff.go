package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const (
	gitContextLines  = 3
	maxHeadingBytes  = 80
	fullContextLines = 1 << 24
)

// defaultHeading is git's default pattern for the text after a hunk header.
var defaultHeading = lazyregexp.New(`^[A-Za-z_$]`)

// readChanges returns the changes of revision with all their unchanged lines. Unlike the output of
// git diff, they are redacted as complete files, and exclude credential files, as in precommit.
func readChanges(ctx context.Context, root, revision string, redactor *secrets.Redactor) ([]gitdiff.Change, error) {
	files := workspace.New(workspace.Config{Roots: []string{root}, Redactor: redactor})
	diff, err := gitdiff.Collect(ctx, files, gitdiff.Options{Commit: revision, Context: fullContextLines})
	return diff.Changes, err
}

// formatUnifiedDiff prints changes in the default format of git diff.
func formatUnifiedDiff(changes []gitdiff.Change) string {
	var text strings.Builder
	for _, change := range changes {
		oldName, newName := workspace.QuotePath("a/"+cmp.Or(change.OldPath, change.Path)), workspace.QuotePath("b/"+change.Path)
		fmt.Fprintln(&text, textfmt.JoinLines("diff --git "+oldName+" "+newName, change.Note))
		switch change.Status {
		case "added":
			oldName = absentPath
		case "deleted":
			newName = absentPath
		}
		fmt.Fprintf(&text, "--- %s\n+++ %s\n", oldName, newName)
		writeHunks(&text, change.Lines)
	}
	return text.String()
}

func writeHunks(text *strings.Builder, lines []gitdiff.Line) {
	isNearChange := func(index int) bool {
		neighbors := lines[max(index-gitContextLines, 0):min(index+gitContextLines+1, len(lines))]
		return slices.ContainsFunc(neighbors, func(line gitdiff.Line) bool { return line.Op != ' ' })
	}
	var precedingOld, precedingNew int
	var heading string
	for start, end := 0, 1; start < len(lines); start, end = end, end+1 {
		isHunk := isNearChange(start)
		for end < len(lines) && isNearChange(end) == isHunk {
			end++
		}
		run := lines[start:end]
		oldCount, newCount := len(run)-countOperations(run, '+'), len(run)-countOperations(run, '-')
		if isHunk {
			fmt.Fprintf(text, "@@ -%s +%s @@%s\n", formatHunkRange(precedingOld, oldCount), formatHunkRange(precedingNew, newCount), heading)
		}
		for _, line := range run {
			if isHunk {
				fmt.Fprintf(text, "%c%s\n", line.Op, line.Text)
			}
			if line.Op != '+' && defaultHeading().MatchString(line.Text) {
				heading = " " + strings.TrimSpace(strings.ToValidUTF8(line.Text[:min(len(line.Text), maxHeadingBytes)], ""))
			}
		}
		precedingOld, precedingNew = precedingOld+oldCount, precedingNew+newCount
	}
}

func countOperations(lines []gitdiff.Line, operation byte) (count int) {
	for _, line := range lines {
		if line.Op == operation {
			count++
		}
	}
	return count
}

func formatHunkRange(precedingCount, count int) string {
	switch count {
	case 0:
		return fmt.Sprintf("%d,0", precedingCount)
	case 1:
		return fmt.Sprint(precedingCount + 1)
	}
	return fmt.Sprintf("%d,%d", precedingCount+1, count)
}
