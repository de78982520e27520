package eval

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A session sends the requests of one review or one judgment to one model.
type session struct {
	config   *Config
	budget   *runBudget
	evalCase Case
	model    string

	root     string
	provider provider.Provider
	files    *fileProvider // nil unless model is FileModel
	tools    *mcptools.Toolset

	mu    sync.Mutex
	usage provider.Usage
	// requestErr is a failure that precommit may report only as a gap, although a later run can avoid it.
	requestErr error
}

// runInSnapshot calls use while the session's tool set can read a snapshot of its case.
func (s *session) runInSnapshot(ctx context.Context, use func() error) error {
	s.provider = s.config.Provider
	if s.model == FileModel {
		s.files = newFileProvider(s.config.Exchange)
		s.provider = s.files
	}
	return withSnapshot(ctx, s.evalCase, func(root string) error {
		s.root, s.tools = root, s.config.NewToolset(provider.ApplyMiddleware(s.provider, s.meterRequests), root, s.files == nil)
		err := use()
		if err := errors.Join(ctx.Err(), s.requestErr); err != nil {
			return err
		}
		return err
	})
}

func (s *session) recordOutcome(outcome provider.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage = s.usage.Add(outcome.Usage)
	if outcome.Err != nil && !errors.Is(outcome.Err, provider.ErrOverflow) { // precommit repacks after an overflow
		s.requestErr = outcome.Err
	}
}

// Usage is the consumption of one review or judgment.
type Usage struct {
	Tokens  int     `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
	// IsCostUnknown is true if CostUSD omits a model that has no known price.
	IsCostUnknown bool    `json:"cost_unknown,omitempty"`
	Seconds       float64 `json:"seconds"`
}

// A record is the stored result of a session.
type record[T any] struct {
	Value T     `json:"value"`
	Usage Usage `json:"usage"`
	// ResponseHashes identifies the response files that Value was computed from.
	ResponseHashes map[string]string `json:"response_hashes,omitempty"`
}

func (c *Config) getRecordPath(key string) string {
	return filepath.Join(c.ResultDirectory, key+".json")
}

// loadRecord returns false for a record that is missing, unreadable, or older than one of its response files.
func loadRecord[T any](config *Config, key string) (stored record[T], isValid bool) {
	content, err := privatefile.Read(config.getRecordPath(key))
	if err != nil || json.Unmarshal(content, &stored) != nil {
		return stored, false
	}
	for name, hash := range stored.ResponseHashes {
		if response, err := config.Exchange.readResponse(name); err != nil || computeHash(response) != hash {
			return stored, false
		}
	}
	return stored, true
}

// loadOrCompute returns the record for key, which it computes and stores if there is none.
func loadOrCompute[T any](ctx context.Context, s *session, key string, compute func(context.Context) (T, error)) (record[T], error) {
	if stored, isValid := loadRecord[T](s.config, key); isValid {
		return stored, nil
	}
	var computed record[T]
	startTime := time.Now()
	if err := s.runInSnapshot(ctx, func() (err error) {
		computed.Value, err = compute(ctx)
		return err
	}); err != nil {
		return computed, err
	}
	computed.Usage = Usage{s.usage.InputTokens + s.usage.OutputTokens, s.usage.CostUSD, s.usage.Unpriced, time.Since(startTime).Seconds()}
	if s.files != nil {
		computed.ResponseHashes = s.files.responseHashes
	}
	encoded, err := json.Marshal(computed)
	if err = errors.Join(err, os.MkdirAll(s.config.ResultDirectory, 0o700)); err != nil {
		return computed, err
	}
	return computed, privatefile.Replace(s.config.getRecordPath(key), encoded)
}

// computeHash returns the hexadecimal SHA-256 hash of the JSON encoding of values.
func computeHash(values ...any) string {
	encoded, _ := json.Marshal(values) // the callers pass only encodable values
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}
