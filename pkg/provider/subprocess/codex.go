package subprocess

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// NewCodex returns the provider "codex_cli", which runs Codex CLI. Its model is "codex-cli".
func NewCodex(config Config) provider.Provider {
	return newClient(program{
		command: "codex", vendor: "openai", npmPackage: "@openai/codex", defaultModel: "gpt-6.2-sol", windowTokens: 250_000,
		loginVariables: []string{"CODEX_HOME"}, buildInvocation: buildCodexInvocation, decodeEvent: decodeCodexEvent,
	}, config)
}

// codexCatalogFormat is a catalog of one model that has no tools. The entries of the
// built-in catalog add tools that no flag removes, such as a JavaScript runner and subagents.
const codexCatalogFormat = `{"models": [{
	"slug": %[1]q, "display_name": %[1]q, "visibility": "list", "supported_in_api": true, "priority": 1,
	"base_instructions": "You are an experienced software engineer.", "shell_type": "disabled", "experimental_supported_tools": [],
	"supported_reasoning_levels": [{"effort": %[2]q, "description": ""}], "support_verbosity": false,
	"context_window": 272000, "truncation_policy": {"mode": "tokens", "limit": 10000}
}]}`

func buildCodexInvocation(supportDirectory, model string, effort provider.Effort) invocation {
	switch effort {
	case provider.EffortMinimal:
		effort = provider.EffortLow
	case provider.EffortMax:
		effort = "xhigh"
	}
	arguments := strings.Fields("exec --json --sandbox read-only --ephemeral --skip-git-repo-check --ignore-user-config --ignore-rules")
	for feature := range strings.FieldsSeq(`shell_tool unified_exec apps plugins hooks multi_agent view_image browser_use computer_use
		image_generation goals sleep_tool tool_suggest shell_snapshot skill_mcp_dependency_install unbounded_connection_retries`) {
		arguments = append(arguments, "--disable", feature)
	}
	for _, setting := range []string{
		"web_search=disabled", "tools.experimental_request_user_input.enabled=false", "tools.update_plan.enabled=false",
		"skills.include_instructions=false", "skills.bundled.enabled=false", "project_doc_max_bytes=0",
		"model_reasoning_effort=" + string(effort), "model_catalog_json=" + filepath.Join(supportDirectory, "models.json"),
	} {
		arguments = append(arguments, "--config", setting)
	}
	return invocation{arguments: arguments, supportFiles: map[string]string{"models.json": fmt.Sprintf(codexCatalogFormat, model, effort)}}
}

type codexEvent struct {
	Type  string
	Item  struct{ Type, Text string }
	Error struct{ Message string }
	Usage struct {
		InputTokens     int `json:"input_tokens"`
		CachedTokens    int `json:"cached_input_tokens"`
		OutputTokens    int `json:"output_tokens"`
		ReasoningTokens int `json:"reasoning_output_tokens"`
	}
}

func decodeCodexEvent(line []byte, result *runResult) error {
	var event codexEvent
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	switch event.Item.Type {
	case "", "error": // an error item is a warning
	case "reasoning":
		result.addFragment(provider.EventReasoning, event.Item.Text)
	case "agent_message":
		result.response.Text = event.Item.Text
	default:
		return newToolError(event.Item.Type)
	}
	switch usage := event.Usage; event.Type {
	case "turn.failed":
		return classifyFailure(event.Error.Message)
	case "turn.completed":
		result.addFragment(provider.EventText, result.response.Text)
		result.isComplete = true
		result.response.Usage = provider.Usage{
			InputTokens: usage.InputTokens, CachedTokens: usage.CachedTokens, OutputTokens: usage.OutputTokens, ReasoningTokens: usage.ReasoningTokens,
		}
	}
	return nil
}
