// Package document defines the text that is sent to a model, with its origin and token count.
package document

import (
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Document is a file, an attachment, a diff, or an excerpt of one.
type Document struct {
	block.Block
	AbsolutePath string // empty for an attachment or a diff
	Tokens       int
	Redactions   int
	// Secrets are the secrets that were redacted from the complete file.
	Secrets []secrets.Hit
	// IsFromDirectory is true for a file that only a directory or a glob matched.
	IsFromDirectory bool
	// IsLineRange is true if the caller specified only these lines of the file.
	IsLineRange bool
	// Ranges are set if ranking selected the lines.
	Ranges []RankedRange
	// RelatedPaths are the requested documents that this one uses or explains. Related documents share a
	// part of a review. A context document is sent only with one of them, or with every part if there is none.
	RelatedPaths []string
}

// New returns the document for content, with its estimated token count.
func New(content block.Block) Document {
	openTag, closeTag := content.FormatTags()
	return Document{Block: content, Tokens: provider.EstimateTokens(content.Body) + provider.EstimateTokens(openTag+closeTag)}
}

// SumTokens returns the total token count of documents.
func SumTokens(documents []Document) int {
	total := 0
	for _, document := range documents {
		total += document.Tokens
	}
	return total
}

// SplitAtTokens returns the longest prefix of content that has at most maxTokens tokens, and the remainder.
func SplitAtTokens(content block.Block, maxTokens int) (Document, block.Block) {
	content = content.WithNumbers()
	for maxBytes := 4 * maxTokens; ; {
		prefix, remainder := content.Split(maxBytes)
		document := New(prefix)
		if document.Tokens <= maxTokens || maxBytes <= block.MinSplitBytes {
			return document, remainder
		}
		maxBytes = min(maxBytes, len(prefix.Body)) * maxTokens / document.Tokens * 97 / 100
	}
}

// A Key identifies one version of a file or diff.
type Key struct{ Path, ID string }

// GetKey returns the key of content.
func GetKey(content block.Block) Key { return Key{content.Path, content.ID} }

// ParseBlocks returns the blocks in the messages that the server wrote.
func ParseBlocks(messages []provider.Message) []block.Block {
	var blocks []block.Block
	for _, message := range messages {
		if message.Role != provider.RoleAssistant {
			parsed, _ := block.Parse(message.Text)
			blocks = append(blocks, parsed...)
		}
	}
	return blocks
}

// MatchLinesNear returns a predicate for the line numbers within distance of any of lines.
func MatchLinesNear(lines []int, distance int) func(number int) bool {
	sorted := slices.Sorted(slices.Values(lines))
	return func(number int) bool {
		index, _ := slices.BinarySearch(sorted, number-distance)
		return index < len(sorted) && sorted[index] <= number+distance
	}
}
