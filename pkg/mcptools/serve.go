package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jobs"
)

const (
	rootsTimeout      = 3 * time.Second
	defaultPageTokens = 9000
	codexPageTokens   = 2500
)

// ErrToolConflict reports that a server already has a tool with the name of one of these tools.
var ErrToolConflict = errors.New("the server already has a tool with that name; rename these tools with WithToolPrefix, or omit some with WithTools")

// A ClientCall is an MCP tools/call request, independent of the library that received it.
type ClientCall struct {
	Name      string
	Arguments json.RawMessage
	// ClientName selects the default page size.
	ClientName string
	// ListRoots returns the URIs of the client's roots. It is nil if the client does not support roots.
	// It returns needsRetry if the client must repeat the call with its roots, as from protocol 2026-07-28.
	ListRoots func(context.Context) (uris []string, needsRetry bool)
	// OnProgress, if set, receives progress messages until [Toolset.ServeCall] returns.
	OnProgress func(string)
}

// A ClientResponse is the response to a [ClientCall].
type ClientResponse struct {
	// Text is a JSON object: the result, its first page, or the status "pending".
	Text    string
	IsError bool
	// NeedsRoots is true if [ClientCall.ListRoots] returned needsRetry. The call has had no effect.
	NeedsRoots bool
}

// ServeCall runs a tool for an MCP client. Unlike [Toolset.Call], it returns "pending" after [Limits.Wait], and
// splits a large result into pages. It is needed only to support an MCP library other than mcp-go and the official SDK.
func (s *Toolset) ServeCall(ctx context.Context, request ClientCall) ClientResponse {
	page, err := s.servePage(ctx, request)
	if errors.Is(err, callerror.ErrRootsRequired) {
		return ClientResponse{NeedsRoots: true}
	}
	if err != nil {
		page = s.newErrorResult(err).encodePage()
	}
	return ClientResponse{Text: page.Text, IsError: page.IsError}
}

func (s *Toolset) servePage(ctx context.Context, request ClientCall) (jobs.Page, error) {
	t, err := s.findTool(request.Name)
	if err != nil {
		return jobs.Page{}, err
	}
	c := s.newCall(t, request.Arguments, request.listRootDirectories)
	job := jobs.Job{Recorder: c.recorder, Run: c.execute, OnProgress: request.OnProgress}
	page, err := s.jobs.Serve(ctx, job, s.getClientLimits(t, request.ClientName), func() jobs.Output {
		c.copyMetadata()
		return c.result.encodeOutput()
	})
	switch {
	case err != nil:
		return page, err
	case page.Text == "":
		return c.newPendingResult(c.recorder.ID, c.recorder.FormatProgress()).encodePage(), nil
	case errors.Is(c.err, callerror.ErrRootsRequired):
		return page, c.err
	}
	return page, nil
}

func (s *Toolset) getClientLimits(t *tool, clientName string) jobs.ClientLimits {
	var limits jobs.ClientLimits
	if !t.isInstant {
		limits.Timeout = s.config.limits.Wait
	}
	if _, err := s.findTool(resultToolName); err == nil && t.name != resultToolName {
		pageTokens := defaultPageTokens
		if strings.Contains(strings.ToLower(clientName), "codex") {
			pageTokens = codexPageTokens
		}
		limits.PageTokens = cmp.Or(s.config.limits.PageTokens, pageTokens)
	}
	return limits
}

// listRootDirectories returns the client's roots. A client that does not respond within rootsTimeout has none.
func (r ClientCall) listRootDirectories(ctx context.Context) ([]string, error) {
	if r.ListRoots == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
	defer cancel()
	uris, needsRetry := r.ListRoots(ctx)
	if needsRetry {
		return nil, callerror.ErrRootsRequired
	}
	return collect.ParseRootURIs(uris), nil
}

func (c *call) newPendingResult(callID, progress string) *Result {
	const message = "Still working. Call the tool {result} with this call_id to get the response; do not repeat the call."
	result := &Result{Status: statusPending, Content: c.toolset.config.expandToolNames(message)}
	return result.addFields(struct {
		CallID   string `json:"call_id"`
		Progress string `json:"progress"`
	}{callID, progress})
}

// CheckToolConflicts returns an error that wraps [ErrToolConflict] if hasTool is true for the name of any of the tools.
func (s *Toolset) CheckToolConflicts(hasTool func(name string) bool) error {
	if names := lists.Filter(s.listPrefixedNames(), hasTool); len(names) > 0 {
		return fmt.Errorf("cannot register %s: %w", strings.Join(names, ", "), ErrToolConflict)
	}
	return nil
}
