// Package conversation loads a thread, answers queries about its turns, and appends to it.
package conversation

import (
	"maps"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// A Thread is a snapshot of a conversation at the start of a call.
type Thread struct {
	ID    string
	Turns []Turn
	// IsStored is false for a new thread until its first turn is appended.
	IsStored bool
}

// StoredID returns ID if a later call can continue the thread, and otherwise "".
func (t *Thread) StoredID() string {
	if !t.IsStored {
		return ""
	}
	return t.ID
}

// FindLast returns the newest turn that satisfies predicate, or a zero turn.
func (t *Thread) FindLast(predicate func(Turn) bool) Turn {
	for _, turn := range slices.Backward(t.Turns) {
		if predicate(turn) {
			return turn
		}
	}
	return Turn{}
}

// FindModelTurn returns the turn whose model the thread continues with. Only a call that had
// loaded a local model's turn can replace that model; a concurrent call would otherwise
// move the local turn's text to a hosted model.
func (t *Thread) FindModelTurn() (modelTurn Turn) {
	modelIndex := 0
	for i, turn := range t.Turns {
		if turn.HasModel() && (!modelTurn.State.IsLocalModel || turn.State.PriorTurnCount > modelIndex) {
			modelTurn, modelIndex = turn, i
		}
	}
	return modelTurn
}

// FindRequestedModel returns the model that a step specified since the last exchange, if any.
func (t *Thread) FindRequestedModel() string {
	return t.FindLast(func(turn Turn) bool { return turn.HasModel() || turn.State.RequestedModel != "" }).State.RequestedModel
}

// ListExchanges returns the turns in which a model was called.
func (t *Thread) ListExchanges() []Turn { return lists.Filter(t.Turns, Turn.HasMessages) }

// ListLastPaths returns the files, or else the repository, that the thread was last given.
func (t *Thread) ListLastPaths() []string {
	if paths := MergeStepInputs(t.ListUnsentSteps(nil)).Files; len(paths) > 0 {
		return paths
	}
	state := t.FindLast(func(turn Turn) bool { return len(turn.State.Files) > 0 || turn.State.Change != nil }).State
	if len(state.Files) == 0 && state.Change != nil {
		return []string{state.Change.Path}
	}
	return state.Files
}

// FindCompleteBlock returns the complete file or diff that has blockID.
func (t *Thread) FindCompleteBlock(blockID string) (block.Block, bool) {
	for _, turn := range t.Turns {
		for _, sent := range turn.Blocks {
			if sent.ID == blockID && (sent.IsCompleteFile() || sent.Kind == block.Diff) {
				return sent, true
			}
		}
	}
	return block.Block{}, false
}

// MergeSentBlockIDs returns the block id under which each absolute path was last sent.
func (t *Thread) MergeSentBlockIDs() map[string]string {
	blockIDs := map[string]string{}
	for _, turn := range t.Turns {
		maps.Copy(blockIDs, turn.State.SentBlockIDs)
	}
	return blockIDs
}

// ListDiffsExcept returns the thread's diffs that are not among current.
func (t *Thread) ListDiffsExcept(current []document.Document) (diffs []block.Block) {
	isCurrent := map[document.Key]bool{}
	for _, diff := range current {
		isCurrent[document.GetKey(diff.Block)] = true
	}
	for _, turn := range t.Turns {
		diffs = append(diffs, lists.Filter(turn.Blocks, func(sent block.Block) bool {
			return sent.Kind == block.Diff && !isCurrent[document.GetKey(sent)]
		})...)
	}
	return diffs
}
