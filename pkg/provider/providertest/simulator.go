package providertest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// keyPrefix starts every generated key, so that [Run] can detect a leak.
const keyPrefix = "simulated"

// A Simulator is an [http.Handler] that implements a vendor's documented behavior. It may
// reject an invalid request that the vendor would silently accept. Its token count is 90% of
// [provider.EstimateRequest].
//
// It also applies the rules of the model family in the model ID. On [OpenRouter], "claude" and
// "gemini" models sign their reasoning. On [Local], "mistral", "gemma", "deepseek" and "gemini"
// models enforce the message formats of their chat templates and APIs.
type Simulator struct {
	// URL is the base URL for an adapter. After [NewHandler] it is only the
	// path, which must be appended to the server's URL.
	URL string
	// Key is the required API key. A Local simulator has none by default.
	Key string

	vendor              Vendor
	models              []provider.Model
	window              int
	concurrency         int
	searcher            provider.Searcher
	outputLimit         int
	reasoningField      string
	isRecordingDisabled bool
	cache               promptCache

	mutex     sync.Mutex
	script    Script
	exchanges []Exchange
	searches  []string
	stats     Stats
}

// An Exchange is one HTTP request that a [Simulator] received.
type Exchange struct {
	Path   string
	Header http.Header
	Body   []byte
	// Request is the decoded body of a chat request. Its WebSearch field reports that
	// the vendor's server-side search runs for this request.
	Request *provider.Request
	// Rejection is the error with which the simulator, not its script, rejected a chat request.
	Rejection error
}

// Stats counts the chat requests of a [Simulator].
type Stats struct {
	Requests  int // received
	Rejected  int // for violating a rule or a limit
	InFlight  int // currently in progress
	Peak      int // the maximum of InFlight
	Cancelled int // whose client closed the connection before the response ended
}

// An Option configures a [Simulator].
type Option func(*Simulator)

// WithScript sets the script. See also [Simulator.SetScript].
func WithScript(script Script) Option { return func(s *Simulator) { s.script = script } }

// WithKey sets the required API key. An empty key disables authentication.
func WithKey(key string) Option { return func(s *Simulator) { s.Key = key } }

// WithModels replaces the vendor's models. Any other model ID is rejected.
func WithModels(models ...provider.Model) Option { return func(s *Simulator) { s.models = models } }

// WithWindow sets the context window of every model.
func WithWindow(tokens int) Option { return func(s *Simulator) { s.window = tokens } }

// WithConcurrency rejects a chat request while limit others are in progress.
func WithConcurrency(limit int) Option { return func(s *Simulator) { s.concurrency = limit } }

// WithOutputLimit rejects a request with a higher output limit than tokens. [OpenRouter]
// reports it as insufficient credit, and the other vendors as an invalid parameter.
func WithOutputLimit(tokens int) Option { return func(s *Simulator) { s.outputLimit = tokens } }

// WithReasoningField sets the name of the message field for reasoning. The default is "reasoning_content".
// With "reasoning", reasoning_content in a request is rejected: Groq rejects it, and Ollama ignores it.
func WithReasoningField(name string) Option { return func(s *Simulator) { s.reasoningField = name } }

// WithSearcher sets the source of search results. The default returns one result,
// https://example.com/result, whose snippet contains the query.
func WithSearcher(search provider.Searcher) Option { return func(s *Simulator) { s.searcher = search } }

// WithoutRecording records only [Stats], so that memory use is constant.
func WithoutRecording() Option { return func(s *Simulator) { s.isRecordingDisabled = true } }

// NewSimulator serves a simulator on a loopback port until the test ends.
func NewSimulator(t testing.TB, vendor Vendor, options ...Option) *Simulator {
	s := NewHandler(vendor, options...)
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.CloseClientConnections() // otherwise Close waits for stalled responses
		server.Close()
	})
	s.URL = server.URL + s.URL
	return s
}

