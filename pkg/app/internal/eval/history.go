package eval

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
)

type commit struct {
	id, message string
	index       int // in the history; 0 is the newest
}

func (c commit) getSubject() string {
	subject, _, _ := strings.Cut(c.message, "\n")
	return subject
}

// A hunk is a changed range without context. With a count of 0, the start is the preceding line.
type hunk struct {
	oldPath, newPath                       string
	oldStart, oldCount, newStart, newCount int
}

func (h hunk) getOldLocation() Location { return newHunkLocation(h.oldPath, h.oldStart, h.oldCount) }
func (h hunk) getNewLocation() Location { return newHunkLocation(h.newPath, h.newStart, h.newCount) }

func newHunkLocation(file string, start, count int) Location {
	return Location{file, max(start, 1), max(start+count-1, start, 1)}
}

func countChangedLines(hunks []hunk) (lineCount int) {
	for _, h := range hunks {
		lineCount += h.oldCount + h.newCount
	}
	return lineCount
}

var (
	hunkHeader       = lazyregexp.New(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)
	blameHeader      = lazyregexp.New(`^([0-9a-f]{40,64}) (\d+) \d+`)
	nonProductionDir = lazyregexp.New(`(?i)(^|/)(tests?|spec|__tests__|testdata|e2e|docs?|examples?|vendor|locales?|i18n)/`)
	testFileName     = lazyregexp.New(`^test_|[._-](test|spec)\.|Tests?\.`)
	sourceExtensions = strings.Fields(`.c .cc .cjs .clj .cpp .cs .cxx .dart .erl .ex .fs .go .h .hpp .hs .java .jl .js .jsx .kt .lua .m .mjs .ml .mm
		.php .pl .py .r .rb .rs .scala .sh .sql .svelte .swift .ts .tsx .vue .zig`)
)

// isProductionSource reports whether the hunk changes program code other than tests and examples.
func (h hunk) isProductionSource() bool {
	return slices.Contains(sourceExtensions, strings.ToLower(path.Ext(h.newPath))) &&
		!nonProductionDir().MatchString(h.newPath) && !testFileName().MatchString(path.Base(h.newPath))
}

func resolveCommit(ctx context.Context, repository, revision string) (string, error) {
	output, err := git.Repository{Root: repository}.ReadOutput(ctx, nil, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("cannot read commit %q in %s; check the path, or fetch the commit: %w", revision, repository, err)
	}
	return strings.TrimSpace(output), nil
}

// readHistory returns up to limit commits that have one parent, each before its ancestors.
func readHistory(ctx context.Context, repository git.Repository, since string, limit int) ([]commit, error) {
	arguments := []string{"log", "-z", "--date-order", "--no-show-signature", "--min-parents=1", "--max-parents=1", "--format=%H %B", "--max-count=" + strconv.Itoa(limit)}
	if since != "" {
		arguments = append(arguments, "--since="+since+"T00:00:00")
	}
	records, err := repository.ReadRecords(ctx, append(arguments, "HEAD", "--")...)
	commits := make([]commit, len(records))
	for i, record := range records {
		id, message, _ := strings.Cut(record, " ")
		commits[i] = commit{id, strings.TrimSpace(message), i}
	}
	return commits, err
}

func readHunks(ctx context.Context, repository git.Repository, commitID string) ([]hunk, error) {
	patch, err := repository.ReadOutput(ctx, nil, "diff-tree", "-p", "-U0", "-M", "--no-prefix", "--no-ext-diff", "--no-textconv", commitID)
	var hunks []hunk
	var current hunk
	var isInHeader bool
	for line := range strings.SplitSeq(patch, "\n") {
		switch {
		case strings.HasPrefix(line, "diff --git "):
			isInHeader = true
		case isInHeader && strings.HasPrefix(line, "--- "):
			current.oldPath = unquotePath(line[4:])
		case isInHeader && strings.HasPrefix(line, "+++ "):
			if current.newPath = unquotePath(line[4:]); current.newPath == absentPath {
				current.newPath = current.oldPath
			}
		case strings.HasPrefix(line, "@@ "):
			match := hunkHeader().FindStringSubmatch(line)
			if match == nil {
				return nil, git.NewParseError(line)
			}
			isInHeader = false
			current.oldStart, current.oldCount = parseCount(match[1]), parseCount(match[2])
			current.newStart, current.newCount = parseCount(match[3]), parseCount(match[4])
			hunks = append(hunks, current)
		}
	}
	return hunks, err
}

const absentPath = "/dev/null"

// parseCount returns 1 for a count that a hunk header omits.
func parseCount(digits string) int {
	count, err := strconv.Atoi(digits)
	if err != nil {
		return 1
	}
	return count
}

func unquotePath(text string) string {
	text = strings.TrimSuffix(text, "\t")
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return unquoted
	}
	return text
}

// A lineOrigin is the commit that last changed a line, and the line's location in that commit.
type lineOrigin struct {
	commitID, file string
	line           int
}

// readBlame returns the origin of each line of file within ranges, or of all lines if there are none.
// A line that is older than the start of revisionRange has an empty commitID.
func readBlame(ctx context.Context, repository git.Repository, revisionRange, file string, ranges []Location) ([]lineOrigin, error) {
	arguments := []string{"blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file"}
	for _, lines := range ranges {
		arguments = append(arguments, fmt.Sprintf("-L%d,%d", lines.StartLine, lines.EndLine))
	}
	output, err := repository.ReadOutput(ctx, nil, append(arguments, revisionRange, "--", file)...)
	var origins []lineOrigin
	var current lineOrigin
	for line := range strings.SplitSeq(output, "\n") {
		if strings.HasPrefix(line, "\t") {
			origins = append(origins, current)
		} else if name, isName := strings.CutPrefix(line, "filename "); isName {
			current.file = unquotePath(name)
		} else if line == "boundary" {
			current.commitID = ""
		} else if match := blameHeader().FindStringSubmatch(line); match != nil {
			current = lineOrigin{commitID: match[1], line: parseCount(match[2])}
		}
	}
	return origins, err
}
