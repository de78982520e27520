package providertest

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A Vendor is a service that a [Simulator] can simulate. Its value is the
// name of the corresponding provider.
type Vendor string

// The vendors. Local simulates llama.cpp and other self-hosted servers.
const (
	Kimi       Vendor = "kimi"
	GLM        Vendor = "glm"
	OpenRouter Vendor = "openrouter"
	Local      Vendor = "custom"
	Anthropic  Vendor = "anthropic"
	OpenAI     Vendor = "openai"
	Azure      Vendor = "azure"
	XAI        Vendor = "xai"
	Gemini     Vendor = "gemini"
	DeepSeek   Vendor = "deepseek"
)

// A dialect contains the differences between vendors.
type vendorDialect struct {
	basePath    string
	keyHeader   string // empty for a bearer token
	searchPaths []string
	models      []provider.Model
	imageTypes  []string
	validate    func(*chatRequest) error
	errors      map[error]wireError
	// finishes maps the errors that are reported as a finish reason.
	finishReasons map[error]string
}

type wireError struct {
	status        int
	code, message string
}

// getProtocol returns nil if the vendor uses chat completions.
func (v Vendor) getProtocol() *nativeProtocol {
	switch v {
	case Anthropic:
		return &anthropicProtocol
	case OpenAI, Azure, XAI:
		return &responsesProtocol
	case Gemini:
		return &geminiProtocol
	default:
		return nil
	}
}

var openAIModels = listNativeModels(1_050_000, "gpt-6.2-sol", "gpt-6-luna", "gpt-6.1-terra", "gpt-6.3-astra", "gpt-6.2-astra", "gpt-6.1-sol", "gpt-5.4-mini", "gpt-4.1")

