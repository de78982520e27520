package openaicompat_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func formatDeltaEvents(fields ...string) string {
	var events strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&events, `data: {"choices":[{"delta":{%s}}]}`+"\n\n", f)
	}
	return events.String()
}

func formatFinishEvent(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

func formatToolCallEvents(fragments ...string) string {
	for i, f := range fragments {
		fragments[i] = `"tool_calls":[` + f + `]`
	}
	return formatDeltaEvents(fragments...) + formatFinishEvent("tool_calls")
}

var validStreams = map[string]struct {
	events   string
	expected provider.Message
}{
	"BOM, CRLF, comments and fields": {"\ufeff" + strings.ReplaceAll(formatDeltaEvents(`"content":"a"`)+": ping\n\nevent: x\nid: 1\n"+okStream, "\n", "\r\n"), provider.Message{Text: "aok"}},
	"no space, blank line or DONE":   {strings.NewReplacer("data: ", "data:", "\n\n", "\n").Replace(formatDeltaEvents(`"content":"a"`) + formatFinishEvent("stop")), provider.Message{Text: "a"}},
	"an event on several lines":      {"data: {\"choices\":[{\"delta\":\ndata: {\"content\":\"a\"}}]}\n\n" + formatFinishEvent("stop"), provider.Message{Text: "a"}},
	"nulls and unknown fields":       {formatDeltaEvents(`"content":null,"tool_calls":null,"x":[1]`, `"content":"a"`) + `data: {"error":{}}` + "\n\n" + `data: {"error":null,"choices":[],"usage":null}` + "\n\n" + formatFinishEvent("eos"), provider.Message{Text: "a"}},
	"both names of reasoning":        {formatDeltaEvents(`"reasoning":"r","reasoning_content":"r"`, `"reasoning":"s"`) + okStream, provider.Message{Text: "ok", Reasoning: "rs"}},
	"a quoted think tag":             {formatDeltaEvents(`"content":"Use <think>a</think>"`) + formatFinishEvent("stop"), provider.Message{Text: "Use <think>a</think>"}},
	"only a tag prefix":              {formatDeltaEvents(`"content":"<thi"`) + formatFinishEvent("stop"), provider.Message{Text: "<thi"}},
	"content in parts": {
		formatDeltaEvents(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"r"}]}]`, `"content":[{"type":"text","text":"a\n"},{"type":"text","text":"b"}]`) + okStream,
		provider.Message{Text: "a\nbok", Reasoning: "r"},
	},
	"the refusal field": {formatDeltaEvents(`"refusal":"No."`) + formatFinishEvent("stop"), provider.Message{Text: "No."}},
	"reasoning details in order": {
		formatDeltaEvents(`"reasoning_details":[{"a":1}]`, `"reasoning_details":[{"b":"<"},{"c":3}]`) + okStream,
		provider.Message{Text: "ok", Origin: provider.Origin{Protocol: "chat-completions", Model: "m"}, ReasoningDetails: json.RawMessage(`[{"a":1},{"b":"<"},{"c":3}]`)},
	},
	"the message repeated with its deltas": {
		`data: {"choices":[{"delta":{"content":"a"},"message":{"content":"a"}}]}` + "\n\n" + `data: {"choices":[{"delta":{"content":"b"},"message":{"content":"ab"}}]}` + "\n\n" +
			`data: {"choices":[{"message":{"content":"ab"},"finish_reason":"stop"}]}` + "\n\n",
		provider.Message{Text: "ab"},
	},
	"a name that is split, repeated or cumulative": {
		formatToolCallEvents(`{"id":"a","function":{"name":"read_"}}`, `{"function":{"name":"file"}}`, `{"function":{"name":"read_file","arguments":"{"}}`, `{"id":"a","function":{"name":"read_file","arguments":"}"}}`),
		provider.Message{ToolCalls: []provider.ToolCall{{ID: "a", Name: "read_file", Arguments: "{}"}}},
	},
	"a repeated header, then a changed one": {
		strings.ReplaceAll(formatDeltaEvents(`"content":"a"`, `"content":"b"`), `{"choices"`, `{"id":"1","choices"`) + `data: {"id":"1","usage":{},"choices":[{"delta":{"content":"c"}}]}` + "\n\n" + okStream,
		provider.Message{Text: "abcok"},
	},
	"interleaved calls": {
		formatToolCallEvents(`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}}`, `{"index":1,"id":"b","function":{"name":"g"}}`, `{"index":0,"function":{"arguments":"1}"}}`),
		provider.Message{ToolCalls: []provider.ToolCall{{ID: "a", Name: "f", Arguments: `{"x":1}`}, {ID: "b", Name: "g", Arguments: "{}"}}},
	},
	"a new id on each fragment, and {} before the arguments": {
		formatToolCallEvents(`{"id":"a","function":{"name":"f","arguments":"{}"}}`, `{"id":"b","function":{"arguments":"{\"x\":"}}`, `{"id":"c","function":{"arguments":"1}"}}`),
		provider.Message{ToolCalls: []provider.ToolCall{{ID: "a", Name: "f", Arguments: `{"x":1}`}}},
	},
	"a top-level message without an error": {`data: {"message":"Success","choices":[{"delta":{"content":"a"}}]}` + "\n\n" + okStream, provider.Message{Text: "aok"}},
	"one index for all calls, and object arguments": {
		formatToolCallEvents(`{"index":-1,"id":"a","function":{"name":"f","arguments":{"x":1}}}`, `{"index":-1,"id":"b","function":{"name":"f","arguments":"{}"}}`, `{"index":-1,"function":{"name":"g","arguments":"{}"}}`),
		provider.Message{ToolCalls: []provider.ToolCall{{ID: "a", Name: "f", Arguments: `{"x":1}`}, {ID: "b", Name: "f", Arguments: "{}"}, {ID: "call_1_2", Name: "g", Arguments: "{}"}}},
	},
}

var invalidStreams = map[string]struct {
	events   string
	expected error
}{
	"empty body":                            {"", provider.ErrUnavailable},
	"only DONE":                             {formatDeltaEvents(`"content":""`) + "data: [DONE]\n\n", provider.ErrUnavailable},
	"end of input after text":               {formatDeltaEvents(`"content":"a"`), provider.ErrUnavailable},
	"truncated line":                        {formatDeltaEvents(`"content":"a"`) + `data: {"choices":[{"fini`, provider.ErrUnavailable},
	"malformed event, then DONE":            {"data: oops\n\n" + okStream, provider.ErrUnavailable},
	"malformed line before a finish reason": {formatDeltaEvents(`"content":"a"`) + "data: oops\n" + formatFinishEvent("stop"), provider.ErrUnavailable},
	"an error as a string":                  {`data: {"error":"Context size has been exceeded"}` + "\n\n", provider.ErrOverflow},
	"a bare error":                          {formatDeltaEvents(`"content":"a"`) + `{"error":{"code":429,"message":"slow down"}}` + "\n", provider.ErrRateLimit},
	"an error in the choice":                {`data: {"choices":[{"error":{"code":"402","message":"pay"}}]}` + "\n\n", provider.ErrBilling},
	"an error after finish":                 {formatDeltaEvents(`"content":"a"`) + formatFinishEvent("stop") + `data: {"error":{"message":"lost"}}` + "\n\n", provider.ErrUnavailable},
	"an error field":                        {formatDeltaEvents(`"content":"a"`) + `error: {"code":400,"message":"exceeds the context size"}` + "\n\n", provider.ErrOverflow},
	"an error event":                        {formatDeltaEvents(`"content":"a"`) + "event: error\n" + `data: {"message":"context length exceeded"}` + "\n\n", provider.ErrOverflow},
	"upper-case filter reason":              {formatDeltaEvents(`"content":"a"`) + formatFinishEvent("SAFETY"), provider.ErrFiltered},
	"moderation":                            {formatDeltaEvents(`"content":"a"`) + formatFinishEvent("sensitive"), provider.ErrFiltered},
	"a full window":                         {formatDeltaEvents(`"content":"a"`) + formatFinishEvent("model_context_window_exceeded"), provider.ErrOverflow},
	"only whitespace":                       {formatDeltaEvents(`"content":" \n"`) + formatFinishEvent("stop"), provider.ErrEmptyAnswer},
	"only unclosed thinking":                {formatDeltaEvents(`"content":"<think>hm"`) + formatFinishEvent("length"), provider.ErrEmptyAnswer},
}

func TestStreams(t *testing.T) {
	for name, testCase := range validStreams {
		testCase.expected.Role = provider.RoleAssistant
		for _, contentType := range []string{"text/event-stream; charset=utf-8", "text/plain"} {
			response, err := streamRequest(t, newInMemoryClient(contentType, func() io.Reader { return iotest.OneByteReader(strings.NewReader(testCase.events)) }), newRequest())
			if err != nil {
				t.Errorf("%s: %v", name, err)
			} else if diff := cmp.Diff(testCase.expected, response.Message); diff != "" {
				t.Errorf("%s (-expected +actual):\n%s", name, diff)
			}
		}
	}
	for name, testCase := range invalidStreams {
		if _, err := streamRequest(t, newStreamClient(testCase.events), newRequest()); err == nil || !errors.Is(err, testCase.expected) {
			t.Errorf("%s: actual %v, expected %v", name, err, testCase.expected)
		}
	}
}

func TestThinkBlockSplitAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var fragments []string
		for rest := "\n<think>a < b </th c</think>\n\nIt is </think>."; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 9))
			fragments, rest = append(fragments, fmt.Sprintf(`"content":%q`, rest[:n])), rest[n:]
		}
		response, err := streamRequest(t, newStreamClient(formatDeltaEvents(fragments...)+formatFinishEvent("stop")), newRequest())
		if err != nil || response.Reasoning != "a < b </th c" || response.Text != "It is </think>." {
			t.Fatalf("%v gave %+v, %v", fragments, response, err)
		}
	}
}

