package openaicompat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// toolMarkers start the tool-call markup that appears in the content if the server has no parser for the model.
var toolMarkers = []string{
	"<tool_call>", "<tool_calls>", "<function=", // Qwen, Hermes, GLM, Llama
	"<|tool_calls_section_begin|>", "<|tool_call_begin|>", // Kimi
	"<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>", "<｜DSML｜", // DeepSeek
	"[TOOL_CALLS]",                          // Mistral
	"[TOOL_REQUEST]",                        // LM Studio
	"<|python_tag|>",                        // Llama
	"<|channel|>commentary",                 // gpt-oss
	"<|tool_call>", "<start_function_call>", // Gemma
	"<|tool_call|>", "<|tool_call_start|>", "<|START_ACTION|>", "<TOOLCALL>", // Granite, LFM, Command, Nemotron
	"<minimax:tool_call>", "<seed:tool_call>", "<longcat_tool_call>", "<function_calls>",
}

var (
	// callHeaderPattern captures the function name in the formats that put it before the arguments.
	callHeaderPattern = wire.CompileLazily(`<\|tool_call_begin\|>\s*(?:functions\.)?([\w.-]+)(?::\d+)?\s*<\|tool_call_argument_begin\|>` +
		`|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?([\w.-]+)(?:<｜tool▁sep｜>|\s*` + "```json)" +
		`|\[TOOL_CALLS\]([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?` +
		`|to=functions\.([\w.-]+)[^{]{0,64}<\|message\|>` +
		`|<function=([\w.-]+)>|invoke name="([\w.-]+)">|<tool_call>\s*([\w.-]+)`)
	// sentenceStartPattern matches a marker that is the first word of a sentence.
	sentenceStartPattern = wire.CompileLazily(`^\s*\S+ [a-z]+ `)
	// parameterPattern captures the name and the value of one argument in the XML-like formats.
	parameterPattern = wire.CompileLazily(`(?s)(?:<parameter=|parameter name="|<arg_key>)([\w.-]+)(?:</arg_key>\s*<arg_value>|[^<>]*>)` +
		`\n?(.*?)\n?</(?:arg_value|(?:｜DSML｜ ?)?parameter)>`)
)

// findToolMarkup returns the offset of tool-call markup that extends to the end of content,
// or -1. A marker inside code, quotes, JSON or a sentence is a quotation, not a call.
func findToolMarkup(content string, isTruncated bool) int {
	if !strings.ContainsAny(content, "<[") {
		return -1
	}
	offset := -1
	for _, marker := range toolMarkers {
		if index := strings.Index(content, marker); index >= 0 && (offset < 0 || index < offset) {
			offset = index
		}
	}
	if offset < 0 {
		return -1
	}
	prefix, trimmed := content[:offset], strings.TrimRight(content, whitespace)
	endsLikeMarkup := isTruncated || strings.IndexByte(">}]", trimmed[len(trimmed)-1]) >= 0
	if strings.TrimSpace(prefix) == "" {
		if endsLikeMarkup || !sentenceStartPattern().MatchString(content) {
			return offset
		}
		return -1
	}
	isInSentence := strings.HasSuffix(prefix, " ") && !strings.HasSuffix(prefix, ". ") && !strings.HasSuffix(prefix, ": ")
	if !endsLikeMarkup || isInSentence || endsInsideQuote(prefix) || strings.HasPrefix(strings.TrimSpace(prefix), "{") {
		return -1
	}
	return offset
}

// parseToolMarkup returns the calls in markup without IDs, or nil if any of them is malformed.
func parseToolMarkup(markup string, tools []provider.Tool) (calls []provider.ToolCall) {
	headers := callHeaderPattern().FindAllStringSubmatchIndex(markup, wire.MaxToolCalls)
	if len(headers) == 0 {
		return parseJSONCalls(markup)
	}
	for index, header := range headers {
		end := len(markup)
		if index+1 < len(headers) {
			end = headers[index+1][0]
		}
		group := 2 + slices.IndexFunc(header[2:], func(offset int) bool { return offset >= 0 })
		name := markup[header[group]:header[group+1]]
		arguments, ok := parseArguments(strings.TrimSpace(markup[header[1]:end]), findStringParameters(tools, name))
		if !ok {
			return nil
		}
		calls = append(calls, provider.ToolCall{Name: name, Arguments: arguments})
	}
	return calls
}

// parseArguments converts text, which starts with a JSON object or with XML-like parameters, to a JSON object.
func parseArguments(text string, isStringParameter map[string]bool) (arguments string, ok bool) {
	if strings.HasPrefix(text, "{") {
		var object json.RawMessage
		err := json.NewDecoder(strings.NewReader(text)).Decode(&object)
		return string(object), err == nil
	}
	values := map[string]any{}
	for _, match := range parameterPattern().FindAllStringSubmatch(text, -1) {
		name, value := match[1], match[2]
		if values[name] = value; !isStringParameter[name] && json.Valid([]byte(value)) {
			values[name] = json.RawMessage(value)
		}
	}
	data, err := json.Marshal(values)
	return string(data), err == nil && (len(values) > 0 && strings.HasSuffix(text, ">") || strings.HasPrefix(text, "</"))
}

// findStringParameters returns the set of parameters that the schema of the tool named toolName declares as strings.
func findStringParameters(tools []provider.Tool, toolName string) map[string]bool {
	var schema struct {
		Properties map[string]struct{ Type wire.FlexibleString }
	}
	if index := slices.IndexFunc(tools, func(tool provider.Tool) bool { return tool.Name == toolName }); index >= 0 {
		_ = json.Unmarshal(tools[index].Parameters, &schema) // without a schema, each value is typed by its syntax
	}
	isStringParameter := map[string]bool{}
	for name, property := range schema.Properties {
		isStringParameter[name] = strings.Contains(string(property.Type), "string")
	}
	return isStringParameter
}

// parseJSONCalls parses the formats in which each call is an object with a name and arguments.
func parseJSONCalls(markup string) (calls []provider.ToolCall) {
	for len(calls) < wire.MaxToolCalls {
		start := strings.IndexByte(markup, '{')
		if start < 0 {
			return calls
		}
		var call struct {
			Name                  string
			ToolName              string `json:"tool_name"`
			Arguments, Parameters wire.FlexibleString
		}
		decoder := json.NewDecoder(strings.NewReader(markup[start:]))
		if decoder.Decode(&call) != nil || call.Name+call.ToolName == "" {
			return nil
		}
		calls = append(calls, provider.ToolCall{Name: cmp.Or(call.Name, call.ToolName), Arguments: string(cmp.Or(call.Arguments, call.Parameters, emptyArguments))})
		markup = markup[start+int(decoder.InputOffset()):]
	}
	return nil
}
