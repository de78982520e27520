package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// A modelList is the response to GET /models: an object with a data array or, from Together, only the array.
type modelList []listedModel

func (l *modelList) UnmarshalJSON(data []byte) error {
	var list struct{ Data []listedModel }
	var err error
	if bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &list.Data)
	} else {
		err = json.Unmarshal(data, &list)
	}
	*l = list.Data
	if _, isTypeMismatch := errors.AsType[*json.UnmarshalTypeError](err); isTypeMismatch && len(list.Data) > 0 {
		return nil // a type mismatch in one field leaves the other fields decoded
	}
	return err
}

// A listedModel is an element of a modelList, with the union of vendors' fields.
type listedModel struct {
	ID               string
	Type             string
	ContextLength    int   `json:"context_length"`     // OpenRouter, Kimi, Together
	ContextWindow    int   `json:"context_window"`     // Groq
	MaxContextLength int   `json:"max_context_length"` // Mistral
	MaxModelLength   int   `json:"max_model_len"`      // vLLM, SGLang
	MaxOutput        int   `json:"max_completion_tokens"`
	SupportsImages   *bool `json:"supports_image_in"`
	Meta             struct {
		Window int `json:"n_ctx"`
	}
	Architecture struct {
		InputModalities []string `json:"input_modalities"`
	}
	TopProvider struct {
		MaxOutput int `json:"max_completion_tokens"`
	} `json:"top_provider"`
	SupportedParameters []string `json:"supported_parameters"`
	Pricing             struct {
		Prompt, Completion wire.FlexibleString
		Cached             wire.FlexibleString `json:"input_cache_read"`
	}
}

// nonChatTypes are the values of type with which Together marks models that do not support chat.
var nonChatTypes = []string{"embedding", "rerank", "image", "video", "audio", "transcribe", "moderation"}

// ListModels requests GET /models. A model is assumed to support image input unless the list states otherwise.
func (e *Endpoint) ListModels(ctx context.Context) ([]provider.Model, error) {
	var list modelList
	if err := e.Get(ctx, "models", &list); err != nil {
		return nil, err
	}
	models := make([]provider.Model, 0, len(list))
	for _, entry := range list {
		if entry.ID == "" || slices.Contains(nonChatTypes, entry.Type) {
			continue
		}
		modalities := entry.Architecture.InputModalities
		models = append(models, provider.Model{
			ID:        entry.ID,
			Window:    cmp.Or(entry.Meta.Window, entry.MaxModelLength, entry.ContextLength, entry.ContextWindow, entry.MaxContextLength),
			MaxOutput: cmp.Or(entry.TopProvider.MaxOutput, entry.MaxOutput),
			Price:     entry.parsePrice(),
			Images:    (entry.SupportsImages == nil || *entry.SupportsImages) && (modalities == nil || slices.Contains(modalities, "image")),
			NoTools:   len(entry.SupportedParameters) > 0 && !slices.Contains(entry.SupportedParameters, "tools"),
		})
	}
	return models, nil
}

// parsePrice returns nil if a price is absent or negative, which OpenRouter uses for a variable price.
func (m *listedModel) parsePrice() *provider.Price {
	input, hasInput := wire.ParseAmount(m.Pricing.Prompt)
	cached, hasCached := wire.ParseAmount(cmp.Or(m.Pricing.Cached, m.Pricing.Prompt))
	output, hasOutput := wire.ParseAmount(m.Pricing.Completion)
	if !hasInput || !hasCached || !hasOutput {
		return nil
	}
	return &provider.Price{Input: input * 1e6, Cached: cached * 1e6, Output: output * 1e6}
}
