package prompt

import (
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	// minSegmentTokens is the size of the smallest segment of a file that is sent.
	minSegmentTokens = 200
	// noticeTokens is reserved for the notice about how a request was packed.
	noticeTokens = 100
)

// A Part is one request, with the documents that it contains.
type Part struct {
	document.Packing
	Request *provider.Request
	// notice tells the model which documents it did not receive.
	notice string
}

// A Note reports something that [Packer.Pack] omitted.
type Note struct {
	Code report.NoteCode
	Text string
}

// A Packer packs a task for one model.
type Packer struct {
	Task  *Task
	Model provider.Model
	// Base is the request without history and documents: a system message and a user message.
	Base provider.Request
	// Outline returns the numbered first lines of a file's definitions.
	Outline func(path string, source []byte) string
}

// Pack returns requests of at most tokenBudget tokens that contain documents and as much history as fits.
func (p Packer) Pack(documents []document.Document, tokenBudget int) ([]Part, []Note, error) {
	fixedTokens := p.estimateFixedTokens()
	available := tokenBudget - fixedTokens
	if available < 0 || available < minSegmentTokens && len(documents) > 0 {
		return nil, nil, &provider.Error{Kind: provider.ErrOverflow, Provider: p.Model.Provider, Model: p.Model.ID, Message: fmt.Sprintf(
			"the prompt alone is about %d tokens, and the input limit is %d; shorten it, move text into files or attachments, or specify a larger model",
			fixedTokens, tokenBudget)}
	}
	ranked := lists.Filter(documents, document.Document.IsRanked)
	rankedTokens := 0 // reserved, so that neither the history nor an oversized file displaces all the ranges
	if len(ranked) > 0 {
		documents = slices.DeleteFunc(slices.Clone(documents), document.Document.IsRanked)
		rankedTokens = min(document.SumTokens(ranked), p.Task.Set.Ranking.MaxNewTokens, available/2)
	}
	history, notes := p.fitHistory(documents, available-rankedTokens)
	available -= history.Tokens

	parts := []Part{{Packing: document.Packing{Sent: history.Unsent}}}
	if exceedsBudget := document.SumTokens(history.Unsent) > available; exceedsBudget && p.Task.Split {
		// The other 15% is for context and for the results of read tools.
		parts = splitIntoParts(history.Unsent, max(available*85/100, minSegmentTokens))
	} else if exceedsBudget {
		parts[0] = p.packWithinBudget(history.Unsent, available-rankedTokens/2)
	}
	for i := range parts {
		part := &parts[i]
		part.InThread = history.InThread
		if p.Task.Set.Ranking != nil {
			p.addRankedRanges(part, ranked, history, available-document.SumTokens(part.Sent)-document.SumTokens(part.Extra))
		}
		if !part.addContext(part.selectContext(p.Task.Set.Context), available) {
			notes = lists.AppendUnique(notes, Note{report.NoteContextIncomplete,
				"some context (callers, or the thread's changed files) did not fit the context window of " + p.Model.ID})
		}
		part.Request = new(p.Base)
		part.Request.Messages = slices.Concat(p.Base.Messages[:1], history.Messages, []provider.Message{part.buildMessage(p.Base.Messages[1])})
	}
	return parts, notes, nil
}

func (p Packer) estimateFixedTokens() int { return provider.EstimateRequest(&p.Base) + noticeTokens }

// FitsCompletely reports whether one request of at most tokenBudget tokens can contain all of documents.
func (p Packer) FitsCompletely(documents []document.Document, tokenBudget int) bool {
	available := tokenBudget - p.estimateFixedTokens()
	history, _ := p.fitHistory(documents, available)
	return history.Tokens+document.SumTokens(history.Unsent) <= available
}

func (p Packer) fitHistory(documents []document.Document, tokenBudget int) (history History, notes []Note) {
	minTokens := tokenBudget / 3
	if p.Task.Split {
		minTokens = tokenBudget / 8 // every part repeats the history
	}
	history = FitHistory(p.Task.Thread, documents, tokenBudget, minTokens)
	if !p.Model.Images && provider.HasImages(history.Messages) {
		for i := range history.Messages {
			history.Messages[i].Images = nil
		}
		notes = append(notes, Note{report.NoteUnsupportedFeature, p.Model.ID + " does not support image input, so the images of earlier turns were omitted"})
	}
	if history.StrippedCount > 0 {
		notes = append(notes, Note{report.NoteHistoryTrimmed, fmt.Sprintf("to fit the context window of %s, the %d oldest turns of the thread were omitted, "+
			"and %d more were sent without their files, images and tool results; specify any file that is still needed",
			p.Model.ID, history.DroppedCount, history.StrippedCount-history.DroppedCount)})
	}
	return history, notes
}

