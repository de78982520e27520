package openaicompat

import "github.com/ex-mcp/ex-mcp-server/pkg/provider"

// The phrases are lower-case substrings of an error's code and message.
var (
	unsupportedPhrases = []string{
		"support", "unknown", "unrecognized", "not permitted", "not allowed", "not enabled", "not available",
		"extra_forbidden", "extra inputs", "additional propert", "cannot", "requires", "must be false", "must be verified",
	}
	missingPhrases     = []string{"missing", "must be passed", "is required"}
	jsonModePhrases    = []string{"response_format", "response format", "json_object", "json mode", "schema", "grammar", "structured output"}
	alternationPhrases = []string{"must alternate", "should alternate", "after role", "successive user", "expected last role"}
	systemRolePhrases  = []string{
		"system role", "support 'system'", "got system", "developer instruction", "system message must", "system messages are not", "must alternate",
	}
	toolRolePhrases   = []string{"tool messages", "tool role", "role 'tool'", "role: tool", "role tool", "got tool", "only user", "must alternate"}
	toolCallIDPhrases = []string{"tool call id", "tool_use.id", "`tool_use` ids", "].id'", "duplicate tool_call_id"}
	noToolsPhrases    = []string{
		"support tool", "support function", "support 'tools'", "tools is not", "tools are not", "tools not", "tool use is not", "tool calling is not",
		"tool calling` is not", "function calling is not", "tool choice requires", "tools param requires",
	}
	opaqueStateFields = []string{"reasoning_details", "extra_content"}
)

// reasoningFieldAdjustment is also cached without a rejection, for a model whose responses use the field named reasoning.
var reasoningFieldAdjustment = Adjustment{
	Matches: matchBadRequest([]string{"reasoning_content"}),
	Apply:   func(call *Call, _ *provider.Error) bool { return call.UseReasoningField() },
}

// builtinAdjustments apply to every dialect. They are tried in order, so for one
// rejection the adjustment that drops the least is listed first.
var builtinAdjustments = []Adjustment{
	// The output limit.
	{Matches: isOutputOverflow, Apply: fitOutputLimitToWindow},
	{Matches: hasOutputLimit, Apply: applyReportedOutputLimit, lowersOutputLimit: true},
	{Matches: isOutputOverflow, Apply: omitOverflowingOutputLimit, isUncached: true},
	{Matches: matchBadRequest([]string{"max_completion_tokens"}, []string{"instead", "not supported", "deprecated"}), Apply: useMaxCompletionTokens},
	{Matches: matchBadRequest(outputLimitFields), Apply: omitDefaultOutputLimit},

	// Earlier reasoning and opaque state.
	{Matches: matchBadRequest([]string{"reasoning_content"}, missingPhrases), Apply: addReasoningContent},
	reasoningFieldAdjustment,
	{Matches: matchBadRequest([]string{"reasoning_content", "'reasoning'", `"reasoning"`, `\"reasoning\"`, ".reasoning:", "`reasoning`"}), Apply: dropReasoningText},
	{Matches: matchBadRequest([]string{"thought_signature", "thought signature"}, missingPhrases), Apply: addPlaceholderSignatures},
	{Matches: matchBadRequest(opaqueStateFields, unsupportedPhrases), Apply: dropOpaqueState},
	{Matches: matchBadRequest([]string{"signature", "encrypted"}), Apply: dropOpaqueState, isUncached: true},

	// The constraints of chat templates.
	{Matches: matchBadRequest(toolCallIDPhrases), Apply: normalizeToolCallIDs},
	{Matches: matchBadRequest(alternationPhrases), Apply: alternateRoles},
	{Matches: matchBadRequest(systemRolePhrases), Apply: convertSystemMessages},
	{Matches: matchBadRequest(toolRolePhrases), Apply: convertToolMessages},

	// Streaming.
	{Matches: matchBadRequest([]string{"stream_options", "include_usage"}), Apply: dropStreamOptions},
	{Matches: matchBadRequest([]string{"stream"}, unsupportedPhrases), Apply: disableStreaming, CacheKey: formatHasTools},

	// JSON mode.
	{Matches: matchBadRequest(jsonModePhrases), Apply: dropJSONSchema, CacheKey: getSchemaText},
	{Matches: matchBadRequest([]string{"must be 'json_schema'"}), Apply: useObjectSchema},
	{Matches: matchBadRequest(jsonModePhrases), Apply: dropJSONMode, CacheKey: formatHasTools},

	// Tool choice, reasoning effort, tools and sampling.
	{Matches: matchBadRequest([]string{"tool_choice", "tool choice"}), Apply: replaceNamedToolChoice},
	{Matches: matchBadRequest([]string{"tool_choice", "tool choice"}), Apply: dropToolChoice, CacheKey: formatDisablesTools},
	{Matches: matchBadRequest([]string{"set reasoning_effort to 'none'"}), Apply: disableReasoning, CacheKey: formatHasTools},
	{Matches: matchBadRequest([]string{"does not support thinking", "effort", "reasoning is", "support reasoning", "enable_thinking"}), Apply: dropEffort, CacheKey: formatEffort},
	{Matches: matchBadRequest(noToolsPhrases), Apply: dropTools, CacheKey: formatToolNames},
	{Matches: matchBadRequest([]string{"temperature"}), Apply: dropTemperature, CacheKey: formatTemperature},
	{Matches: matchBadRequest([]string{"top_p"}, unsupportedPhrases), Apply: dropTopP},
	{Matches: matchBadRequest([]string{"seed"}, unsupportedPhrases), Apply: dropSeed},
}
