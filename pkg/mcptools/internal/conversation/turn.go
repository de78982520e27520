package conversation

import (
	"encoding/json"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

// stateVersion changes when an older release would misread a [State].
const stateVersion = 1

// State is stored in a turn beside its messages. Its JSON form is a stored format.
type State struct {
	Version int `json:"version"`
	// IsExplicitModel is true if the caller specified the turn's model.
	IsExplicitModel bool `json:"named,omitempty"`
	// IsLocalModel is true if the turn's model runs on the user's own server.
	IsLocalModel bool `json:"local,omitempty"`
	// PriorTurnCount is the length of the thread when the call began.
	PriorTurnCount int `json:"saw,omitempty"`
	// RequestedModel is the model specified by a step that called no model.
	RequestedModel string `json:"wanted,omitempty"`
	document.Subject
	// HadText is true if the call had files, attachments or a diff.
	HadText bool `json:"had_text,omitempty"`
	// ImagesOmitted is true if the call had images that the turn's messages do not contain.
	ImagesOmitted bool `json:"lost_images,omitempty"`
	// SentBlockIDs maps the absolute path of each file that was sent in full, or read, to its block id.
	SentBlockIDs map[string]string `json:"sent,omitempty"`
	// Arguments are inherited by later calls that omit them.
	Arguments map[string]json.RawMessage `json:"arguments,omitempty"`
	Step      *Step                      `json:"step,omitempty"`
	// Review is set if the turn was a review.
	Review *ReviewState `json:"review,omitempty"`
	// Opinions are returned by the later steps of a stepped consensus.
	Opinions []report.Opinion `json:"opinions,omitempty"`
}

// A Turn is a stored turn with its decoded state.
type Turn struct {
	thread.Turn
	State State
	// Blocks and Tokens are computed from Messages when the turn is loaded.
	Blocks []block.Block
	Tokens int
}

// HasMessages reports whether the turn contains an exchange with a model.
func (t Turn) HasMessages() bool { return len(t.Messages) > 0 }

// HasSubject reports whether the turn examined files, attachments or a change.
func (t Turn) HasSubject() bool { return !t.State.IsEmpty() }

// HasModel reports whether the turn pins the thread to a model.
func (t Turn) HasModel() bool { return t.Model != "" }

// A BlockIndex maps each path to the last turn that sent its complete text or diff.
type BlockIndex map[string]indexEntry

type indexEntry struct {
	turnIndex int
	blockIDs  []string // a turn can contain both a diff and the text of one file
}

// IndexSentBlocks indexes the blocks of turns.
func IndexSentBlocks(turns []Turn) BlockIndex {
	index := BlockIndex{}
	for turnIndex, turn := range turns {
		for _, sent := range turn.Blocks {
			if !sent.IsCompleteFile() && sent.Kind != block.Diff {
				continue
			}
			if index[sent.Path].turnIndex != turnIndex {
				delete(index, sent.Path)
			}
			index[sent.Path] = indexEntry{turnIndex, append(index[sent.Path].blockIDs, sent.ID)}
		}
	}
	return index
}

// FindTurn returns the index of the turn that has content as the latest version of its path, or -1.
func (index BlockIndex) FindTurn(content block.Block) int {
	if latest := index[content.Path]; slices.Contains(latest.blockIDs, content.ID) {
		return latest.turnIndex
	}
	return -1
}