func TestThinkBlockWithoutItsOpeningTag(t *testing.T) {
	for text, expected := range map[string]string{
		"Hm, \"so\".\n</think>\n\nYes.":        "Yes.",
		"Hm.</think>Yes.":                      "Yes.",
		"Hm. </think>\n{\"a\":\"</think>\"}":   `{"a":"</think>"}`,
		"Strip the </think> tag.":              "",
		"Strip `a</think>` first.":             "",
		"It ends at\n</think>, I think.":       "",
		"So:\n```\n</think>\n```\n":            "",
		"Cut at \"</think>\" or '</think>'":    "",
		`{"quote":"\"a</think>b"}`:             "",
		"A block: <think>\n</think>\nlike so.": "",
		"Yes.\n</think>\n":                     "",
	} {
		response, err := provider.Complete(t.Context(), newStreamClient(formatDeltaEvents(fmt.Sprintf(`"content":%q`, text))+formatFinishEvent("stop")), newRequest())
		if err != nil {
			t.Fatal(err)
		}
		if split := expected != ""; split && response.Text != expected || !split && response.Text != text || strings.HasPrefix(response.Reasoning, "Hm") != split || (len(response.Notes) == 1) != split {
			t.Errorf("%q: actual %+v and the notes %q", text, response.Message, response.Notes)
		}
	}
}

