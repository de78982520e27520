// Package pipeline runs the stages of a call in order. It is the only package that knows that order.
package pipeline

import (
	"context"
	"errors"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/retrieval"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// ErrNoSingleModel is returned by [Pipeline.Route] for a call that selects no model or several.
var ErrNoSingleModel = errors.New("routes to no single model")

// Config is shared by all the calls of a tool set.
type Config struct {
	Dispatch dispatch.Config
	Threads  conversation.Store
	Access   workspace.Config
	Graph    *codegraph.Index
	// DefaultExplore, if set, allows or forbids the read tools in every tool.
	DefaultExplore *bool
	// ContextTokens is the default of [Request.ContextTokens].
	ContextTokens int
	// IndexDirectory, if set, caches what ranking computes from each file.
	IndexDirectory string
}

// A Pipeline runs one call. It is not safe for concurrent use.
type Pipeline struct {
	collector *collect.Collector
	config    *Config
	recorder  *calllog.Recorder
	retriever *retrieval.Retriever
	thread    *conversation.Thread
}

// New returns the pipeline of the call that recorder belongs to. listClientRoots may be nil.
func New(config *Config, recorder *calllog.Recorder, listClientRoots func(context.Context) ([]string, error)) *Pipeline {
	return &Pipeline{
		collector: &collect.Collector{
			Access: config.Access, Recorder: recorder, ListClientRoots: listClientRoots, MaxTokens: config.Dispatch.CallCap.Tokens, Graph: config.Graph,
		},
		config: config, recorder: recorder,
		retriever: &retrieval.Retriever{Graph: config.Graph, Recorder: recorder, CacheDirectory: config.IndexDirectory},
	}
}

// Run takes request through every stage. If it fails after secrets were found, the outcome reports them.
func (p *Pipeline) Run(ctx context.Context, request Request) (Outcome, error) {
	dispatcher := dispatch.New(ctx, &p.config.Dispatch, p.recorder)
	defer dispatcher.Settle(ctx)
	return p.runStages(ctx, dispatcher, request)
}

// runStages is [Pipeline.Run] under the budget of dispatcher, which several runs can share.
func (p *Pipeline) runStages(ctx context.Context, dispatcher *dispatch.Dispatcher, request Request) (Outcome, error) {
	reviewer := p.newReviewer(request, dispatcher)

	request = p.redactRequest(request)
	thread, err := p.LoadThread(ctx, request.ContinuationID)
	if err != nil {
		return Outcome{}, err
	}
	set, err := p.collectInputs(ctx, request, thread)
	if err != nil {
		return reportSecrets(request, set), err
	}
	if request.RequiresInput && set.IsEmpty() {
		return p.reviewWithoutModel(ctx, request, reviewer, set), nil
	}
	task, err := p.retrieveContext(ctx, request, thread, set)
	if err != nil {
		return reportSecrets(request, set), err
	}
	participants, err := p.selectModels(ctx, dispatcher, request, task)
	if err != nil {
		return reportSecrets(request, set), err
	}
	dispatcher.Pack(participants)
	reviewReservation, err := obtainResponses(ctx, request, reviewer, participants) // from the result cache, or else reserve and send
	if err != nil {
		return reportSecrets(request, set), err
	}
	outcome := p.evaluateResponses(ctx, request, reviewer, participants, reviewReservation)
	p.appendTurn(ctx, request, task, participants, outcome)
	outcome.ThreadID = thread.StoredID()
	return outcome, nil
}

// Route runs the stages of [Pipeline.Run] up to model selection or, if shouldPack is true, up to packing.
func (p *Pipeline) Route(ctx context.Context, request Request, shouldPack bool) (*dispatch.Participant, error) {
	dispatcher := dispatch.New(ctx, &p.config.Dispatch, p.recorder)
	request = p.redactRequest(request)
	thread, err := p.LoadThread(ctx, request.ContinuationID)
	if err != nil {
		return nil, err
	}
	set, err := p.collectInputs(ctx, request, thread)
	if err != nil {
		return nil, err
	}
	if request.Selection.Multiple || request.RequiresInput && set.IsEmpty() {
		return nil, ErrNoSingleModel
	}
	task, err := p.retrieveContext(ctx, request, thread, set)
	if err != nil {
		return nil, err
	}
	participants, err := p.selectModels(ctx, dispatcher, request, task)
	if err != nil {
		return nil, err
	}
	if shouldPack {
		dispatcher.Pack(participants)
	}
	return participants[0], participants[0].Err
}

// Complete sends one request that the caller built, under the call's caps.
func (p *Pipeline) Complete(ctx context.Context, request provider.Request) (*provider.Response, error) {
	dispatcher := dispatch.New(ctx, &p.config.Dispatch, p.recorder)
	defer dispatcher.Settle(ctx)
	return dispatcher.SendRequest(ctx, request)
}

// Trace answers a query of the code graph.
func (p *Pipeline) Trace(ctx context.Context, request retrieval.TraceRequest) (retrieval.TraceResult, error) {
	files, err := p.collector.OpenWorkspace(ctx)
	if err != nil {
		return retrieval.TraceResult{}, err
	}
	return p.retriever.Trace(ctx, files, request)
}

// LoadThread returns the call's thread, which is new if continuationID is empty. It reads the store only once.
func (p *Pipeline) LoadThread(ctx context.Context, continuationID string) (_ *conversation.Thread, err error) {
	if p.thread == nil {
		p.thread, err = p.config.Threads.Load(ctx, continuationID)
	}
	return p.thread, err
}
