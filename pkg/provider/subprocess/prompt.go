package subprocess

import (
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// promptHeader also prevents the input from starting with "/" or "!", which the programs parse as a command.
const promptHeader = "You have no tools and no file access. Follow the system message of this conversation, " +
	"and write only the assistant's next message.\n"

// formatPrompt returns messages as one text, because the programs accept no message history.
func formatPrompt(messages []provider.Message) string {
	var prompt strings.Builder
	prompt.WriteString(promptHeader)
	for _, message := range messages {
		fmt.Fprintf(&prompt, "\n<%s_message>\n%s\n", message.Role, message.Text)
		for _, call := range message.ToolCalls {
			fmt.Fprintf(&prompt, "Tool call: %s %s\n", call.Name, call.Arguments)
		}
		fmt.Fprintf(&prompt, "</%s_message>\n", message.Role)
	}
	return prompt.String()
}

// describeOmittedSettings returns a note that lists the settings of request that the program cannot receive, or nil.
func (c *client) describeOmittedSettings(request *provider.Request) []string {
	var names []string
	for _, setting := range []struct {
		name  string
		isSet bool
	}{
		{"tools", len(request.Tools) > 0 && !request.NoToolCalls},
		{"web search", request.WebSearch && !request.NoToolCalls},
		{"temperature", request.Temperature != nil},
		{"top_p", request.TopP != nil},
		{"seed", request.Seed != nil},
		{"stop sequences", len(request.Stop) > 0},
		{"JSON mode", request.JSON != nil && !request.JSON.Optional},
		{"output token limit", request.MaxTokens > 0},
		{"headers", len(request.Headers) > 0},
		{"extra body fields", len(request.ExtraBody) > 0},
	} {
		if setting.isSet {
			names = append(names, setting.name)
		}
	}
	if names == nil {
		return nil
	}
	return []string{c.catalog[0].ID + " does not support these settings, so they were not sent: " + strings.Join(names, ", ")}
}