func TestUsage(t *testing.T) {
	const counts = `"usage":{"prompt_tokens":3000000,"completion_tokens":1000000,"cached_tokens":2000000`
	expectedUsage := provider.Usage{InputTokens: 3e6, CachedTokens: 2e6, OutputTokens: 1e6, CostUSD: 4}
	text := formatDeltaEvents(`"content":"a"`) + formatFinishEvent("stop")
	if response, _ := streamRequest(t, newStreamClient(text+`data: {"choices":[{`+counts+`}}],`+counts+"}}\n\n"), newRequest()); response.Usage != expectedUsage {
		t.Errorf("duplicate usage: actual %+v, expected %+v", response.Usage, expectedUsage)
	}
	if response, _ := streamRequest(t, newStreamClient(text+`data: {`+counts+`,"cost":0}}`+"\n\n"), newRequest()); response.Usage.CostUSD != 0 || response.Usage.Unpriced {
		t.Errorf("reported cost of zero: actual %+v", response.Usage)
	}
	if response, _ := streamRequest(t, newStreamClient(text), newRequest()); !response.Usage.Estimated || response.Usage.InputTokens == 0 || response.Usage.CostUSD == 0 {
		t.Errorf("no counts: actual %+v, expected a priced estimate", response.Usage)
	}
	for _, end := range []string{formatFinishEvent("length"), `data: {"error":"lost"}` + "\n\n"} {
		if _, err := streamRequest(t, newStreamClient(`data: {`+counts+"}}\n\n"+end), newRequest()); err.Usage != expectedUsage {
			t.Errorf("%v: billed %+v, expected %+v", err, err.Usage, expectedUsage)
		}
	}
}

// infiniteReader repeats text without end.
type infiniteReader struct {
	text   string
	offset int
}

func (e *infiniteReader) Read(client []byte) (int, error) {
	n := copy(client, e.text[e.offset:])
	e.offset = (e.offset + n) % len(e.text)
	return n, nil
}

func TestInfiniteResponsesAreBounded(t *testing.T) {
	filler := strings.Repeat("x", 60_000)
	for name, testCase := range map[string]struct{ contentType, text string }{
		"text":      {"text/event-stream", formatDeltaEvents(`"content":"` + filler + `"`)},
		"arguments": {"text/event-stream", formatDeltaEvents(`"tool_calls":[{"function":{"arguments":"` + filler + `"}}]`)},
		"calls":     {"text/event-stream", formatDeltaEvents(`"tool_calls":[{"id":"a"},{"id":"b"}]`)},
		"comments":  {"text/event-stream", ":" + filler + "\n"},
		"a line":    {"text/event-stream", filler},
		"an event":  {"text/event-stream", "data: " + filler + "\n"},
		"JSON":      {"application/json", filler},
	} {
		_, err := streamRequest(t, newInMemoryClient(testCase.contentType, func() io.Reader { return &infiniteReader{text: testCase.text} }), newRequest())
		if err == nil || !strings.Contains(err.Message, "limit of") {
			t.Errorf("%s: actual %v, expected a limit", name, err)
		}
	}
}

