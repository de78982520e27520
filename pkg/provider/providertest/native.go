package providertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A nativeProtocol is a wire protocol other than chat completions.
type nativeProtocol struct {
	// isChatPath reports whether a POST to path, without the base path, is a chat request.
	isChatPath func(path string) bool
	// decodeRequest returns an error for a request that the vendor rejects.
	decodeRequest func(vendor Vendor, r *http.Request, body []byte) (*chatRequest, error)
	encodeError   func(wireError) object
	encodeModels  func([]provider.Model) object
	buildDocument func(*responder) object
	// streamContent writes the events of the reply, and reports whether the client is still connected.
	streamContent func(*responder) bool
	endStream     func(*responder)
}

var commonImageTypes = []string{"jpeg", "png", "gif", "webp"}

func listNativeModels(window int, ids ...string) []provider.Model {
	return lists.Map(ids, func(id string) provider.Model { return provider.Model{ID: id, Window: window, Images: true} })
}

// decodeStrictly decodes body into request, and rejects a top-level field that is not in knownFields.
func decodeStrictly[T any](body []byte, request *T, knownFields string) (*chatRequest, error) {
	chat := new(chatRequest)
	if !utf8.Valid(body) {
		return nil, errors.New("the body is not valid UTF-8")
	}
	if err := cmp.Or(jsonwire.Unmarshal(body, request), jsonwire.Unmarshal(body, &chat.fields)); err != nil {
		return nil, fmt.Errorf("the body is not a valid request: %w", err)
	}
	for name := range chat.fields {
		if !slices.Contains(strings.Fields(knownFields), name) {
			return nil, fmt.Errorf("%s: Extra inputs are not permitted", name)
		}
	}
	return chat, nil
}

// A blockList decodes a list of content blocks, or a string as one text block.
type blockList[T any] []T

func (l *blockList[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		data = slices.Concat([]byte(`[{"type":"text","text":`), data, []byte("}]"))
	}
	return jsonwire.Unmarshal(data, (*[]T)(l))
}

// hasOpenObject reports whether a JSON Schema contains an object that allows undeclared properties or, if needsAllRequired is set, has an optional one.
func hasOpenObject(schema any, needsAllRequired bool) bool {
	children, _ := schema.([]any)
	if fields, isObject := schema.(object); isObject {
		properties, _ := fields["properties"].(object)
		required, _ := fields["required"].([]any)
		if fields["type"] == "object" && (fields["additionalProperties"] != false || needsAllRequired && len(required) < len(properties)) {
			return true
		}
		children = slices.Collect(maps.Values(fields))
	}
	return slices.ContainsFunc(children, func(child any) bool { return hasOpenObject(child, needsAllRequired) })
}

func decodeAny(data []byte) (value any) {
	_ = json.Unmarshal(data, &value) // invalid JSON decodes as nil
	return value
}

// sendNativeResponse reports whether the client stayed connected until the end.
func (r *responder) sendNativeResponse(protocol *nativeProtocol) bool {
	if r.chat.Stream {
		r.writer.Header().Set("Content-Type", "text/event-stream")
		if !protocol.streamContent(r) {
			return false
		}
	} else if !r.emitContent(r.httpRequest.Context(), func(provider.Event) bool { return true }) {
		return false
	}
	r.releaseSlot()
	switch {
	case r.injectFault():
	case r.getFinishReason() == "":
		_, body := r.simulator.vendor.encodeError(r.buildScriptedError())
		if r.chat.Stream {
			r.writeTypedEvent("error", body)
		} else {
			writeJSON(r.writer, http.StatusOK, body)
		}
	case r.chat.Stream:
		protocol.endStream(r)
	default:
		writeJSON(r.writer, http.StatusOK, protocol.buildDocument(r))
	}
	return true
}

// writeTypedEvent writes an event whose name is also its type field. Gemini's events have neither.
func (r *responder) writeTypedEvent(eventType string, body object) {
	if r.simulator.vendor != Gemini {
		body["type"] = eventType
		fmt.Fprintf(r.writer, "event: %s\n", eventType)
	}
	r.writeEvent(body)
}

// translateFinishReason returns the vendor's name for a normal finish reason, or else the reason of the scripted error.
func (r *responder) translateFinishReason(stop, length, toolCalls string) string {
	reason := r.getFinishReason()
	if r.Fault == DoneWithoutFinish {
		return ""
	}
	return cmp.Or(map[string]string{"stop": stop, "length": length, "tool_calls": toolCalls}[reason], reason)
}

// computeNativeUsage simulates the prompt cache if usesCache is set.
func (r *responder) computeNativeUsage(usesCache bool) provider.Usage {
	inputTokens, cachedTokens := r.chat.countTokens(), 0
	if usesCache {
		cachedTokens = int(float64(inputTokens) * r.simulator.cache.recordPrefixes(r.chat.request))
	}
	usage := r.computeUsage(inputTokens, cachedTokens)
	if usesCache && r.simulator.vendor == Anthropic && r.Usage == (provider.Usage{}) {
		usage.CacheWriteTokens = inputTokens - cachedTokens
	}
	usage.ReasoningTokens = cmp.Or(usage.ReasoningTokens, min(provider.EstimateTokens(r.Reasoning), usage.OutputTokens))
	return usage
}

func (r *responder) getServedModel() string { return cmp.Or(r.ServedBy, r.chat.model.ID) }

// signContent binds content to the vendor and the model of the request.
func (v Vendor) signContent(modelID, content string) string {
	return computeSignature(string(v)+modelID, content)
}
