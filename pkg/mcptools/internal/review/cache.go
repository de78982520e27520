package review

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	// cacheIDPrefix includes the version of cacheEntry. The result tool converts
	// ids to lower case, so the upper-case letters keep an entry out of its reach.
	cacheIDPrefix  = "REVIEW1-"
	cacheRetention = 7 * 24 * time.Hour
)

// A CacheStore deletes a cached review together with its thread.
type CacheStore interface {
	thread.Calls
	thread.CallLinker
}

// A Cache contains the model's side of one review. The server's stages run again on every call.
//
// The id is a hash of the requests, which the caller's own access produced. An entry
// is used only if each read tool call, repeated with that access, returns the same result.
type Cache struct {
	store CacheStore
	id    string

	mu         sync.Mutex
	entry      cacheEntry
	isModified bool
}

// cacheEntry is a stored format.
type cacheEntry struct {
	// Responses has one element for each request of each participant, in order.
	Responses []cachedResponse `json:"responses"`
	ToolCalls []cachedToolCall `json:"tool_calls,omitempty"`
	// Repairs maps the hash of a repair request to the text of its response.
	Repairs map[string]string `json:"repairs,omitempty"`
	// Checks maps the hash of a claim to the result of its cross-check.
	Checks map[string]crossCheckResult `json:"checks,omitempty"`
}

type cachedResponse struct {
	Provider string             `json:"provider"`
	Model    string             `json:"model"`
	ServedBy string             `json:"served_by,omitempty"`
	Messages []provider.Message `json:"messages"`
}

type cachedToolCall struct {
	Name       string `json:"name"`
	Arguments  string `json:"arguments"`
	ResultHash string `json:"result_hash"`
}

// RestoreResponses sets the exchanges of participants from the store, and reports whether an identical
// review was cached. If not, it records the participants' tool calls for [Cache.Save].
func (r *Reviewer) RestoreResponses(ctx context.Context, participants []*dispatch.Participant) bool {
	store := r.Store
	if !r.IsCodeReview || store == nil || slices.ContainsFunc(participants, func(participant *dispatch.Participant) bool { return participant.Err != nil }) {
		return false
	}
	requests, tools := dispatch.ListRequests(participants), participants[0].Task.Tools
	r.cache.store, r.cache.id = store, computeCacheID(requests)
	dispatch.WrapTools(participants, r.cache.recordToolCalls)
	if r.NoCache {
		return false
	}
	var entry cacheEntry
	stored, err := store.Call(ctx, r.cache.id, 1)
	if err != nil || json.Unmarshal([]byte(stored.Page), &entry) != nil { // the review then proceeds without the cache
		return false
	}
	responses, isAllowed := entry.convertResponses(requests)
	redactionCount := r.Recorder.RedactionCount()
	if !isAllowed || !r.areToolResultsUnchanged(ctx, tools, entry.ToolCalls) {
		r.Recorder.AddRedactions(redactionCount - r.Recorder.RedactionCount()) // no model receives the repeated results
		return false
	}
	r.cache.entry = entry
	r.Dispatcher.SetResponses(participants, responses)
	r.Recorder.SetUsage(&report.Usage{CostUSD: new(0.0)})
	r.Recorder.AddNote(report.NoteCachedResult, "the input is unchanged since an earlier review, so its stored response was used at no cost; to call the model again, set no_cache")
	return true
}

// computeCacheID hashes every field of requests that can change a response.
func computeCacheID(requests []*provider.Request) string {
	return cacheIDPrefix + computeHash(fmt.Sprint(lists.Map(requests, func(request *provider.Request) string {
		model := request.Decision.Models[0]
		return computeHash(string(jsonobject.Encode(struct {
			Provider, Model string
			IsLocal         bool
			Messages        []provider.Message
			Tools           []string
			Format          *provider.JSONFormat
			Effort          provider.Effort
			Temperature     *float64
			MaxTokens       int
			WebSearch       bool
		}{
			model.Provider, model.ID, model.Local, lists.Map(request.Messages, replaceTextWithHash),
			lists.Map(request.Tools, func(tool provider.Tool) string { return tool.Name + tool.Description + string(tool.Parameters) }),
			request.JSON, request.Effort, request.Temperature, request.MaxTokens, request.WebSearch,
		})))
	})))
}

// replaceTextWithHash avoids encoding megabytes of source as JSON only to hash them.
func replaceTextWithHash(message provider.Message) provider.Message {
	message.Text = computeHash(message.Text)
	return message
}

