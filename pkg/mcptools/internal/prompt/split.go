package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	partNotice = "This is one part of several. The others are reviewed separately, so report nothing merely because it is absent here."
	// maxFileListTokens limits each part's list of the other parts' files.
	maxFileListTokens = 2000
)

// splitIntoParts distributes documents over parts of at most tokenBudget tokens, and keeps related
// documents in one part. It splits only a document that exceeds tokenBudget by itself.
// Each part also gets a list of the other parts' files, of at most tokenBudget/16 tokens.
func splitIntoParts(documents []document.Document, tokenBudget int) []Part {
	parts, usedTokens := []Part{{notice: partNotice}}, 0
	addGroup := func(group ...document.Document) {
		tokens := document.SumTokens(group)
		if usedTokens > 0 && usedTokens+tokens > tokenBudget {
			parts, usedTokens = append(parts, Part{notice: partNotice}), 0
		}
		last := &parts[len(parts)-1]
		last.Sent = append(last.Sent, group...)
		usedTokens += tokens
	}
	for _, group := range groupRelatedDocuments(documents, tokenBudget) {
		if group[0].Tokens <= tokenBudget {
			addGroup(group...)
			continue
		}
		for remainder := group[0].WithNumbers(); remainder.Body != ""; {
			var segment document.Document
			segment, remainder = document.SplitAtTokens(remainder, tokenBudget)
			addGroup(segment)
		}
	}
	addFileLists(parts, min(tokenBudget/16, maxFileListTokens))
	return parts
}

// addFileLists adds to each part the paths that the other parts contain, starting with the nearest parts.
func addFileLists(parts []Part, tokenBudget int) {
	var paths []string
	startIndexes := make([]int, len(parts)+1)
	for i, part := range parts {
		paths = append(paths, lists.Distinct(lists.Map(part.Sent, func(sent document.Document) string { return sent.Path }))...)
		startIndexes[i+1] = len(paths)
	}
	for i := range parts {
		if list := buildFileList(paths[:startIndexes[i]], paths[startIndexes[i+1]:], tokenBudget); list.Body != "" && list.Tokens <= tokenBudget {
			parts[i].Extra = append(parts[i].Extra, list)
		}
	}
}

// buildFileList takes paths alternately from the end of earlier and the start of later.
func buildFileList(earlier, later []string, tokenBudget int) document.Document {
	const overheadTokens = 50 // the tags and the last line
	var paths []string
	isNew := lists.NewDuplicateFilter[string]()
	for tokenBudget -= overheadTokens; len(earlier)+len(later) > 0; {
		takesLater := len(later) > 0 && (len(earlier) == 0 || len(paths)%2 == 0)
		var next string
		if takesLater {
			next = later[0]
		} else {
			next = earlier[len(earlier)-1]
		}
		if isNew(next) {
			if tokenBudget -= provider.EstimateTokens(next+"\n") + 1; tokenBudget < 0 {
				break
			}
			paths = append(paths, next+"\n")
		}
		if takesLater {
			later = later[1:]
		} else {
			earlier = earlier[:len(earlier)-1]
		}
	}
	slices.Sort(paths)
	if count := len(earlier) + len(later); count > 0 && len(paths) > 0 {
		paths = append(paths, fmt.Sprintf("and up to %d more\n", count))
	}
	return document.New(block.New(block.Text, "files in the other parts", strings.Join(paths, "")))
}

// selectContext returns the documents of context that are related to a document of p, or to no particular one.
func (p *Part) selectContext(context []document.Document) []document.Document {
	if p.notice != partNotice {
		return context
	}
	isInPart := map[string]bool{}
	for _, sent := range slices.Concat(p.Sent, p.InThread) {
		isInPart[sent.Path] = true
	}
	return lists.Filter(context, func(candidate document.Document) bool {
		return len(candidate.RelatedPaths) == 0 || slices.ContainsFunc(candidate.RelatedPaths, func(related string) bool { return isInPart[related] })
	})
}
