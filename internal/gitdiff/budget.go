package gitdiff

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// ErrTokenLimit is wrapped by the error for a diff that exceeds [Options.MaxTokens].
var ErrTokenLimit = errors.New("the diff exceeds the token limit of the call")

// A budget limits the bytes that are read and the tokens that are produced. It is safe for concurrent use.
type budget struct {
	maxTokens             int
	byteCount, tokenCount atomic.Int64
}

func (b *budget) addBytes(count int) error {
	// Most files have two versions.
	if b.byteCount.Add(int64(count)) > 2*workspace.MaxTotalBytes {
		return workspace.ErrSizeLimit
	}
	return nil
}

// checkTokens returns an error if count more tokens, for the file at path, would exceed the limit.
func (b *budget) checkTokens(path string, count int) error {
	if total := int(b.tokenCount.Load()) + count; b.maxTokens > 0 && total > b.maxTokens {
		return fmt.Errorf("%w: it has at least %d tokens including %s, and the limit is %d; set path to a subdirectory, or add data files to .gitignore",
			ErrTokenLimit, total, path, b.maxTokens)
	}
	return nil
}

func (b *budget) addTokens(path string, count int) error {
	b.tokenCount.Add(int64(count))
	return b.checkTokens(path, 0)
}

// A textSize is the size of a text, or of the added or removed lines of a diff.
type textSize struct{ byteCount, lineCount int }

// estimateMinimumTokens returns a lower bound on the tokens of a diff's changed lines.
func estimateMinimumTokens(removed, added textSize) int {
	// Consecutive removed lines share one line number, which can be a single digit.
	return workspace.EstimateMinimumTokensFromSize(added.byteCount, added.lineCount) + removed.byteCount/4 + removed.lineCount*3/4
}

// estimateTokensFromSizes is like estimateMinimumTokens, given only the sizes of the two versions.
func estimateTokensFromSizes(before, after textSize) int {
	computeExcess := func(a, b textSize) textSize {
		return textSize{max(a.byteCount-b.byteCount, 0), max(a.lineCount-b.lineCount, 0)}
	}
	return estimateMinimumTokens(computeExcess(before, after), computeExcess(after, before))
}