// convertResponses fails if a response came from a failover model that its request does not allow.
func (e cacheEntry) convertResponses(requests []*provider.Request) (responses []*provider.Response, isAllowed bool) {
	if len(e.Responses) != len(requests) {
		return nil, false
	}
	for i, cached := range e.Responses {
		candidates := requests[i].Decision.Models
		index := slices.IndexFunc(candidates, func(model provider.Model) bool { return model.Provider == cached.Provider && model.ID == cached.Model })
		if index < 0 || len(cached.Messages) == 0 {
			return nil, false
		}
		lastIndex := len(cached.Messages) - 1
		responses = append(responses, &provider.Response{
			Message: cached.Messages[lastIndex], Earlier: cached.Messages[:lastIndex:lastIndex], Model: candidates[index], ServedBy: cached.ServedBy,
		})
	}
	return responses, true
}

func (r *Reviewer) areToolResultsUnchanged(ctx context.Context, tools []provider.Tool, calls []cachedToolCall) bool {
	return !slices.Contains(r.Dispatcher.MapConcurrently(calls, func(_ int, call cachedToolCall) bool {
		index := slices.IndexFunc(tools, func(tool provider.Tool) bool { return tool.Name == call.Name })
		return index >= 0 && hashToolResult(tools[index].Run(ctx, call.Arguments)) == call.ResultHash
	}), false)
}

func hashToolResult(result provider.ToolResult, err error) string {
	return computeHash(fmt.Sprintf("%v\x00%s", err, result.Text))
}

// recordToolCalls returns a tool that adds each of its calls to the entry.
func (c *Cache) recordToolCalls(tool provider.Tool) provider.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, arguments string) (provider.ToolResult, error) {
		result, err := run(ctx, arguments)
		call := cachedToolCall{tool.Name, arguments, hashToolResult(result, err)}
		c.updateEntry(func(entry *cacheEntry) { entry.ToolCalls = lists.AppendUnique(entry.ToolCalls, call) })
		return result, err
	}
	return tool
}

// RecordResponses adds the responses of participants to the entry. Call it before [Reviewer.Run], which may repair them.
func (r *Reviewer) RecordResponses(participants []*dispatch.Participant) {
	exchanges := dispatch.ListExchanges(participants)
	// A web search cannot be repeated for comparison, and a repacked request is not the one that was hashed.
	isUnrepeatable := func(exchange dispatch.Exchange) bool { return exchange.Err != nil || exchange.Response.Searches > 0 }
	sentRequests := lists.Map(exchanges, func(exchange dispatch.Exchange) *provider.Request { return exchange.Request })
	if r.cache.store == nil || slices.ContainsFunc(exchanges, isUnrepeatable) || !slices.Equal(sentRequests, dispatch.ListRequests(participants)) {
		r.cache.store = nil
		return
	}
	r.cache.updateEntry(func(entry *cacheEntry) {
		for _, response := range dispatch.ListResponses(exchanges) {
			entry.Responses = append(entry.Responses, cachedResponse{response.Model.Provider, response.Model.ID, response.ServedBy, response.Messages()})
		}
	})
}

func (c *Cache) updateEntry(update func(*cacheEntry)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entry.Repairs == nil {
		c.entry.Repairs = map[string]string{}
	}
	if c.entry.Checks == nil {
		c.entry.Checks = map[string]crossCheckResult{}
	}
	update(&c.entry)
	c.isModified = true
}

func (c *Cache) findRepair(key string) (text string, isCached bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text, isCached = c.entry.Repairs[key]
	return text, isCached
}

func (c *Cache) addRepair(key, text string) {
	c.updateEntry(func(entry *cacheEntry) { entry.Repairs[key] = text })
}

// prepareCacheEntry offers the entry for storage unless the review is incomplete or inconclusive.
func (r *Reviewer) prepareCacheEntry(ctx context.Context, pass *Pass) {
	isComplete := len(pass.Analysis.Gaps) == 0 && pass.Analysis.Verdict != report.VerdictInconclusive && ctx.Err() == nil
	if r.cache.store != nil && r.cache.isModified && isComplete {
		pass.Analysis.Cache = &r.cache
	}
}

// Save stores the entry until it expires or the thread threadID is deleted.
func (c *Cache) Save(ctx context.Context, threadID string, redactKeys func(string) string) error {
	if err := c.store.LinkCall(ctx, c.id, threadID); err != nil {
		return err
	}
	for i, call := range c.entry.ToolCalls {
		c.entry.ToolCalls[i].Arguments = redactKeys(call.Arguments)
	}
	return c.store.Finish(ctx, c.id, []string{string(jsonobject.Encode(c.entry))}, false, cacheRetention)
}
