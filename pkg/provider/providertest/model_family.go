package providertest

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const mistralIDLength = 9

func isFamily(modelID string, familyNames ...string) bool {
	return slices.ContainsFunc(familyNames, func(name string) bool { return strings.Contains(strings.ToLower(modelID), name) })
}

func isMistralModel(modelID string) bool {
	return isFamily(modelID, "mistral", "devstral", "magistral")
}

// computeSignature binds content to the model that produced it.
func computeSignature(modelID, content string) string {
	hash := sha256.Sum256([]byte(modelID + "\x00" + content))
	return hex.EncodeToString(hash[:16])
}

// validateSignedReasoning rejects reasoning details that are fragmented, modified or from another model.
func validateSignedReasoning(chat *chatRequest) error {
	var v validator
	for index, message := range chat.Messages {
		var blocks []struct{ Text, Signature string }
		_ = json.Unmarshal(message.ReasoningDetails, &blocks) // absent in most messages
		for _, block := range blocks {
			isChecked := block.Signature != "" || isFamily(chat.Model, "claude", "gemini")
			v.rejectIf(isChecked && block.Signature != computeSignature(chat.Model, block.Text), "messages.%d: Invalid `signature` in `thinking` block", index)
		}
	}
	return v.err
}

func validateModelFamily(chat *chatRequest) error {
	switch {
	case isMistralModel(chat.Model):
		return validateMistral(chat)
	case isFamily(chat.Model, "gemma"):
		return validateGemma(chat)
	case isFamily(chat.Model, "deepseek"):
		return validateDeepSeek(chat)
	case isFamily(chat.Model, "gemini"):
		return validateGemini(chat)
	}
	return nil
}

func validateMistral(chat *chatRequest) error {
	var v validator
	for index, message := range chat.Messages {
		followsTool := index > 0 && chat.Messages[index-1].Role == provider.RoleTool
		v.rejectIf(followsTool && message.Role == provider.RoleUser, "Unexpected role 'user' after role 'tool'")
		v.rejectIf(message.ReasoningContent != nil, "extra_forbidden: messages.%d.assistant.reasoning_content: Extra inputs are not permitted", index)
		v.rejectIf(message.Reasoning != "", "extra_forbidden: messages.%d.assistant.reasoning: Extra inputs are not permitted", index)
		for _, call := range message.ToolCalls {
			isValidID := len(call.ID) == mistralIDLength && isFunctionName(call.ID, mistralIDLength) && !strings.ContainsAny(call.ID, "_-")
			v.rejectIf(!isValidID, "Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", call.ID)
		}
	}
	return v.err
}

// validateGemma applies a chat template that has only user and assistant roles.
func validateGemma(chat *chatRequest) error {
	var v validator
	for index, message := range chat.Messages {
		expectedRole := []provider.Role{provider.RoleUser, provider.RoleAssistant}[index%2]
		v.rejectIf(message.Role == provider.RoleSystem, "System role not supported")
		v.rejectIf(message.Role != expectedRole, "Conversation roles must alternate user/assistant/user/assistant/...")
	}
	return v.err
}

func validateDeepSeek(chat *chatRequest) error {
	var v validator
	for _, message := range chat.Messages {
		v.rejectIf(message.Role == provider.RoleAssistant && message.ReasoningContent == nil,
			"The `reasoning_content` in the thinking mode must be passed back to the API.")
	}
	return v.err
}

func validateGemini(chat *chatRequest) error {
	var v validator
	for _, message := range chat.Messages {
		if len(message.ToolCalls) == 0 {
			continue
		}
		var extraContent struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		}
		call := message.ToolCalls[0]
		_ = json.Unmarshal(call.ExtraContent, &extraContent) // an absent signature is rejected below
		signature := extraContent.Google.Signature
		v.rejectIf(signature == "", "Function call is missing a thought_signature in functionCall parts.")
		v.rejectIf(!isOneOf(signature, "skip_thought_signature_validator", computeSignature(chat.Model, call.Function.Name)), "Corrupted thought signature.")
	}
	return v.err
}

// validateDeepSeekAPI applies the rules of DeepSeek's own service.
func validateDeepSeekAPI(chat *chatRequest) error {
	var v validator
	v.rejectIf(chat.ResponseFormat.Type == "json_schema", "This response_format type is unavailable now")
	v.rejectIf(!isOneOf(chat.ReasoningEffort, "", "low", "high", "max"), "invalid reasoning_effort %q", chat.ReasoningEffort)
	return cmp.Or(v.err, validateDeepSeek(chat))
}
