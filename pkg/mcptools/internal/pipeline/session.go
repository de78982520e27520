package pipeline

import (
	"context"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
)

// A Session runs several pipelines for one call, under one budget. It is safe for concurrent use.
type Session struct {
	// NewPipeline returns a pipeline for one request of the call.
	NewPipeline func() *Pipeline
	// Files is the call's view of the file system.
	Files *workspace.Workspace

	dispatcher *dispatch.Dispatcher
}

// StartSession requests the client's roots, if they are needed, before the call
// can have any effect. If it succeeds, the caller must call [Session.Settle].
func (p *Pipeline) StartSession(ctx context.Context) (*Session, error) {
	listRoots := p.collector.ListClientRoots
	if listRoots != nil {
		getCachedRoots := sync.OnceValues(func() ([]string, error) { return p.collector.ListClientRoots(ctx) })
		listRoots = func(context.Context) ([]string, error) { return getCachedRoots() }
	}
	newPipeline := func() *Pipeline { return New(p.config, p.recorder, listRoots) }
	files, err := newPipeline().collector.OpenWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	return &Session{NewPipeline: newPipeline, Files: files, dispatcher: dispatch.New(ctx, &p.config.Dispatch, p.recorder)}, nil
}

// Run is [Pipeline.Run] under the session's budget. p comes from NewPipeline.
func (s *Session) Run(ctx context.Context, p *Pipeline, request Request) (Outcome, error) {
	return p.runStages(ctx, s.dispatcher, request)
}

// Settle records the total usage of the session.
func (s *Session) Settle(ctx context.Context) { s.dispatcher.Settle(ctx) }
