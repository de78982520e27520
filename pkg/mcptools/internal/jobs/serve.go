package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const (
	heartbeatInterval = time.Second
	resultRetention   = 7 * 24 * time.Hour
)

// ClientLimits describe a client that has a timeout and a maximum result size.
type ClientLimits struct {
	// Timeout is how long to wait for the result. Zero means no limit.
	Timeout time.Duration
	// PageTokens is the size of a page. Zero disables paging.
	PageTokens int
}

// A Page is the text of one result or page. It is empty while the call is pending.
type Page struct {
	Text    string
	IsError bool
}

// Serve runs job and returns the first page of the output that encode returns afterwards.
// After limits.Timeout it returns an empty page, and stores the output when the job ends.
func (m *Manager) Serve(ctx context.Context, job Job, limits ClientLimits, encode func() Output) (Page, error) {
	// A pending call outlives the request, so the request cancels it only until then.
	backgroundCtx := context.WithoutCancel(ctx)
	call, err := m.startJob(backgroundCtx, job)
	if err != nil {
		return Page{}, err
	}
	detach := context.AfterFunc(ctx, func() { call.cancel(nil) })
	var timeout <-chan time.Time
	if limits.Timeout > 0 {
		timeout = time.After(limits.Timeout)
	}
	if !job.Recorder.WatchProgress(ctx, call.done, timeout, job.OnProgress) && detach() {
		m.sendHeartbeat(ctx, job.Recorder, call)
		go func() {
			defer m.removeCall(job.Recorder.ID)
			m.sendHeartbeatsUntilDone(backgroundCtx, job.Recorder, call)
			m.storeOutput(backgroundCtx, job.Recorder, encode, limits.PageTokens)
		}()
		return Page{}, nil
	}
	detach()
	<-call.done
	defer m.removeCall(job.Recorder.ID)
	output := encode()
	if text := output.join(); limits.PageTokens == 0 || fitsPage(text, limits.PageTokens) {
		return Page{string(text), output.IsError}, nil
	}
	return Page{m.storeOutput(backgroundCtx, job.Recorder, encode, limits.PageTokens), output.IsError}, nil
}

func (m *Manager) sendHeartbeatsUntilDone(ctx context.Context, recorder *calllog.Recorder, call *runningCall) {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.sendHeartbeat(ctx, recorder, call)
		case <-call.done:
			return
		}
	}
}

// sendHeartbeat shows other processes that call is running, and cancels it if one of them requested that.
func (m *Manager) sendHeartbeat(ctx context.Context, recorder *calllog.Recorder, call *runningCall) {
	progress := recorder.FormatProgress()
	isCancelled, err := m.store.Beat(ctx, recorder.ID, progress, resultRetention)
	if err != nil {
		_, _ = m.fallbackStore.Beat(ctx, recorder.ID, progress, resultRetention) // the in-memory store cannot fail
	}
	if isCancelled {
		call.cancel(nil)
	}
}

// storeOutput stores the output in pages, and returns the first page.
func (m *Manager) storeOutput(ctx context.Context, recorder *calllog.Recorder, encode func() Output, pageTokens int) string {
	output := encode()
	pages := paginate(output, recorder.ID, pageTokens)
	// Linking comes first, so that a crash cannot leave pages that outlive their thread.
	err := m.linkToThread(ctx, recorder.ID, output.ContinuationID)
	if err == nil {
		err = m.store.Finish(ctx, recorder.ID, pages, output.IsError, resultRetention)
	}
	if err != nil {
		recorder.LogError(ctx, "a result is kept in memory only: %v req_id=%s", err, recorder.ID)
		recorder.AddNote(report.NoteStorageFailed, "this result is kept only until the server stops: %s", recorder.DescribeError(err))
		pages = paginate(encode(), recorder.ID, pageTokens)
		_ = m.fallbackStore.Finish(ctx, recorder.ID, pages, output.IsError, resultRetention) // the in-memory store cannot fail
	}
	return pages[0]
}

func (m *Manager) linkToThread(ctx context.Context, callID, threadID string) error {
	linker, canLink := m.store.(thread.CallLinker)
	if !canLink || threadID == "" {
		return nil
	}
	if err := linker.LinkCall(ctx, callID, threadID); !errors.Is(err, thread.ErrNotFound) {
		return err
	}
	return nil
}
