package providertest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

var geminiDialect = vendorDialect{
	basePath: "/v1beta", keyHeader: "X-Goog-Api-Key", imageTypes: []string{"jpeg", "png", "webp", "heic", "heif"},
	models: listNativeModels(1<<20, "gemini-3.8-flash", "gemini-3.1-pro-preview", "gemini-4-argon", "gemini-3.5-flash-lite", "gemini-2.5-flash"),
	errors: map[error]wireError{
		provider.ErrAuth:         {400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."},
		provider.ErrBilling:      {429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."},
		provider.ErrRateLimit:    {429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."},
		provider.ErrOverflow:     {400, "INVALID_ARGUMENT", "The input token count (%d) exceeds the maximum number of tokens allowed (%d)."},
		provider.ErrUnknownModel: {404, "NOT_FOUND", "models/unknown is not found for API version v1beta."},
		provider.ErrUnavailable:  {503, "UNAVAILABLE", "The model is overloaded. Please try again later."},
		provider.ErrBadRequest:   {400, "INVALID_ARGUMENT", "Request contains an invalid argument."},
	},
	finishReasons: map[error]string{provider.ErrFiltered: "SAFETY"},
}

var geminiProtocol = nativeProtocol{
	isChatPath: func(path string) bool {
		return strings.HasSuffix(path, ":generateContent") || strings.HasSuffix(path, ":streamGenerateContent")
	},
	decodeRequest: decodeGeminiRequest, buildDocument: buildGeminiDocument, streamContent: streamGeminiContent, endStream: endGeminiStream,
	encodeError: func(failure wireError) object {
		fields := object{"code": failure.status, "status": failure.code, "message": failure.message}
		if strings.Contains(failure.message, "API key") {
			fields["details"] = []object{{"reason": "API_KEY_INVALID"}}
		} else if strings.Contains(failure.message, "current quota") {
			fields["details"] = []object{{"violations": []object{{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}}}}
		}
		return object{"error": fields}
	},
	encodeModels: func(models []provider.Model) object {
		return object{"models": lists.Map(models, func(model provider.Model) object {
			return object{"name": "models/" + model.ID, "inputTokenLimit": model.Window, "supportedGenerationMethods": []string{"generateContent"}}
		})}
	},
}

type geminiRequest struct {
	SystemInstruction *geminiContent
	Contents          []geminiContent
	Tools             []struct {
		GoogleSearch         *struct{}
		FunctionDeclarations []struct {
			Name, Description    string
			ParametersJSONSchema json.RawMessage `json:"parametersJsonSchema"`
		}
	}
	ToolConfig struct {
		IncludeServerSideToolInvocations bool
		FunctionCallingConfig            struct {
			Mode                 string
			AllowedFunctionNames []string
		}
	}
	GenerationConfig struct {
		MaxOutputTokens    int
		Temperature, TopP  *float64
		Seed               *int64
		StopSequences      []string
		ResponseMIMEType   string          `json:"responseMimeType"`
		ResponseJSONSchema json.RawMessage `json:"responseJsonSchema"`
		ThinkingConfig     struct{ ThinkingLevel string }
	}
}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             *string
		ThoughtSignature string
		InlineData       *struct {
			MIMEType string `json:"mimeType"`
			Data     []byte
		}
		FunctionCall, FunctionResponse *struct {
			ID, Name string
			Args     json.RawMessage
			Response struct{ Output, Error string }
		}
	}
}

func decodeGeminiRequest(_ Vendor, r *http.Request, data []byte) (*chatRequest, error) {
	var body geminiRequest
	chat, err := decodeStrictly(data, &body, "systemInstruction contents tools toolConfig generationConfig safetySettings cachedContent continuationToken")
	if err != nil {
		return nil, err
	}
	modelID, method, _ := strings.Cut(r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:], ":")
	config, calling := &body.GenerationConfig, &body.ToolConfig.FunctionCallingConfig
	chat.Model, chat.Stream = modelID, method == "streamGenerateContent"
	request := &provider.Request{
		Model: modelID, NoStream: !chat.Stream, MaxTokens: config.MaxOutputTokens, Temperature: config.Temperature, TopP: config.TopP, Seed: config.Seed,
		Stop: config.StopSequences, Effort: provider.Effort(strings.ToLower(config.ThinkingConfig.ThinkingLevel)), NoToolCalls: calling.Mode == "NONE",
	}
	chat.request = request
	if calling.Mode == "ANY" {
		request.RequiredTool = cmp.Or(strings.Join(calling.AllowedFunctionNames, ","), provider.AnyTool)
	}
	if config.ResponseMIMEType == "application/json" {
		request.JSON = &provider.JSONFormat{Schema: config.ResponseJSONSchema}
	}
	for _, tool := range body.Tools {
		request.WebSearch = request.WebSearch || tool.GoogleSearch != nil
		for _, function := range tool.FunctionDeclarations {
			request.Tools = append(request.Tools, provider.Tool{Name: function.Name, Description: function.Description, Parameters: function.ParametersJSONSchema})
		}
	}
	var v validator
	v.rejectIf(chat.Stream && r.URL.Query().Get("alt") != "sse", "the simulator streams only with alt=sse")
	body.validateSettings(&v, request)
	if body.SystemInstruction != nil {
		body.SystemInstruction.appendToRequest(&v, provider.RoleSystem, request)
	}
	for _, content := range body.Contents {
		v.rejectIf(!isOneOf(content.Role, "", "user", "model"), "Please use a valid role: user, model.")
		content.appendToRequest(&v, cmp.Or(map[string]provider.Role{"model": provider.RoleAssistant}[content.Role], provider.RoleUser), request)
	}
	return chat, v.err
}

