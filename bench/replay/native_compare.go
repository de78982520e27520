package main

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

// A protocol is the wire protocol of an exchange. Its value occurs in the request's path.
type protocol string

const (
	chatProtocol      protocol = "/chat/completions"
	messagesProtocol  protocol = "/v1/messages"
	responsesProtocol protocol = "/responses"
	geminiProtocol    protocol = "enerateContent"
)

var protocolNames = map[protocol]string{chatProtocol: "chat", messagesProtocol: "messages", responsesProtocol: "responses", geminiProtocol: "gemini"}

// detectProtocol returns "" if requestURL is not that of a chat request.
func detectProtocol(requestURL string) protocol {
	path, _, _ := strings.Cut(requestURL, "?")
	for _, candidate := range []protocol{chatProtocol, messagesProtocol, responsesProtocol, geminiProtocol} {
		if strings.HasSuffix(path, string(candidate)) || candidate == chatProtocol && strings.Contains(path, "chat/completions") {
			return candidate
		}
	}
	return ""
}

// listOpaqueValues returns the signatures, encrypted reasoning and signed text in a request, in order.
func listOpaqueValues(value any) (values []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			values = append(values, listOpaqueValues(element)...)
		}
	case map[string]any:
		name := map[string]string{"thinking": "signature", "redacted_thinking": "data", "reasoning": "encrypted_content", "web_search_result": "encrypted_content"}[node{value}.getString("type")]
		if text := cmp.Or(node{value}.getString(name), node{value}.getString("thoughtSignature")); text != "" {
			// Some clients convert a signature to URL-safe base64.
			values = append(values, strings.NewReplacer("-", "+", "_", "/").Replace(text)+" "+node{value}.getString("thinking"))
		}
		for _, name := range []string{"messages", "input", "contents", "content", "parts"} {
			values = append(values, listOpaqueValues(value[name])...)
		}
	}
	return values
}

// listAcceptedValues returns the opaque values of the response that the vendor accepted in the next request.
func listAcceptedValues(recorded exchange, laterExchanges []exchange) []string {
	if len(laterExchanges) == 0 || laterExchanges[0].status != http.StatusOK || laterExchanges[0].host != recorded.host {
		return nil
	}
	response := strings.NewReplacer("-", "+", "_", "/", `\u003d`, "=").Replace(string(recorded.responseBody))
	earlierValues := listOpaqueValues(parseNode(recorded.requestBody).value)
	return slices.DeleteFunc(listOpaqueValues(parseNode(laterExchanges[0].requestBody).value), func(value string) bool {
		signature, _, _ := strings.Cut(value, " ")
		return !strings.Contains(response, signature) || slices.Contains(earlierValues, value)
	})
}

// isThinkingModified reports whether the recording client sent other signed text than the vendor had returned.
func isThinkingModified(acceptedValues []string, response *reference) bool {
	return slices.ContainsFunc(acceptedValues, func(value string) bool {
		_, thinking, _ := strings.Cut(value, " ")
		return !strings.Contains(response.reasoning, thinking)
	})
}

// compareOpaqueValues checks that the adapter's next request contains acceptedValues, in the same order.
func compareOpaqueValues(acceptedValues []string, requestBody []byte) (differences differenceList) {
	actualValues := slices.DeleteFunc(listOpaqueValues(parseNode(requestBody).value), func(value string) bool { return !slices.Contains(acceptedValues, value) })
	differences.compareField("next opaque state", slices.Compact(acceptedValues), slices.Compact(actualValues))
	return differences
}

// removeWhitespace makes reasoning comparable, because the adapters separate its parts with blank lines.
func removeWhitespace(text string) string { return strings.Join(strings.Fields(text), "") }