var dialects = map[Vendor]vendorDialect{
	Anthropic: anthropicDialect,
	Gemini:    geminiDialect,
	OpenAI:    newResponsesDialect("/v1", "", wireError{400, "model_not_found", "The requested model does not exist."}, openAIModels),
	Azure:     newResponsesDialect("/openai/v1", "Api-Key", wireError{404, "DeploymentNotFound", "The API deployment for this resource does not exist."}, openAIModels),
	XAI:       newResponsesDialect("/v1", "", wireError{400, "invalid-argument", "Model not found"}, listNativeModels(500_000, "grok-4.7", "grok-4.3")),
	DeepSeek: {
		validate: validateDeepSeekAPI, imageTypes: commonImageTypes,
		models: []provider.Model{{ID: "deepseek-flash", Window: 1e6, Images: true}, {ID: "deepseek-v4-pro", Window: 1e6}},
		errors: map[error]wireError{
			provider.ErrAuth:         {401, "authentication_error", "Authentication Fails"},
			provider.ErrBilling:      {402, "unknown_error", "Insufficient Balance"},
			provider.ErrRateLimit:    {429, "rate_limit_error", "Rate limit reached"},
			provider.ErrOverflow:     {400, "invalid_request_error", "This model's maximum context length is %[2]d tokens. However, you requested %[1]d tokens"},
			provider.ErrUnknownModel: {400, "invalid_request_error", "Model Not Exist"},
			provider.ErrUnavailable:  {503, "service_unavailable_error", "Server overloaded"},
			provider.ErrBadRequest:   {400, "invalid_request_error", "Invalid request"},
		},
		finishReasons: map[error]string{provider.ErrFiltered: "content_filter", provider.ErrUnavailable: "insufficient_system_resource"},
	},
	Kimi: {
		basePath: "/v1", searchPaths: []string{"/tools/search", "/tools/search_pro"}, validate: validateKimi,
		imageTypes: []string{"jpeg", "png", "gif", "webp", "bmp", "heic", "heif"},
		models: []provider.Model{
			{ID: "kimi-k3.1-pro", Window: 1 << 20, Images: true},
			{ID: "kimi-k3.1-pro-highspeed", Window: 1 << 20, Images: true},
			{ID: "kimi-k3.2-flash", Window: 1 << 20, Images: true},
			{ID: "kimi-k3", Window: 1 << 20, Images: true},
		},
		errors: map[error]wireError{
			provider.ErrAuth:         {401, "invalid_authentication_error", "Invalid Authentication"},
			provider.ErrBilling:      {429, "exceeded_current_quota_error", "Your account is suspended due to insufficient balance"},
			provider.ErrRateLimit:    {429, "rate_limit_reached_error", "request reached organization max RPM: 300"},
			provider.ErrOverflow:     {400, "invalid_request_error", "Your request exceeded model token limit: %[2]d (requested: %[1]d)"},
			provider.ErrUnknownModel: {404, "resource_not_found_error", "Not found the model or Permission denied"},
			provider.ErrFiltered:     {400, "content_filter", "The request was rejected because it was considered high risk"},
			provider.ErrUnavailable:  {503, "server_unavailable", "The service is unavailable"},
			provider.ErrBadRequest:   {400, "invalid_request_error", "Invalid request"},
		},
	},
	GLM: {
		basePath: "/api/paas/v4", searchPaths: []string{"/web_search"}, validate: validateGLM,
		imageTypes: []string{"jpeg", "png"},
		models: []provider.Model{
			{ID: "glm-5.3-flash", Window: 1e6, Images: true},
			{ID: "glm-5.3-flashx", Window: 1e6, Images: true},
			{ID: "glm-5.4", Window: 1e6, Images: true},
			{ID: "glm-5.3", Window: 1e6}, {ID: "glm-5.2", Window: 1e6},
			{ID: "glm-5.1", Window: 2e5}, {ID: "glm-5", Window: 2e5},
			{ID: "glm-4.7", Window: 2e5}, {ID: "glm-4.6", Window: 2e5},
		},
		errors: map[error]wireError{
			provider.ErrAuth:         {401, "1000", "Authentication failed"},
			provider.ErrBilling:      {429, "1113", "Insufficient balance or no resource package"},
			provider.ErrRateLimit:    {429, "1302", "Rate limit reached for requests"},
			provider.ErrOverflow:     {400, "1261", "Prompt too long"},
			provider.ErrUnknownModel: {400, "1211", "Unknown Model, please check the model code"},
			provider.ErrFiltered:     {400, "1301", "The input or output may contain sensitive content"},
			provider.ErrUnavailable:  {500, "1234", "Network error"},
			provider.ErrBadRequest:   {400, "1210", "Invalid API parameter"},
		},
		finishReasons: map[error]string{
			provider.ErrFiltered:    "sensitive",
			provider.ErrUnavailable: "network_error",
			provider.ErrOverflow:    "model_context_window_exceeded",
		},
	},
	OpenRouter: {
		basePath: "/api/v1", validate: validateOpenRouter,
		imageTypes: []string{"jpeg", "png", "gif", "webp"},
		models: []provider.Model{
			{ID: "z-ai/glm-5.3-flash", Aliases: []string{"~z-ai/glm-flash-latest"}, Window: 1 << 20, Images: true, Price: &provider.Price{Input: 0.15, Cached: 0.03, Output: 0.5}},
			{ID: "z-ai/glm-5.3-flashx", Window: 1 << 20, Images: true, Price: &provider.Price{Input: 0.37, Cached: 0.075, Output: 1.25}},
			{ID: "z-ai/glm-5.3", Window: 1 << 20, Price: &provider.Price{Input: 1.4, Cached: 0.26, Output: 4.4}},
			{ID: "z-ai/glm-5.4", Aliases: []string{"~z-ai/glm-latest"}, Window: 1 << 20, Images: true, Price: &provider.Price{Input: 1.4, Cached: 0.26, Output: 4.4}},
			{ID: "moonshotai/kimi-k3.1-pro", Aliases: []string{"~moonshotai/kimi-pro-latest"}, Window: 1 << 20, Images: true, Price: &provider.Price{Input: 2, Cached: 0.2, Output: 10}},
			{ID: "moonshotai/kimi-k3", Window: 1 << 20, Images: true, Price: &provider.Price{Input: 3, Cached: 0.3, Output: 15}},
		},
		errors: map[error]wireError{
			provider.ErrAuth:         {401, "authentication", "User not found"},
			provider.ErrBilling:      {402, "payment_required", "Insufficient credits"},
			provider.ErrRateLimit:    {429, "rate_limit_exceeded", "Rate limit exceeded"},
			provider.ErrOverflow:     {400, "context_length_exceeded", "This endpoint's maximum context length is %[2]d tokens. However, you requested about %[1]d tokens"},
			provider.ErrFiltered:     {403, "content_policy_violation", "The request was blocked"},
			provider.ErrUnknownModel: {400, "invalid_request", "That is not a valid model ID"},
			provider.ErrUnavailable:  {502, "provider_unavailable", "upstream closed"},
			provider.ErrBadRequest:   {400, "invalid_request", "Invalid request"},
		},
		finishReasons: map[error]string{provider.ErrFiltered: "content_filter"},
	},
	Local: {
		basePath: "/v1", validate: validateLocal,
		imageTypes: []string{"jpeg", "png", "gif", "webp", "bmp"},
		models:     []provider.Model{{ID: "local-model", Window: 128_000, Images: true}},
		errors: map[error]wireError{
			provider.ErrAuth:         {401, "authentication_error", "Invalid API Key"},
			provider.ErrBilling:      {402, "insufficient_quota", "No quota is left"},
			provider.ErrRateLimit:    {429, "rate_limit_error", "Too many requests"},
			provider.ErrOverflow:     {400, "exceed_context_size_error", "request (%d tokens) exceeds the available context size (%d tokens), try increasing it"},
			provider.ErrUnknownModel: {404, "not_found_error", "model not found"},
			provider.ErrUnavailable:  {503, "unavailable_error", "Loading model"},
			provider.ErrBadRequest:   {400, "invalid_request_error", "Invalid request"},
		},
		finishReasons: map[error]string{provider.ErrFiltered: "content_filter"},
	},
}

