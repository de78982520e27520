package openaicompat_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// formatContentStream splits content at random character boundaries into the deltas of a stream.
func formatContentStream(random *rand.Rand, content string) string {
	var events strings.Builder
	for runes := []rune(content); len(runes) > 0; {
		length := 1 + random.IntN(min(len(runes), 12))
		quoted, _ := json.Marshal(string(runes[:length]))
		events.WriteString(formatDeltaEvents(`"content":` + string(quoted)))
		runes = runes[length:]
	}
	return events.String() + formatFinishEvent("stop")
}

func TestToolMarkupIsParsedAsToolCalls(t *testing.T) {
	const arguments = `{"line":7,"path":"12"}`
	random, request := rand.New(rand.NewPCG(5, 6)), newRequest()
	request.Tools = []provider.Tool{{Name: "read", Parameters: json.RawMessage(`{"properties":{"path":{"type":"string"},"line":{"type":"integer"}}}`)}}
	for name, markup := range map[string]string{
		"Kimi":        "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>" + arguments + "<|tool_call_end|><|tool_calls_section_end|>",
		"Hermes":      "<tool_call>\n" + `{"name":"read","arguments":` + arguments + "}\n</tool_call>",
		"Qwen Coder":  "<tool_call>\n<function=read>\n<parameter=path>\n12\n</parameter>\n<parameter=line>\n7\n</parameter>\n</function>\n</tool_call>",
		"GLM":         "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>12</arg_value><arg_key>line</arg_key><arg_value>7</arg_value></tool_call>",
		"DeepSeek R1": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n" + arguments + "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"DeepSeek V3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>" + arguments + "<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
		"DeepSeek V4": `<｜DSML｜tool_calls><｜DSML｜invoke name="read"><｜DSML｜parameter name="path" string="true">12</｜DSML｜parameter><｜DSML｜parameter name="line" string="false">7</｜DSML｜parameter></｜DSML｜invoke>`,
		"MiniMax":     `<minimax:tool_call><invoke name="read"><parameter name="path">12</parameter><parameter name="line">7</parameter></invoke></minimax:tool_call>`,
		"Mistral":     "[TOOL_CALLS]read[ARGS]" + arguments,
		"Mistral 7B":  `[TOOL_CALLS] [{"name":"read","arguments":` + arguments + `}]`,
		"Llama":       `<|python_tag|>{"name":"read","parameters":` + arguments + `}<|eom_id|>`,
		"gpt-oss":     "<|channel|>commentary to=functions.read <|constrain|>json<|message|>" + arguments + "<|call|>",
	} {
		for prefix, expectedText := range map[string]string{"": "", "<think>a</think>\n": "", "I will read it.\n": "I will read it."} {
			var streamedText strings.Builder
			for event, err := range newStreamClient(formatContentStream(random, prefix+markup)).Stream(t.Context(), request) {
				if err != nil {
					t.Fatalf("%s after %q: %v", name, prefix, err)
				}
				if event.Kind == provider.EventText {
					streamedText.WriteString(event.Text)
				}
				if response := event.Response; response != nil && (response.Text != expectedText || len(response.Notes) == 0 || len(response.ToolCalls) != 1 ||
					response.ToolCalls[0] != provider.ToolCall{ID: "call_1_0", Name: "read", Arguments: arguments}) {
					t.Errorf("%s after %q: actual %+v", name, prefix, response.Message)
				}
			}
			if expectedText == "" && streamedText.Len() > 0 {
				t.Errorf("%s: the markup %q was streamed as text", name, &streamedText)
			}
		}
	}
}

func TestMalformedToolMarkupIsAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, content := range []string{
		"<|tool_calls_section_begin|>", "<|tool_calls_section_begin|>functions.read", `<tool_call>{"name":"read","arguments":{"pa`,
		"Reading.\n<|tool_call_start|>[read(path='a')]<|tool_call_end|>", "[TOOL_CALLS]",
	} {
		if response, err := streamRequest(t, newStreamClient(formatContentStream(random, content)), newRequest()); err == nil || !errors.Is(err, provider.ErrEmptyAnswer) {
			t.Errorf("%q: actual %+v, %v", content, response, err)
		}
	}
}

func TestReasoningMarkupIsRemovedAndQuotedMarkupIsKept(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	expectedTexts := map[string]string{
		"[THINK]a[/THINK]Yes.": "Yes.", "◁think▷a◁/think▷Yes.": "Yes.", "<thought>a</thought>\nYes.": "Yes.", "<|channel>thought\na<channel|>Yes.": "Yes.",
		"<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>": "Yes.",
		"<think>a</think><|begin_of_box|>Yes.<|end_of_box|>":                                                "Yes.", "Yes.<|im_end|>": "Yes.",
	}
	for _, quotation := range []string{
		"Qwen emits <tool_call> tags, such as <tool_call>{}</tool_call>", "<tool_call> is the tag that Qwen uses.", "The token is <|im_end|>",
		"Example:\n```\n<tool_call>{\"name\":\"a\"}</tool_call>\n```", `{"summary":"it prints \"x\"\n<tool_call>{}</tool_call>"}`, "[1, 2]", "<html>",
	} {
		expectedTexts[quotation] = quotation
	}
	for content, expected := range expectedTexts {
		for range 20 {
			response, err := streamRequest(t, newStreamClient(formatContentStream(random, content)), newRequest())
			if err != nil || response.Text != expected {
				t.Fatalf("%q: actual %+v, %v", content, response, err)
			}
		}
	}
}
