package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"
	"uuid"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const maxTitleBytes = 80

// A Store encodes and decodes the turns of a [thread.Threads].
type Store struct {
	Threads     thread.Threads
	IdleTimeout time.Duration
	// MaxTurns limits a thread, counting two turns for each exchange. Zero means no limit.
	MaxTurns int
}

// Load returns the thread that has id, or a new thread if id is empty.
func (s Store) Load(ctx context.Context, id string) (*Thread, error) {
	if id == "" {
		return &Thread{ID: uuid.New().String()}, nil
	}
	loaded := &Thread{ID: strings.ToLower(id), IsStored: true}
	storedTurns, err := s.Threads.Load(ctx, loaded.ID)
	if errors.Is(err, thread.ErrNotFound) {
		return nil, callerror.Wrapf(err, "the continuation_id %q is unknown or has expired; omit it to start a new thread, and send the context again",
			textfmt.Truncate(id, 80))
	}
	if err != nil {
		return nil, fmt.Errorf("the thread could not be loaded: %w", err)
	}
	for _, stored := range storedTurns {
		var state State
		if err := json.Unmarshal(stored.State, &state); err != nil || state.Version > stateVersion {
			return nil, errors.New("the thread is damaged or was written by a newer version; upgrade, or omit continuation_id to start a new thread")
		}
		loaded.Turns = append(loaded.Turns, Turn{stored, state, document.ParseBlocks(stored.Messages), provider.EstimateMessages(stored.Messages...)})
	}
	if s.IsFull(len(loaded.ListExchanges())) {
		return nil, fmt.Errorf("the thread has reached its limit of %d turns; omit continuation_id to start a new thread", s.MaxTurns)
	}
	return loaded, nil
}

// IsFull reports whether a thread with exchangeCount exchanges has reached MaxTurns.
func (s Store) IsFull(exchangeCount int) bool { return s.MaxTurns > 0 && 2*exchangeCount >= s.MaxTurns }

// Append stores turn at the end of target, even if ctx is cancelled. title applies to a new thread.
func (s Store) Append(ctx context.Context, recorder *calllog.Recorder, target *Thread, title string, turn Turn) error {
	ctx = context.WithoutCancel(ctx)
	turn.State.Version, turn.State.PriorTurnCount = stateVersion, len(target.Turns)
	maps.DeleteFunc(turn.State.SentBlockIDs, func(path, _ string) bool { return recorder.Redactor.RedactKeys(path) != path })
	stored := turn.Turn
	stored.Tool, stored.At, stored.State = recorder.Tool, time.Now().UTC(), jsonobject.Encode(turn.State)
	if !target.IsStored {
		err := s.Threads.Create(ctx, target.ID, textfmt.Truncate(cmp.Or(title, recorder.Tool), maxTitleBytes), stored, s.IdleTimeout)
		target.IsStored = err == nil
		return err
	}
	priorTurnCount, err := s.Threads.Append(ctx, target.ID, stored, s.IdleTimeout)
	if err == nil && priorTurnCount > len(target.Turns) {
		recorder.AddNote(report.NoteConcurrentTurns, "concurrent calls appended %s to the thread; they are stored, but were not sent with this call",
			textfmt.FormatCount(priorTurnCount-len(target.Turns), "turn"))
	}
	return err
}
