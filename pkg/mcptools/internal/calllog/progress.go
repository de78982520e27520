package calllog

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
)

const (
	progressInterval    = time.Second
	maxProgressIdleTime = 4 * time.Second
	milestoneBufferSize = 16
)

// progress is written by the goroutines of the call, and read by the goroutine that waits for it.
type progress struct {
	milestones  chan string
	latest      atomic.Pointer[string]
	outputBytes atomic.Int64
}

// ReportMilestone logs a progress message, and queues it for [Recorder.WatchProgress].
func (r *Recorder) ReportMilestone(ctx context.Context, format string, values ...any) {
	text := textfmt.Truncate(r.Redact(fmt.Sprintf(format, values...)), 200)
	r.SetProgress(text)
	if r.NoProgress {
		return
	}
	r.logActivity(ctx, "[PROGRESS] %s: %s", r.Tool, text)
	select {
	case r.progress.milestones <- text:
	default: // the queue is full; the next periodic report includes the latest message
	}
}

// SetProgress sets the text of the periodic reports, without sending one.
func (r *Recorder) SetProgress(text string) { r.progress.latest.Store(&text) }

// AddOutputBytes counts streamed model output.
func (r *Recorder) AddOutputBytes(count int) { r.progress.outputBytes.Add(int64(count)) }

// FormatProgress returns the latest milestone, the output size and the elapsed time.
func (r *Recorder) FormatProgress() string {
	line := "working"
	if latest := r.progress.latest.Load(); latest != nil {
		line = *latest
	}
	if outputBytes := r.progress.outputBytes.Load(); outputBytes > 0 {
		line += fmt.Sprintf("; about %d tokens so far", outputBytes/4+1)
	}
	return fmt.Sprintf("%s (%.0fs)", line, time.Since(r.StartTime).Seconds())
}

// WatchProgress calls onProgress until done is closed or timeout fires, and reports whether
// done was closed. Only the waiting goroutine calls onProgress, so no report can follow the result.
func (r *Recorder) WatchProgress(ctx context.Context, done <-chan struct{}, timeout <-chan time.Time, onProgress func(string)) bool {
	limiter := rate.NewLimiter(2, 8)
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	lastReportTime, lastOutputBytes := time.Now(), int64(0)
	sendReport := func(text string) {
		if limiter.Allow() {
			if onProgress != nil {
				onProgress(text)
			}
			lastReportTime = time.Now()
		}
	}
	for {
		select {
		case text := <-r.progress.milestones:
			sendReport(text)
		case <-ticker.C:
			outputBytes := r.progress.outputBytes.Load()
			if !r.NoProgress && (outputBytes != lastOutputBytes || time.Since(lastReportTime) > maxProgressIdleTime-progressInterval/2) {
				line := r.FormatProgress()
				r.logActivity(ctx, "[PROGRESS] %s: %s", r.Tool, line)
				sendReport(line)
			}
			lastOutputBytes = outputBytes
		case <-timeout:
			return false
		case <-done:
			for len(r.progress.milestones) > 0 {
				sendReport(<-r.progress.milestones)
			}
			return true
		}
	}
}
