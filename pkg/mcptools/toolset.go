// Package mcptools is a set of MCP tools with which a coding agent gets a second
// opinion from other models: on a question, on files, or on a git change.
//
// The server collects the files, calls the model, checks its quotes against the text
// that it received, and reports the coverage. [New] takes any provider, and
// [Toolset.Register] adds the tools to any mcp-go server.
package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jobs"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Toolset is the tools, bound to a provider. It is safe for concurrent use.
type Toolset struct {
	config         config
	logConfig      calllog.Config
	pipelineConfig pipeline.Config
	tools          []*tool
	jobs           *jobs.Manager
	recentErrors   recentErrors
}

// New returns the tools, which send their requests to p. It uses neither disk nor network.
// It panics on a programming error: an unknown name in [WithTools], or an
// [Investigation] that has no name or prompt, or that repeats an argument.
func New(p provider.Provider, options ...Option) *Toolset {
	s := &Toolset{config: newConfig(options)}
	config := &s.config
	graph := codegraph.New(lists.Map(config.parsers, func(parser Parser) codegraph.Parser {
		return codegraph.Adapt(parser.Language(), parser.Parse)
	})...)
	graph.SetCacheDirectory(config.indexDirectory)
	s.logConfig = calllog.Config{
		Logger: config.logger, Redactor: secrets.New(config.secrets...), NoProgress: config.defaults.NoProgress,
		Hints: callerror.Hints{
			NoProvider: config.host.NoProviderHint, NoSearch: config.host.NoSearchHint, CallCap: config.host.CallCapHint, DayCap: config.host.DayCapHint,
		},
	}
	s.pipelineConfig = pipeline.Config{
		Access: config.access, Graph: graph, DefaultExplore: config.defaults.Explore,
		ContextTokens: cmp.Or(config.defaults.ContextTokens, 40_000), IndexDirectory: config.indexDirectory,
		Threads: conversation.Store{Threads: config.store, IdleTimeout: config.limits.ThreadIdle, MaxTurns: config.limits.ThreadTurns},
		Dispatch: dispatch.Config{
			Provider: p, Ledger: config.store, CallCap: config.limits.Call, DayCapUSD: config.limits.DayUSD,
			DefaultModel: config.defaults.Model, Sentinels: config.defaults.Sentinels,
			SearchByDefault: config.defaults.Search, Locale: config.defaults.Locale, Outline: graph.Outline,
		},
	}
	s.jobs = jobs.NewManager(config.store)
	s.tools = selectTools(config)
	if err := s.validateTools(); err != nil {
		panic("mcptools: " + err.Error())
	}
	return s
}

func newConfig(options []Option) (c config) {
	for _, option := range options {
		option(&c)
	}
	if c.store == nil {
		c.store = thread.NewMemory()
	}
	c.logger = cmp.Or(c.logger, slog.New(slog.DiscardHandler))
	c.host.Version = cmp.Or(c.host.Version, "(devel)")
	c.defaults.Model = cmp.Or(c.defaults.Model, dispatch.Auto)
	c.limits.Wait = cmp.Or(c.limits.Wait, 50*time.Second)
	c.limits.Call.USD = cmp.Or(c.limits.Call.USD, 5)
	c.limits.Call.Tokens = cmp.Or(c.limits.Call.Tokens, 10_000_000)
	c.limits.ThreadIdle = cmp.Or(c.limits.ThreadIdle, 30*24*time.Hour)
	return c
}

// Call runs one tool and waits for its complete result, which is never nil.
// If onProgress is not nil, it receives progress messages until Call returns.
func (s *Toolset) Call(ctx context.Context, name string, arguments json.RawMessage, onProgress func(string)) *Result {
	tool, err := s.findTool(name)
	if err != nil {
		return s.newErrorResult(err)
	}
	return s.newCall(tool, arguments, nil).runToCompletion(ctx, onProgress)
}

// Route returns the model that a call would be sent to, and the call's estimated input tokens.
// It reads the files, but calls no model and stores nothing.
func (s *Toolset) Route(ctx context.Context, name string, arguments json.RawMessage) (provider.Decision, int, error) {
	participant, err := s.planCall(ctx, name, arguments, false)
	if err != nil {
		return provider.Decision{}, 0, err
	}
	return participant.Decision, participant.Tokens, nil
}

func (s *Toolset) planCall(ctx context.Context, name string, arguments json.RawMessage, shouldPack bool) (*dispatch.Participant, error) {
	tool, err := s.findTool(name)
	if err != nil {
		return nil, err
	}
	c := s.newCall(tool, arguments, nil)
	c.recorder.Logger = slog.New(slog.DiscardHandler)
	participant, err := c.route(ctx, shouldPack)
	if errors.Is(err, pipeline.ErrNoSingleModel) {
		err = fmt.Errorf("this call of %s %w", tool.name, err)
	}
	return participant, s.describeError(err)
}

// Complete sends one request under the call and daily caps, and records its spend under label.
// The request is sent as it is, without redaction.
func (s *Toolset) Complete(ctx context.Context, label string, request *provider.Request) (*provider.Response, error) {
	response, err := pipeline.New(&s.pipelineConfig, calllog.NewRecorder(s.logConfig, label, label), nil).Complete(ctx, *request)
	return response, s.describeError(err)
}

// Parsers lists the languages whose calls are parsed, and not only matched by name.
func (s *Toolset) Parsers() []string { return s.pipelineConfig.Graph.Languages() }

// Close waits for running calls, so that the results of pending ones are stored.
// If ctx ends first, it cancels them and returns the error of ctx.
func (s *Toolset) Close(ctx context.Context) error { return s.jobs.Drain(ctx) }

// A describedError has the message that a result would show for its cause.
type describedError struct {
	message string
	cause   error
}

func (e describedError) Error() string { return e.message }
func (e describedError) Unwrap() error { return e.cause }

func (s *Toolset) describeError(err error) error {
	if err == nil {
		return nil
	}
	return describedError{s.logConfig.DescribeError(err), err}
}