const reasonTooLarge = "does not fit the model's context window"

// packWithinBudget takes the documents that fit, outlines of the others, and their matching ranges or else a prefix of the
// first. For a model with read tools it sends more outlines, and reserves tokens for tool results.
func (p Packer) packWithinBudget(documents []document.Document, tokenBudget int) (part Part) {
	outlineBudget, pathBudget := tokenBudget/10, tokenBudget/40
	if len(p.Base.Tools) > 0 {
		outlineBudget, tokenBudget = tokenBudget*3/10, tokenBudget*85/100
	}
	tokenBudget -= pathBudget
	var oversized []document.Document
	for _, next := range p.sortDirectoryFiles(documents) {
		if next.Tokens <= tokenBudget-outlineBudget {
			part.Sent = append(part.Sent, next)
			tokenBudget -= next.Tokens
		} else {
			oversized = append(oversized, next)
		}
	}

	oversized, tokenBudget = part.addReducedLogs(oversized, tokenBudget)
	outlineBudget = min(outlineBudget, tokenBudget)
	firstOmittedIndex := len(part.Omitted)
	var omittedPaths []string
	for _, next := range oversized {
		reason := reasonTooLarge
		if outline, fits := p.buildOutline(next, outlineBudget); fits {
			part.Extra = append(part.Extra, outline)
			outlineBudget -= outline.Tokens
			tokenBudget -= outline.Tokens
			reason += "; its outline was sent"
		} else if pathBudget -= provider.EstimateTokens(next.Path) + 1; pathBudget > 0 {
			omittedPaths = append(omittedPaths, next.Path)
		}
		part.Omitted = append(part.Omitted, report.Skipped{Path: next.Path, Reason: reason})
	}
	if len(oversized) > 0 && tokenBudget >= minSegmentTokens && !p.addRelevantRanges(&part, oversized, part.Omitted[firstOmittedIndex:], tokenBudget) {
		part.addPrefix(oversized[0], firstOmittedIndex, tokenBudget)
	}
	if omittedCount := len(part.Omitted) - firstOmittedIndex; omittedCount > 0 {
		part.notice = textfmt.JoinNonEmpty(" ", textfmt.FormatCount(omittedCount, "file"),
			"did not fit, and you have at most an outline and an excerpt of them. Say so where it limits your answer.",
			textfmt.FormatField("Among them", omittedPaths...))
	}
	return part
}

func (p Packer) buildOutline(file document.Document, tokenBudget int) (outline document.Document, fits bool) {
	if tokenBudget < minSegmentTokens || !file.IsCompleteFile() {
		return document.Document{}, false
	}
	content := file.Block
	content.Kind, content.Body = block.Outline, p.Outline(file.Path, file.ExtractSource())
	outline = document.New(content)
	return outline, content.Body != "" && outline.Tokens <= tokenBudget
}

// addPrefix adds as much as fits of first, the document of p.Omitted[omittedIndex].
func (p *Part) addPrefix(first document.Document, omittedIndex, tokenBudget int) {
	prefix, remainder := document.SplitAtTokens(first.Block, tokenBudget)
	if remainder.Body == "" {
		p.Sent, p.Omitted = append(p.Sent, prefix), slices.Delete(p.Omitted, omittedIndex, omittedIndex+1)
		return
	}
	prefix.Note = "only the beginning"
	p.Extra = append(p.Extra, prefix)
	p.Omitted[omittedIndex].Reason = fmt.Sprintf("%s; only about its first %d bytes were sent", reasonTooLarge, len(prefix.Body))
}

// addContext adds the context documents that fit in tokenBudget, and reports whether all of them did.
func (p *Part) addContext(context []document.Document, tokenBudget int) (allFit bool) {
	tokenBudget -= document.SumTokens(p.Sent) + document.SumTokens(p.Extra)
	allFit = true
	for _, next := range context {
		if next.Tokens > tokenBudget {
			allFit = false
			continue
		}
		p.Extra = append(p.Extra, next)
		tokenBudget -= next.Tokens
	}
	return allFit
}

// buildMessage puts the documents before the text of task, so that the model reads the task last.
func (p *Part) buildMessage(task provider.Message) provider.Message {
	const maxListedPaths = 50
	blocks := lists.Map(slices.Concat(p.Sent, p.Extra), func(sent document.Document) block.Block { return sent.Block })
	paths := lists.Map(lists.Take(p.InThread, maxListedPaths), func(earlier document.Document) string { return earlier.Path })
	inThread := textfmt.FormatField("This request also covers "+textfmt.FormatCount(len(p.InThread), "unchanged file")+" from earlier turns", paths...)
	return provider.User(block.Join(blocks, textfmt.JoinParagraphs(inThread, p.notice, task.Text)), task.Images...)
}
