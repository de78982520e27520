package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	firstRequest = `{"model":"m","stream":true,"messages":[{"role":"user","content":"Why?"}]}`
	toolStream   = `data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"a"}]}}]}` + "\n\n" +
		`data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"s"}]}}]}` + "\n\n" +
		`data: {"choices":[{"delta":{"tool_calls":[{"id":"1","function":{"name":"read","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}` + "\n\n"
	thinkingResponse = `{"content":[{"type":"thinking","thinking":"a","signature":"c2ln"},{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`
	textResponse     = `{"choices":[{"message":{"content":"ok"}}],"usage":{"prompt_tokens":3,"completion_tokens":1,"total_tokens":9}}`
)

func formatGoVCRCassette(acceptedDetails string) string {
	nextRequest := `{"model":"m","messages":[{"role":"user"},{"role":"assistant","reasoning_details":` + acceptedDetails +
		`,"tool_calls":[{"id":"1","function":{"name":"read","arguments":"{}"}}]}]}`
	const format = "- request: {url: 'https://openrouter.ai/chat/completions', body: %q}\n  response: {code: 200, body: %q}\n"
	return "interactions:\n" + fmt.Sprintf(format, firstRequest, toolStream) + fmt.Sprintf(format, nextRequest, textResponse)
}

func TestReplayCounts(t *testing.T) {
	for name, testCase := range map[string]struct {
		cassette string
		expected hostCounts
	}{
		"go-vcr":             {formatGoVCRCassette(`[{"type":"reasoning.text","text":"ab","signature":"s"}]`), hostCounts{responses: 2, nextRequests: 1}},
		"modified by client": {formatGoVCRCassette(`[{"type":"reasoning.text","text":"b"}]`), hostCounts{responses: 2, nextRequests: 1, modifiedByClient: 1}},
		"different blocks accepted": {
			formatGoVCRCassette(`[{"type":"reasoning.text","text":"a"},{"type":"reasoning.text","text":"b","signature":"s"}]`),
			hostCounts{responses: 2, nextRequests: 1, mismatches: 1},
		},
		"VCR with a binary body": {
			"http_interactions:\n- request: {uri: 'https://a.example/chat/completions'}\n  response:\n    status: {code: 200}\n    body: {string: !binary " +
				base64.StdEncoding.EncodeToString([]byte(textResponse)) + "}\n",
			hostCounts{responses: 1},
		},
		"signed thinking": {
			fmt.Sprintf("interactions:\n"+strings.Repeat("- request: {url: 'https://a.example/v1/messages', body: %q}\n  response: {code: 200, body: %q}\n", 2),
				"{}", thinkingResponse, `{"messages":[`+thinkingResponse+`]}`, thinkingResponse),
			hostCounts{responses: 2, nextRequests: 1},
		},
		"VCR.py with a parsed error": {
			"interactions:\n- request: {uri: 'https://a.example/chat/completions'}\n  response: {status: 401, body: {type: json, content: {error: {message: 'no'}}}}\n",
			hostCounts{responses: 1, errors: 1},
		},
	} {
		directory := t.TempDir()
		if err := os.WriteFile(filepath.Join(directory, "cassette.yaml"), []byte(testCase.cassette), 0o600); err != nil {
			t.Fatal(err)
		}
		result, err := replayDirectories(t.Context(), []string{directory})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, actual := range result.countsByHost {
			if *actual != testCase.expected {
				t.Errorf("%s: actual %+v, expected %+v; mismatches: %q", name, *actual, testCase.expected, result.mismatches)
			}
		}
	}
}

func TestDirectoryWithoutCassettesIsAnError(t *testing.T) {
	if _, err := replayDirectories(t.Context(), []string{t.TempDir()}); err == nil || !strings.Contains(err.Error(), "no cassette") {
		t.Errorf("actual %v", err)
	}
}
