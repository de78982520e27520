package transport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A CatalogEntry adds a model or overrides the fields of one. Unset fields have no effect.
type CatalogEntry struct {
	ID string `json:"model_name"`
	// Provider defaults to "openrouter" if ID contains a slash and IsCustom
	// is false, and otherwise to "custom".
	Provider string   `json:"provider"`
	IsCustom bool     `json:"is_custom"`
	Aliases  []string `json:"aliases"`
	// Deployment is the name that is sent to Azure instead of ID.
	Deployment string `json:"deployment"`

	Window    int                 `json:"context_window"`
	MaxOutput int                 `json:"max_output_tokens"`
	Images    *bool               `json:"supports_images"`
	Tools     *bool               `json:"supports_function_calling"`
	Price     *provider.Price     `json:"price"`
	Strengths []provider.Strength `json:"strengths"`
	Retired   *bool               `json:"retired"`
	Successor string              `json:"successor"`
}

// ParseCatalog parses UTF-8 JSON of the form {"models": [...]}. It ignores unknown
// fields, so that it accepts files written for other programs.
func ParseCatalog(data []byte) ([]CatalogEntry, error) {
	var file struct{ Models []json.RawMessage }
	err := json.Unmarshal(data, &file)
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:max(syntaxErr.Offset-1, 0)], []byte("\n")), err)
	}
	if err != nil || file.Models == nil {
		return nil, errors.New(`a catalog must have the form {"models": [{"model_name": "..."}]}`)
	}
	entries := make([]CatalogEntry, len(file.Models))
	for index, raw := range file.Models {
		if err := entries[index].parseJSON(raw); err != nil {
			return nil, fmt.Errorf("model %d %q: %w", index+1, entries[index].ID, err)
		}
	}
	return entries, nil
}

func (e *CatalogEntry) parseJSON(raw []byte) error {
	if err := json.Unmarshal(raw, e); err != nil {
		if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("%s must be of type %s, not %s", cmp.Or(typeErr.Field, "the entry"), typeErr.Type.Kind(), typeErr.Value)
		}
		return err
	}
	e.ID = strings.TrimSpace(e.ID)
	e.Successor = strings.TrimSpace(e.Successor)
	e.Provider = strings.TrimSpace(e.Provider)
	e.Deployment = strings.TrimSpace(e.Deployment)
	for index, alias := range e.Aliases {
		e.Aliases[index] = strings.TrimSpace(alias)
	}
	for index, strength := range e.Strengths {
		e.Strengths[index] = provider.Strength(strings.ToLower(strings.TrimSpace(string(strength))))
		if !slices.Contains(validStrengths, e.Strengths[index]) {
			return fmt.Errorf("strength %q is not one of %v", strength, validStrengths)
		}
	}
	if e.ID == "" {
		return errors.New("model_name is missing")
	}
	if strings.Trim(strings.ToLower(e.Provider), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return fmt.Errorf("provider %q is not a valid provider name, such as kimi, glm, openrouter or custom", e.Provider)
	}
	if e.Window < 0 || e.MaxOutput < 0 {
		return errors.New("context_window and max_output_tokens must not be negative")
	}
	if e.Price == nil {
		return nil
	}
	return e.validatePrice(raw)
}

// validatePrice decodes raw again to distinguish an absent price from a price of zero.
func (e *CatalogEntry) validatePrice(raw []byte) error {
	var specified struct {
		Price struct{ Input, Cached, Output *float64 }
	}
	_ = json.Unmarshal(raw, &specified) // raw has already been decoded successfully
	if specified.Price.Cached == nil {
		e.Price.Cached = e.Price.Input
	}
	if specified.Price.Input == nil || specified.Price.Output == nil || min(e.Price.Input, e.Price.Cached, e.Price.CacheWrite, e.Price.Output) < 0 {
		return errors.New("price requires input and output, as non-negative USD per million tokens")
	}
	if tier := e.Price.Tier; tier != (provider.PriceTier{}) && (tier.AboveTokens <= 0 || min(tier.InputFactor, tier.OutputFactor) <= 0) {
		return errors.New("price.tier requires above_tokens, input_factor and output_factor, as positive numbers")
	}
	return nil
}

var validStrengths = []provider.Strength{provider.Fast, provider.Deep, provider.Long, provider.Vision}