// NewHandler returns a simulator for the caller to serve.
func NewHandler(vendor Vendor, options ...Option) *Simulator {
	s := &Simulator{URL: dialects[vendor].basePath, vendor: vendor, models: dialects[vendor].models, searcher: searchExample, reasoningField: "reasoning_content"}
	if vendor != Local {
		s.Key = keyPrefix + rand.Text()
	}
	for _, option := range options {
		option(s)
	}
	s.models = slices.Clone(s.models)
	for index := range s.models {
		s.models[index].Window = cmp.Or(s.window, s.models[index].Window)
	}
	return s
}

// SetScript replaces the script for subsequent requests.
func (s *Simulator) SetScript(script Script) { s.withLock(func() { s.script = script }) }

// Exchanges returns all recorded HTTP requests, oldest first.
func (s *Simulator) Exchanges() (exchanges []Exchange) {
	s.withLock(func() { exchanges = slices.Clone(s.exchanges) })
	return exchanges
}

// Requests returns the chat requests, including rejected ones, oldest first.
func (s *Simulator) Requests() (requests []*provider.Request) {
	for _, exchange := range s.Exchanges() {
		if exchange.Request != nil {
			requests = append(requests, exchange.Request)
		}
	}
	return requests
}

// Searches returns the queries of all web searches, server-side or through the search endpoint.
func (s *Simulator) Searches() (queries []string) {
	s.withLock(func() { queries = slices.Clone(s.searches) })
	return queries
}

// Stats returns the current counters.
func (s *Simulator) Stats() (stats Stats) {
	s.withLock(func() { stats = s.stats })
	return stats
}

func (s *Simulator) withLock(action func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	action()
}

// ServeHTTP implements [http.Handler].
func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 100<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	exchange := Exchange{Path: r.URL.Path, Header: r.Header, Body: body.Bytes()}
	dialect, route := dialects[s.vendor], r.Method+" "+r.URL.Path
	protocol := s.vendor.getProtocol()
	path, isPost := strings.CutPrefix(route, "POST "+dialect.basePath)
	if isPost && (protocol == nil && path == "/chat/completions" || protocol != nil && protocol.isChatPath(path)) {
		s.serveChat(w, r, exchange)
		return
	}
	s.recordRequest(exchange)
	isSearch := slices.Contains(dialect.searchPaths, path)
	switch rejection := s.checkAuthorization(r); {
	case rejection != nil && isSearch && s.vendor == Kimi:
		w.WriteHeader(http.StatusUnauthorized)
	case rejection != nil:
		s.vendor.writeError(w, rejection)
	case isSearch:
		s.serveSearch(w, r, exchange.Body)
	case route == "GET "+dialect.basePath+"/models" && protocol != nil:
		writeJSON(w, http.StatusOK, protocol.encodeModels(s.models))
	case route == "GET "+dialect.basePath+"/models":
		entries := []object{}
		for _, model := range s.models {
			entries = append(entries, s.vendor.encodeModel(model))
		}
		writeJSON(w, http.StatusOK, object{"object": "list", "data": entries})
	case s.vendor == OpenRouter && route == "GET "+dialect.basePath+"/key":
		writeJSON(w, http.StatusOK, object{"data": object{"limit_remaining": nil}})
	default:
		writeJSON(w, http.StatusNotFound, object{"error": "Not Found"})
	}
}

func (s *Simulator) recordRequest(exchange Exchange) {
	if !s.isRecordingDisabled {
		s.withLock(func() { s.exchanges = append(s.exchanges, exchange) })
	}
}

func (s *Simulator) checkAuthorization(r *http.Request) *provider.Error {
	if s.Key == "" || s.vendor.getKey(r) == s.Key {
		return nil
	}
	return s.vendor.newAuthError(r)
}