func (b *geminiRequest) validateSettings(v *validator, request *provider.Request) {
	isLegacy, hasFunctions := strings.HasPrefix(request.Model, "gemini-2"), len(request.Tools) > 0
	v.rejectIf(isOutOfRange(request.Temperature, 0, 2), "temperature must be in the range [0.0, 2.0].")
	v.rejectIf(len(request.Stop) > 5, "the number of stop_sequences must not exceed 5.")
	v.rejectIf(!isOneOf(request.Effort, "", "minimal", "low", "medium", "high") || isLegacy && request.Effort != "" ||
		request.Effort == "minimal" && !strings.Contains(request.Model, "lite"), "Thinking level is not supported for this model.")
	v.rejectIf(request.WebSearch && hasFunctions && (isLegacy || !b.ToolConfig.IncludeServerSideToolInvocations), "Built-in tools and function calling cannot be combined.")
	v.rejectIf(isLegacy && hasFunctions && request.JSON != nil, "Function calling with a response mime type: 'application/json' is unsupported")
}

func (c *geminiContent) appendToRequest(v *validator, role provider.Role, request *provider.Request) {
	v.rejectIf(len(c.Parts) == 0, "contents.parts must not be empty.")
	message, resultCount := provider.Message{Role: role}, 0
	var previousCalls []provider.ToolCall
	if last := len(request.Messages) - 1; last >= 0 {
		previousCalls = request.Messages[last].ToolCalls
	}
	for _, part := range c.Parts {
		signedContent := ""
		switch {
		case part.FunctionCall != nil:
			call := part.FunctionCall
			v.rejectIf(len(message.ToolCalls) == 0 && part.ThoughtSignature == "", "Function call is missing a thought_signature in functionCall parts.")
			message.ToolCalls, signedContent = append(message.ToolCalls, provider.ToolCall{ID: call.ID, Name: call.Name, Arguments: string(call.Args)}), call.Name
		case part.FunctionResponse != nil:
			result := part.FunctionResponse
			v.rejectIf(result.Name == "", "function_response.name: Name cannot be empty.")
			request.Messages = append(request.Messages, provider.Message{Role: provider.RoleTool, ToolCallID: result.ID, Text: result.Response.Output + result.Response.Error, IsError: result.Response.Error != ""})
			resultCount++
		case part.InlineData != nil:
			message.Images = append(message.Images, provider.Image{MIME: part.InlineData.MIMEType, Data: part.InlineData.Data})
		case part.Text != nil:
			message.Text += *part.Text
		default:
			v.rejectIf(true, "a part must have one initialized data field.")
		}
		if !isOneOf(part.ThoughtSignature, "", "skip_thought_signature_validator") {
			v.rejectIf(part.ThoughtSignature != Gemini.signContent(request.Model, signedContent), "Corrupted thought signature.")
			message.ReasoningDetails = wire.EncodeJSON(part.ThoughtSignature)
		}
	}
	v.rejectIf(resultCount != len(previousCalls), "The number of function response parts must equal the number of function call parts of the function call turn.")
	if resultCount < len(c.Parts) {
		request.Messages = append(request.Messages, message)
	}
}
