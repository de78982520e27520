package subprocess

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// NewClaude returns the provider "claude_cli", which runs Claude Code. Its model is "claude-cli".
func NewClaude(config Config) provider.Provider {
	return newClient(program{
		command: "claude", vendor: "anthropic", npmPackage: "@anthropic-ai/claude-code", windowTokens: 200_000,
		loginVariables:  []string{"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_GIT_BASH_PATH"},
		buildInvocation: buildClaudeInvocation, decodeEvent: decodeClaudeEvent,
	}, config)
}

func buildClaudeInvocation(_, _ string, effort provider.Effort) invocation {
	if effort == provider.EffortMinimal {
		effort = provider.EffortLow
	}
	arguments := strings.Fields(`--print --output-format stream-json --verbose --include-partial-messages
		--strict-mcp-config --safe-mode --disable-slash-commands --no-session-persistence --permission-prompts none`)
	return invocation{
		arguments: append(arguments, "--tools", "", "--effort", string(effort)),
		// CLAUDE_CODE_DISABLE_ATTACHMENTS prevents "@path" in the prompt from attaching that file.
		variables: []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
	}
}

type claudeEvent struct {
	Type, Subtype, Model, Result string
	Tools, Errors                []string
	IsError                      bool   `json:"is_error"`
	StopReason                   string `json:"stop_reason"`
	Event                        struct {
		Delta struct{ Text, Thinking string }
	}
	Usage struct {
		InputTokens      int `json:"input_tokens"`
		CachedTokens     int `json:"cache_read_input_tokens"`
		CacheWriteTokens int `json:"cache_creation_input_tokens"`
		OutputTokens     int `json:"output_tokens"`
	}
}

func decodeClaudeEvent(line []byte, result *runResult) error {
	var header struct{ Type, Subtype string }
	if err := json.Unmarshal(line, &header); err != nil || header.Type != "stream_event" && header.Type != "result" && header.Subtype != "init" {
		return err // other events use the same field names with other types
	}
	var event claudeEvent
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	response := &result.response
	switch {
	case event.Type == "system" && event.Subtype == "init":
		if len(event.Tools) > 0 {
			return newToolError(event.Tools[0])
		}
		response.ServedBy = event.Model
	case event.Type == "stream_event":
		result.addFragment(provider.EventReasoning, event.Event.Delta.Thinking)
		result.addFragment(provider.EventText, event.Event.Delta.Text)
	case event.Type == "result" && event.IsError:
		return classifyFailure(cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype))
	case event.Type == "result":
		usage := event.Usage
		// After the output limit, the program requests a continuation, and event.Result contains only that.
		response.Text, result.isComplete = cmp.Or(result.streamedText.String(), event.Result), true
		response.Usage = provider.Usage{
			InputTokens:  usage.InputTokens + usage.CachedTokens + usage.CacheWriteTokens,
			CachedTokens: usage.CachedTokens, CacheWriteTokens: usage.CacheWriteTokens, OutputTokens: usage.OutputTokens,
		}
		if event.StopReason == "max_tokens" {
			response.Truncated, response.FinishReason = true, "length"
		}
	}
	return nil
}
