package prompt

import (
	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A History is the portion of a thread that a request includes.
type History struct {
	Messages []provider.Message
	Tokens   int
	// The oldest DroppedCount exchanges are omitted. The oldest StrippedCount, which
	// include those, lose their files, images and tool results.
	DroppedCount, StrippedCount int
	// Unsent are the documents that Messages does not contain, and InThread are the others.
	Unsent, InThread []document.Document
}

// FitHistory keeps as much of thread as fits in tokenBudget together with documents. Old exchanges
// are stripped first. They are dropped only while the history exceeds minTokens.
func FitHistory(thread *conversation.Thread, documents []document.Document, tokenBudget, minTokens int) History {
	turns := thread.ListExchanges()
	index := conversation.IndexSentBlocks(turns)
	var history History
	documentTokens := 0
	resendTokens := make([]int, len(turns)) // the tokens to send again if that turn is stripped
	for _, current := range documents {
		if turnIndex := index.FindTurn(current.Block); turnIndex >= 0 {
			resendTokens[turnIndex] += current.Tokens
		} else {
			documentTokens += current.Tokens
		}
	}
	for _, turn := range turns {
		history.Tokens += turn.Tokens
	}
	exceedsBudget := func() bool { return history.Tokens+documentTokens > tokenBudget }
	for ; history.StrippedCount < len(turns) && exceedsBudget(); history.StrippedCount++ {
		turn := &turns[history.StrippedCount]
		history.Tokens -= turn.Tokens
		turn.Messages = stripAttachments(turn.Messages)
		turn.Tokens = provider.EstimateMessages(turn.Messages...)
		history.Tokens += turn.Tokens
		documentTokens += resendTokens[history.StrippedCount]
	}
	for ; history.DroppedCount < len(turns) && exceedsBudget() && (documentTokens == 0 || history.Tokens > minTokens); history.DroppedCount++ {
		history.Tokens -= turns[history.DroppedCount].Tokens
	}

	for _, turn := range turns[history.DroppedCount:] {
		history.Messages = append(history.Messages, turn.Messages...)
	}
	for _, current := range documents {
		if index.FindTurn(current.Block) >= history.StrippedCount {
			history.InThread = append(history.InThread, current)
		} else {
			history.Unsent = append(history.Unsent, current)
		}
	}
	return history
}

// stripAttachments reduces an exchange to its prompt text and its final response.
func stripAttachments(messages []provider.Message) []provider.Message {
	blocks, text := block.Parse(messages[0].Text)
	if len(blocks)+len(messages[0].Images) > 0 {
		text = "(The files of this turn were removed to fit the context window.)\n\n" + text
	}
	return []provider.Message{provider.User(text), messages[len(messages)-1]}
}
