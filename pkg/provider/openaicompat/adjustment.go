package openaicompat

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const (
	maxAdjustmentsPerCall   = 8
	maxAdjustmentsPerModel  = 32
	maxAdjustedModels       = 256
	maxCachedRejectionBytes = 2 << 10
	adjustmentTTL           = time.Hour
)

// An Adjustment modifies a rejected request so that the server may accept it. It applies
// at most once per call. If the request then succeeds, the client caches the adjustment
// for one hour, and applies it to later requests for the same model before sending them.
type Adjustment struct {
	// Matches reports whether rejection is an error that Apply may resolve.
	Matches func(rejection *provider.Error) bool
	// Apply modifies call.Body, and reports whether it changed. It must add a note for
	// anything that it drops. For a cached adjustment, rejection is the original error.
	Apply func(call *Call, rejection *provider.Error) bool
	// CacheKey, if not nil, restricts the cached adjustment to calls with the same key, such as the same schema.
	CacheKey func(call *Call) string

	isUncached        bool // the rejection depends on the content of one request
	lowersOutputLimit bool
}

func (a *Adjustment) computeCacheKey(call *Call) string {
	if a.CacheKey == nil {
		return ""
	}
	return a.CacheKey(call)
}

// An adjustmentEntry records an adjustment and the rejection that caused it.
type adjustmentEntry struct {
	adjustment *Adjustment
	cacheKey   string
	rejection  *provider.Error
	expiry     time.Time
}

// adjustBody applies the first adjustment that matches rejection and changes c.Body, and reports whether there was one.
func (c *Call) adjustBody(rejection *provider.Error, dialectAdjustments []Adjustment) bool {
	if len(c.adjustments) >= maxAdjustmentsPerCall {
		return false
	}
	for _, table := range [][]Adjustment{builtinAdjustments, dialectAdjustments} {
		for index := range table {
			adjustment := &table[index]
			isUsed := slices.ContainsFunc(c.adjustments, func(entry adjustmentEntry) bool { return entry.adjustment == adjustment })
			if isUsed || !adjustment.Matches(rejection) || !adjustment.Apply(c, rejection) {
				continue
			}
			cached := *rejection
			cached.Tokens = 0 // the input size of this request only
			cached.Message = strings.Clone(cached.Message[:min(len(cached.Message), maxCachedRejectionBytes)])
			c.adjustments = append(c.adjustments, adjustmentEntry{adjustment, adjustment.computeCacheKey(c), &cached, time.Now().Add(adjustmentTTL)})
			return true
		}
	}
	return false
}

// An adjustmentCache maps a model ID to its adjustments, in the order of application. The slices are immutable.
type adjustmentCache struct {
	mutex   sync.RWMutex
	entries map[string][]adjustmentEntry
}

func (c *adjustmentCache) applyEntries(call *Call) {
	c.mutex.RLock()
	entries := c.entries[call.Model.ID]
	c.mutex.RUnlock()
	for _, entry := range entries {
		if time.Now().Before(entry.expiry) && entry.cacheKey == entry.adjustment.computeCacheKey(call) {
			entry.adjustment.Apply(call, entry.rejection)
		}
	}
}

// recordSuccess caches the adjustments of an accepted call. If the response was truncated,
// it evicts a lowered output limit, because the account's balance may have increased.
func (c *adjustmentCache) recordSuccess(call *Call, usesReasoningField, isTruncated bool) {
	added := call.adjustments
	if usesReasoningField {
		added = append([]adjustmentEntry{{adjustment: &reasoningFieldAdjustment, expiry: time.Now().Add(adjustmentTTL)}}, added...)
	}
	if len(added) == 0 && !isTruncated {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil || len(c.entries) > maxAdjustedModels {
		c.entries = map[string][]adjustmentEntry{}
	}
	entries := slices.Clone(c.entries[call.Model.ID])
	for _, entry := range added {
		index := slices.IndexFunc(entries, func(existing adjustmentEntry) bool {
			return existing.adjustment == entry.adjustment && existing.cacheKey == entry.cacheKey
		})
		if index >= 0 {
			entries[index] = entry
		} else {
			entries = append(entries, entry)
		}
	}
	entries = slices.DeleteFunc(entries, func(entry adjustmentEntry) bool {
		return entry.adjustment.isUncached || isTruncated && entry.adjustment.lowersOutputLimit
	})
	c.entries[call.Model.ID] = entries[max(len(entries)-maxAdjustmentsPerModel, 0):]
}

// matchBadRequest returns a Matches function for an [provider.ErrBadRequest]
// whose code or message contains a phrase from each of phraseGroups.
func matchBadRequest(phraseGroups ...[]string) func(*provider.Error) bool {
	return func(rejection *provider.Error) bool {
		// "upstream" would match the phrase "stream".
		text := strings.ReplaceAll(strings.ToLower(rejection.Code+" "+rejection.Message), "upstream", "")
		return errors.Is(rejection, provider.ErrBadRequest) &&
			!slices.ContainsFunc(phraseGroups, func(phrases []string) bool { return !wire.ContainsAny(text, phrases...) })
	}
}
