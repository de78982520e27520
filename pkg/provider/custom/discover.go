package custom

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

// serverState contains what has been discovered about the server. A server's native
// API is a sibling of /v1, which is why its paths start with "../".
type serverState struct {
	ollama       ollamaState
	localityOnce sync.Once
	isLocal      bool // of the endpoint; set by localityOnce
	// singleModelWindow is the context window of a llama.cpp server with one model, which accepts any model name.
	singleModelWindow atomic.Int64
}

// discoverModels lists the server's chat models. The first becomes the default, so relayed models are last.
func (s *serverState) discoverModels(ctx context.Context, endpoint *openaicompat.Endpoint) ([]provider.Model, error) {
	models, err := s.listChatModels(ctx, endpoint)
	var served, relayed []provider.Model
	for _, model := range models {
		if s.ollama.isRelayed(model.ID) {
			relayed = append(relayed, model)
		} else {
			served = append(served, model)
		}
	}
	return append(served, relayed...), err
}

func (s *serverState) listChatModels(ctx context.Context, endpoint *openaicompat.Endpoint) ([]provider.Model, error) {
	models, err := endpoint.ListModels(ctx)
	if providerErr, ok := errors.AsType[*provider.Error](err); ok && errors.Is(err, provider.ErrBadRequest) && endpoint.DefaultModel == "" {
		providerErr.Message += "; if the server does not support /models, specify the model"
	}
	if err != nil {
		return nil, err
	}
	// A failed probe only means that the server is of another type.
	if loadedWindows, ok := s.ollama.fetchLoadedWindows(ctx, endpoint); ok {
		return s.ollama.describeModels(ctx, endpoint, models, loadedWindows), nil
	}
	models = slices.DeleteFunc(models, func(model provider.Model) bool { return isEmbeddingModelName(model.ID) })
	if len(models) == 1 && s.describeLlamaCpp(ctx, endpoint, &models[0]) {
		return models, nil
	}
	if slices.ContainsFunc(models, func(model provider.Model) bool { return model.Window == 0 }) {
		models = describeLMStudio(ctx, endpoint, models)
	}
	return models, nil
}

func isEmbeddingModelName(modelID string) bool {
	name := strings.ToLower(modelID[strings.LastIndexAny(modelID, `/\`)+1:])
	return strings.Contains(name, "embed") || strings.Contains(name, "rerank")
}

func (s *serverState) describeLlamaCpp(ctx context.Context, endpoint *openaicompat.Endpoint, model *provider.Model) bool {
	var properties struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Modalities *struct{ Vision bool }
	}
	if endpoint.Get(ctx, "../props", &properties) != nil || properties.Settings.Window == 0 {
		return false
	}
	model.Window = properties.Settings.Window
	if properties.Modalities != nil {
		model.Images = properties.Modalities.Vision
	}
	s.singleModelWindow.Store(int64(model.Window))
	return true
}

func describeLMStudio(ctx context.Context, endpoint *openaicompat.Endpoint, models []provider.Model) []provider.Model {
	type instance struct {
		ID     string
		Config struct {
			Window int `json:"context_length"`
		}
	}
	var list struct {
		Models []struct {
			Key, Type    string
			Instances    []instance `json:"loaded_instances"`
			Capabilities struct{ Vision bool }
		}
	}
	if endpoint.Get(ctx, "../api/v1/models", &list) != nil {
		return models
	}
	for _, entry := range list.Models {
		for index := range models {
			model := &models[index]
			instanceIndex := slices.IndexFunc(entry.Instances, func(loaded instance) bool { return loaded.ID == model.ID })
			if instanceIndex < 0 && entry.Key != model.ID {
				continue
			}
			model.Images = entry.Capabilities.Vision
			if len(entry.Instances) > 0 {
				model.Window = entry.Instances[max(instanceIndex, 0)].Config.Window
			}
		}
		if entry.Type == "embedding" {
			models = slices.DeleteFunc(models, func(model provider.Model) bool { return model.ID == entry.Key })
		}
	}
	// Only loaded models have a window; they are sorted first, so that one becomes the default.
	slices.SortStableFunc(models, func(a, b provider.Model) int { return cmp.Compare(min(b.Window, 1), min(a.Window, 1)) })
	return models
}
