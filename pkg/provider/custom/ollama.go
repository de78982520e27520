package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
)

const (
	latestTag             = ":latest"
	preloadTimeout        = 2 * time.Second
	maxConcurrentRequests = 8
)

// ollamaState contains what has been discovered about an Ollama server. A model's context window
// is set when it is loaded: by its Modelfile, or else by a server default that no API reports.
type ollamaState struct {
	// Both are false until /api/ps has responded.
	isDetected, isOtherServer atomic.Bool
	hasTriedPreload           atomic.Bool

	observedWindows  sync.Map // model ID to the window with which it was last loaded
	supportsThinking sync.Map // model ID to bool
	relayedModels    sync.Map // the set of normalized names for which Ollama reports a remote_host
}

// modelMetadata is what /api/show reports before a model is loaded. An unknown window is 0.
type modelMetadata struct {
	supportsChat                    bool
	configuredWindow, trainedWindow int
}

func (o *ollamaState) isThinkingUnsupported(modelID string) bool {
	isSupported, isKnown := o.supportsThinking.Load(modelID)
	return isKnown && !isSupported.(bool)
}

// fetchLoadedWindows returns the context window of each loaded model, and whether the server is Ollama.
func (o *ollamaState) fetchLoadedWindows(ctx context.Context, endpoint *openaicompat.Endpoint) (map[string]int, bool) {
	var response struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	err := endpoint.Get(ctx, "../api/ps", &response)
	providerErr, ok := errors.AsType[*provider.Error](err)
	if err == nil || ok && providerErr.Status != 0 && providerErr.Status < http.StatusInternalServerError {
		o.isOtherServer.Store(response.Models == nil)
		o.isDetected.Store(response.Models != nil)
	}
	windows := map[string]int{}
	for _, model := range response.Models {
		windows[model.Name] = model.Window
	}
	return windows, err == nil && response.Models != nil
}

// loadModel loads a model as a chat request would, and returns its context window or 0.
func (o *ollamaState) loadModel(ctx context.Context, endpoint *openaicompat.Endpoint, modelID string) (window int, changed bool) {
	// If this request fails, the chat request fails too, with a more specific error.
	err := endpoint.Post(ctx, "../api/generate", map[string]any{"model": modelID, "stream": false}, &struct{}{})
	loadedWindows, _ := o.fetchLoadedWindows(ctx, endpoint)
	window = cmp.Or(loadedWindows[modelID], loadedWindows[modelID+latestTag])
	if err == nil && len(loadedWindows) == 1 {
		// Models with the same weights share one runner, which is listed under the first model's name.
		window = slices.Collect(maps.Values(loadedWindows))[0]
	}
	if window == 0 {
		return 0, false
	}
	previous, _ := o.observedWindows.Swap(modelID, window)
	return window, previous != window
}

// getObservedWindow returns the window that loadModel last returned for modelID, or 0.
func (o *ollamaState) getObservedWindow(modelID string) int {
	value, _ := o.observedWindows.Load(modelID)
	window, _ := value.(int)
	return window
}

// describeModels returns the chat models, with their capabilities and context windows.
func (o *ollamaState) describeModels(ctx context.Context, endpoint *openaicompat.Endpoint, models []provider.Model, loadedWindows map[string]int) []provider.Model {
	o.recordRelayedModels(ctx, endpoint)
	var mutex sync.Mutex
	metadata := map[string]modelMetadata{}
	var group errgroup.Group
	group.SetLimit(maxConcurrentRequests)
	for index := range models {
		group.Go(func() error {
			result := o.fetchMetadata(ctx, endpoint, &models[index])
			mutex.Lock()
			defer mutex.Unlock()
			metadata[models[index].ID] = result
			return nil
		})
	}
	_ = group.Wait() // no goroutine returns an error
	models = slices.DeleteFunc(models, func(model provider.Model) bool { return !metadata[model.ID].supportsChat })
	if len(loadedWindows) == 0 { // otherwise preloading could evict a model
		o.preloadDefaultModel(ctx, endpoint, models, metadata)
	}
	o.assignWindows(models, metadata, loadedWindows)
	return models
}

