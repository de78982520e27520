package prompt_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// generateDocuments returns files in which every line is unique.
func generateDocuments(random *rand.Rand) []document.Document {
	documents := make([]document.Document, 1+random.IntN(10))
	for i := range documents {
		var text strings.Builder
		filler := []string{"some words here", "1,2,3,4,5", "世界"}[random.IntN(3)]
		for line := range 1 + random.IntN(1+random.IntN(600)) {
			fmt.Fprintf(&text, "%s <%d:%d>\n", filler, i, line)
		}
		documents[i] = document.New(block.New(block.Plain, fmt.Sprintf("f%d.txt", i), text.String()).WithNumbers())
	}
	return documents
}

// generateThread returns a thread whose turns contain random subsets of documents.
func generateThread(random *rand.Rand, documents []document.Document) *conversation.Thread {
	thread := new(conversation.Thread)
	for i := range random.IntN(5) {
		var turn conversation.Turn
		for _, file := range documents {
			if random.IntN(3) == 0 {
				turn.Blocks = append(turn.Blocks, file.Block)
			}
		}
		turn.Messages = []provider.Message{
			provider.User(block.Join(turn.Blocks, fmt.Sprint("question ", i))),
			{Role: provider.RoleAssistant, Text: strings.Repeat("answer ", 1+random.IntN(500))},
		}
		turn.Tokens = provider.EstimateMessages(turn.Messages...)
		thread.Turns = append(thread.Turns, turn)
	}
	return thread
}

func TestPackSendsOrReportsEveryLineWithinBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	for iteration := range 150 {
		documents := generateDocuments(random)
		task := &prompt.Task{Text: "Review", Set: new(document.Set), Thread: generateThread(random, documents), Split: random.IntN(2) == 0}
		packer := prompt.Packer{Task: task, Base: task.NewBaseRequest(), Outline: func(string, []byte) string { return "1|outline\n" }}
		tokenBudget := 1500 + random.IntN(15_000)
		parts, _, err := packer.Pack(documents, tokenBudget)
		assert.NoError(t, err)

		isSent := map[string]bool{}
		for _, part := range parts {
			if tokens := provider.EstimateRequest(part.Request); tokens > tokenBudget {
				t.Fatalf("iteration %d: %d tokens exceed the budget of %d", iteration, tokens, tokenBudget)
			}
			for _, sent := range document.ParseBlocks(part.Request.Messages) {
				for line := range sent.Lines {
					isSent[line.Text] = true
				}
			}
		}
		for _, file := range documents {
			isOmitted := slices.ContainsFunc(parts[0].Omitted, func(omitted report.Skipped) bool { return omitted.Path == file.Path })
			hasUnsentLine := slices.ContainsFunc(slices.Collect(file.Lines), func(line block.Line) bool { return !isSent[line.Text] })
			if hasUnsentLine && !isOmitted || isOmitted && task.Split {
				t.Fatalf("iteration %d: %s has unsent lines: %t; reported as omitted: %t", iteration, file.Path, hasUnsentLine, isOmitted)
			}
		}
	}
}

func TestFitHistoryPartitionsDocumentsAndKeepsNewestTurns(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 2))
	for iteration := range 300 {
		documents := generateDocuments(random)
		thread := generateThread(random, documents)
		tokenBudget := random.IntN(30_000)
		history := prompt.FitHistory(thread, documents, tokenBudget, tokenBudget/3)

		if len(history.Unsent)+len(history.InThread) != len(documents) || history.Tokens > tokenBudget ||
			history.Tokens != provider.EstimateMessages(history.Messages...) || len(history.Messages) != 2*(len(thread.Turns)-history.DroppedCount) {
			t.Fatalf("iteration %d: inconsistent history of %d tokens for a budget of %d", iteration, history.Tokens, tokenBudget)
		}
		if history.DroppedCount < len(thread.Turns) {
			assert.Contains(t, history.Messages[len(history.Messages)-2].Text, fmt.Sprint("question ", len(thread.Turns)-1))
		}
		for _, file := range history.InThread {
			if !slices.Contains(document.ParseBlocks(history.Messages), file.Block) {
				t.Fatalf("iteration %d: %s is not in the history", iteration, file.Path)
			}
		}
	}
}