// FuzzStream checks that any input produces one usable response or one error,
// regardless of how reads split it.
func FuzzStream(f *testing.F) {
	for _, testCase := range validStreams {
		f.Add(testCase.events, true)
	}
	for _, testCase := range invalidStreams {
		f.Add(testCase.events, true)
	}
	f.Add(`{"choices":[{"message":{"content":"a"}}],"usage":{"prompt_tokens":1,"cost":"1"},"web_search":[{"link":"a"}]}`, false)
	f.Fuzz(func(t *testing.T, events string, isStream bool) {
		contentType := map[bool]string{true: "text/event-stream", false: "application/json"}[isStream]
		response, err := streamRequest(t, newInMemoryClient(contentType, func() io.Reader { return strings.NewReader(events) }), newRequest())
		splitResponse, splitErr := streamRequest(t, newInMemoryClient(contentType, func() io.Reader { return iotest.OneByteReader(strings.NewReader(events)) }), newRequest())
		if fmt.Sprint(err) != fmt.Sprint(splitErr) || !cmp.Equal(response, splitResponse) {
			t.Fatalf("one read: %+v, %v; byte by byte: %+v, %v", response, err, splitResponse, splitErr)
		}
		if response == nil {
			return
		}
		if _, err := json.Marshal(struct {
			provider.Message
			provider.Usage
		}{response.Message, response.Usage}); err != nil || response.Usage.CostUSD < 0 || strings.TrimSpace(response.Text) == "" && len(response.ToolCalls) == 0 {
			t.Fatalf("unusable response %+v: %v", response, err)
		}
	})
}

func TestTruncatedResponseIsMarked(t *testing.T) {
	for reason, expected := range map[string]struct{ truncated, noted bool }{
		"stop": {}, "eos": {}, "length": {truncated: true}, "MAX_TOKENS": {truncated: true}, "model_length": {truncated: true},
		"unknown_reason": {noted: true},
	} {
		response, err := streamRequest(t, newStreamClient(formatDeltaEvents(`"content":"a"`)+formatFinishEvent(reason)), newRequest())
		if err != nil || response.Truncated != expected.truncated || (len(response.Notes) > 0) != expected.noted {
			t.Errorf("%s: actual %+v, %v", reason, response, err)
		}
	}
}

func TestStreamWithoutFinishReasonIsUnconfirmed(t *testing.T) {
	const usageEvent, doneEvent = `data: {"choices":[],"usage":{"prompt_tokens":9}}` + "\n\n", "data: [DONE]\n\n"
	for _, ending := range []string{usageEvent + doneEvent, usageEvent, doneEvent} {
		response, err := provider.Complete(t.Context(), newStreamClient(formatDeltaEvents(`"content":"a"`)+ending), newRequest())
		if err != nil || response.Text != "a" || !response.Unconfirmed || !strings.Contains(fmt.Sprint(response.Notes), "no finish reason") {
			t.Errorf("%q: actual %+v, %v", ending, response, err)
		}
	}
}

func TestOpenRouterTruncationVariants(t *testing.T) {
	for _, ending := range []string{
		`data: {"choices":[{"finish_reason":"tool_calls","native_finish_reason":"max_output_tokens"}]}`,
		`data: {"error":{"code":400,"message":"Token limit reached"}}`,
	} {
		if response, err := streamRequest(t, newStreamClient(formatDeltaEvents(`"content":"a"`)+ending+"\n\n"), newRequest()); err != nil || !response.Truncated {
			t.Errorf("%s: actual %+v, %v", ending, response, err)
		}
	}
}

func TestCitationsBecomeSources(t *testing.T) {
	for _, fields := range []string{`"citations":["https://a.example",7]`, `"citations":["https://b.example"],"search_results":[{"url":"https://a.example"}]`} {
		response, err := streamRequest(t, newStreamClient(strings.Repeat("data: {"+fields+"}\n\n", 2)+okStream), newRequest())
		if err != nil || len(response.Sources) != 1 || response.Sources[0].URL != "https://a.example" {
			t.Errorf("%s: actual %+v, %v", fields, response, err)
		}
	}
}

func TestToolCallDeltasConcatenateToToolCalls(t *testing.T) {
	for name, testCase := range validStreams {
		var actual []provider.ToolCall
		for event, err := range newStreamClient(testCase.events).Stream(t.Context(), newRequest()) {
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if delta := event.Delta; delta != nil {
				if delta.Index == len(actual) {
					actual = append(actual, provider.ToolCall{})
				}
				call := &actual[delta.Index]
				call.ID, call.Name, call.Arguments = call.ID+delta.ID, call.Name+delta.Name, call.Arguments+delta.Arguments
			}
		}
		if diff := cmp.Diff(testCase.expected.ToolCalls, actual); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}