// preloadDefaultModel tries once to load the default model, to observe the server's default window.
func (o *ollamaState) preloadDefaultModel(ctx context.Context, endpoint *openaicompat.Endpoint, models []provider.Model, metadata map[string]modelMetadata) {
	index := slices.IndexFunc(models, func(model provider.Model) bool {
		return !o.isRelayed(model.ID) && (endpoint.DefaultModel == "" || model.Is(endpoint.DefaultModel))
	})
	if index < 0 {
		return
	}
	if modelID := models[index].ID; cmp.Or(metadata[modelID].configuredWindow, o.getObservedWindow(modelID)) == 0 && !o.hasTriedPreload.Swap(true) {
		ctx, cancel := context.WithTimeout(ctx, preloadTimeout)
		defer cancel()
		o.loadModel(ctx, endpoint, modelID)
	}
}

// assignWindows sets each model's Window. Until the server's default has been observed,
// it uses the trained window, an upper bound that the first request corrects.
func (o *ollamaState) assignWindows(models []provider.Model, metadata map[string]modelMetadata, loadedWindows map[string]int) {
	serverDefault := 0
	for _, model := range models {
		if entry, observed := metadata[model.ID], o.getObservedWindow(model.ID); entry.configuredWindow == 0 && observed < entry.trainedWindow {
			serverDefault = max(serverDefault, observed)
		}
	}
	for index, model := range models {
		entry := metadata[model.ID]
		window := cmp.Or(entry.configuredWindow, loadedWindows[model.ID], o.getObservedWindow(model.ID), serverDefault)
		if window == 0 || entry.trainedWindow > 0 && window > entry.trainedWindow || o.isRelayed(model.ID) {
			window = entry.trainedWindow
		}
		models[index].Window = window
	}
}

// fetchMetadata requests /api/show, and also sets the capabilities and aliases of model.
func (o *ollamaState) fetchMetadata(ctx context.Context, endpoint *openaicompat.Endpoint, model *provider.Model) modelMetadata {
	var response struct {
		Parameters   string
		Capabilities []string
		RemoteHost   string                     `json:"remote_host"`
		ModelInfo    map[string]json.RawMessage `json:"model_info"`
	}
	_ = endpoint.Post(ctx, "../api/show", map[string]string{"model": model.ID}, &response) // after an error, the defaults apply
	if response.RemoteHost != "" {
		o.relayedModels.Store(normalizeModelName(model.ID), true)
	}
	metadata := modelMetadata{supportsChat: !isEmbeddingModelName(model.ID)}
	if response.Capabilities != nil {
		hasCapability := func(name string) bool { return slices.Contains(response.Capabilities, name) }
		metadata.supportsChat, model.Images, model.NoTools = hasCapability("completion"), hasCapability("vision"), !hasCapability("tools")
		o.supportsThinking.Store(model.ID, hasCapability("thinking"))
	}
	if untaggedName, ok := strings.CutSuffix(model.ID, latestTag); ok {
		model.Aliases = []string{untaggedName}
	}
	architecture := strings.Trim(string(response.ModelInfo["general.architecture"]), `"`)
	metadata.trainedWindow, _ = strconv.Atoi(string(response.ModelInfo[architecture+".context_length"]))
	for line := range strings.Lines(response.Parameters) {
		if value, ok := strings.CutPrefix(line, "num_ctx"); ok {
			metadata.configuredWindow, _ = strconv.Atoi(strings.TrimSpace(value))
		}
	}
	return metadata
}

// recordRelayedModels reads remote_host from /api/tags. /api/show reports it too, but
// may itself be relayed, and then describes the model on the remote host. An entry is never
// removed, so that no concurrent request sees a relayed model as local.
func (o *ollamaState) recordRelayedModels(ctx context.Context, endpoint *openaicompat.Endpoint) {
	var response struct {
		Models []struct {
			Name       string
			RemoteHost string `json:"remote_host"`
		}
	}
	_ = endpoint.Get(ctx, "../api/tags", &response) // after an error, the previous entries remain
	for _, model := range response.Models {
		if model.RemoteHost != "" {
			o.relayedModels.Store(normalizeModelName(model.Name), true)
		}
	}
}