// newAuthError echoes the key, as some gateways do, to test that adapters redact it.
func (v Vendor) newAuthError(r *http.Request) *provider.Error {
	return &provider.Error{Kind: provider.ErrAuth, Message: "Incorrect API key provided: " + v.getKey(r)}
}

// getKey returns the key in the vendor's header, or "".
func (v Vendor) getKey(r *http.Request) string {
	if name := dialects[v].keyHeader; name != "" {
		return r.Header.Get(name)
	}
	if key, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); isBearer {
		return key
	}
	return ""
}

func (s *Simulator) serveChat(w http.ResponseWriter, r *http.Request, exchange Exchange) {
	chat, err := s.vendor.decodeRequest(r, exchange.Body)
	rejection := s.checkAuthorization(r)
	if err != nil {
		rejection = cmp.Or(rejection, &provider.Error{Kind: provider.ErrBadRequest, Message: err.Error()})
	} else {
		exchange.Request = chat.request
		rejection = cmp.Or(rejection, s.validateRequest(chat))
	}
	script, rejection := s.admitRequest(rejection)
	if rejection != nil {
		exchange.Rejection = rejection
		s.recordRequest(exchange)
		s.vendor.writeError(w, rejection)
		return
	}
	s.recordRequest(exchange)
	currentResponder := responder{simulator: s, writer: w, httpRequest: r, chat: chat, releaseSlot: sync.OnceFunc(func() { s.withLock(func() { s.stats.InFlight-- }) })}
	defer currentResponder.releaseSlot()
	currentResponder.Reply = script.buildReply(chat.request)
	if !currentResponder.sendResponse() {
		currentResponder.releaseSlot()
		s.withLock(func() { s.stats.Cancelled++ })
		currentResponder.notifyCancel()
	}
}

// validateRequest sets the request's model, and applies the vendor's rules.
func (s *Simulator) validateRequest(chat *chatRequest) *provider.Error {
	index := slices.IndexFunc(s.models, func(model provider.Model) bool {
		return model.ID == chat.Model || slices.Contains(model.Aliases, chat.Model)
	})
	if index < 0 {
		return &provider.Error{Kind: provider.ErrUnknownModel}
	}
	chat.model = s.models[index]
	dialect := dialects[s.vendor]
	err := validateCommon(chat, dialect.imageTypes)
	if err == nil && dialect.validate != nil {
		err = dialect.validate(chat)
	}
	if err != nil {
		return &provider.Error{Kind: provider.ErrBadRequest, Message: err.Error()}
	}
	if s.reasoningField != "reasoning_content" && slices.ContainsFunc(chat.Messages, func(model chatMessage) bool { return model.ReasoningContent != nil }) {
		return &provider.Error{Kind: provider.ErrBadRequest, Message: "property 'reasoning_content' is unsupported"}
	}
	if requested := chat.request.MaxTokens; s.outputLimit > 0 && requested > s.outputLimit {
		return s.vendor.newOutputLimitError(requested, s.outputLimit)
	}
	if tokens := chat.countTokens(); chat.model.Window > 0 && tokens > chat.model.Window {
		return &provider.Error{Kind: provider.ErrOverflow, Tokens: tokens, Window: chat.model.Window}
	}
	return nil
}

func (chat *chatRequest) countTokens() int { return provider.EstimateRequest(chat.request) * 9 / 10 }

// admitRequest counts a request, and increments InFlight unless rejection is set or the concurrency limit is reached.
func (s *Simulator) admitRequest(rejection *provider.Error) (Script, *provider.Error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stats.Requests++
	if rejection == nil && s.concurrency > 0 && s.stats.InFlight >= s.concurrency {
		rejection = &provider.Error{Kind: provider.ErrRateLimit, Concurrency: true}
	}
	if rejection != nil {
		s.stats.Rejected++
		return nil, rejection
	}
	s.stats.InFlight++
	s.stats.Peak = max(s.stats.Peak, s.stats.InFlight)
	return s.script, nil
}