// encodeError returns the HTTP status and the body with which the vendor reports failure.
func (v Vendor) encodeError(providerErr *provider.Error) (int, object) {
	encoded, ok := dialects[v].errors[providerErr.Kind]
	if !ok {
		encoded = dialects[v].errors[provider.ErrUnavailable]
	}
	isOverflow := providerErr.Kind == provider.ErrOverflow //nolint:errorlint // a Kind is never wrapped
	switch {
	case providerErr.Concurrency && v != GLM:
		encoded.message = "request reached organization max concurrency"
	case isOverflow && v != GLM:
		encoded.message = fmt.Sprintf(encoded.message, providerErr.Tokens, providerErr.Window)
	}
	encoded.message = cmp.Or(providerErr.Message, encoded.message)
	if protocol := v.getProtocol(); protocol != nil {
		return encoded.status, protocol.encodeError(encoded)
	}
	fields := object{"message": encoded.message}
	switch v {
	default:
		fields["type"] = encoded.code
	case GLM:
		fields["code"] = encoded.code
	case OpenRouter:
		fields["code"], fields["metadata"] = encoded.status, object{"error_type": encoded.code}
	case Local:
		fields["code"], fields["type"] = encoded.status, encoded.code
		if isOverflow {
			fields["n_prompt_tokens"], fields["n_ctx"] = providerErr.Tokens, providerErr.Window
		}
	}
	return encoded.status, object{"error": fields}
}

func (v Vendor) newOutputLimitError(requested, limit int) *provider.Error {
	if v == OpenRouter {
		return &provider.Error{Kind: provider.ErrBilling, Message: fmt.Sprintf("You requested up to %d tokens, but can only afford %d.", requested, limit)}
	}
	return &provider.Error{Kind: provider.ErrBadRequest, Message: fmt.Sprintf("max_tokens is too large: %d. This model supports at most %d completion tokens", requested, limit)}
}

func (v Vendor) writeError(w http.ResponseWriter, providerErr *provider.Error) {
	if providerErr.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(providerErr.RetryAfter.Seconds()))))
	}
	status, body := v.encodeError(providerErr)
	writeJSON(w, status, body)
}

// encodeModel returns model as an entry of the vendor's model list.
func (v Vendor) encodeModel(model provider.Model) object {
	entry := object{"id": model.ID, "object": "model"}
	architecture := object{"input_modalities": []string{"text"}}
	if model.Images {
		architecture["input_modalities"] = []string{"text", "image"}
	}
	switch v {
	case Kimi:
		entry["context_length"], entry["supports_image_in"], entry["supports_reasoning"] = model.Window, model.Images, true
	case OpenRouter:
		parameters := []string{"max_tokens", "temperature", "reasoning", "response_format", "structured_outputs"}
		if !model.NoTools {
			parameters = append(parameters, "tools", "tool_choice")
		}
		entry["context_length"], entry["architecture"], entry["supported_parameters"] = model.Window, architecture, parameters
		entry["top_provider"] = object{"max_completion_tokens": cmp.Or(model.MaxOutput, 131_072)}
		if price := model.Price; price != nil {
			perToken := func(usd float64) string { return strconv.FormatFloat(usd/1e6, 'f', 12, 64) }
			entry["pricing"] = object{"prompt": perToken(price.Input), "input_cache_read": perToken(price.Cached), "completion": perToken(price.Output)}
		}
	case Local:
		entry["owned_by"], entry["architecture"] = "llamacpp", architecture
		if model.Window > 0 {
			entry["meta"] = object{"n_ctx": model.Window, "n_ctx_train": 4 * model.Window}
		}
	}
	return entry
}
