package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/jsonwire"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

// minPooledBodyBytes is the size from which a body is sent without a copy. A smaller
// body is copied, so that it is written in the same packet as the headers.
const minPooledBodyBytes = 64 << 10

// A Payload is the protocol-specific part of a chat request.
type Payload struct {
	// Path is relative to the base URL. It is already escaped, and may contain a query.
	Path string
	// Header is added to the endpoint's and the request's headers.
	Header http.Header
	// Body is a pointer to a struct that encodes as a JSON object with at least one field.
	Body any
	// ExtraFields are merged into Body, before the client's and the request's extra body fields.
	ExtraFields map[string]any
	// IsStreaming reports that Body requests an event stream, to which the idle timeout applies.
	IsStreaming bool
}

// Post sends payload, retries it while the server has not processed it, and passes the response to
// handler. The error is handler's, the context's, a [*provider.Error], or one that contains a [Fault].
func (c *Call) Post(ctx context.Context, payload Payload, handler ResponseHandler) error {
	response, err := c.sendPayload(ctx, payload)
	if err != nil {
		return err
	}
	defer response.Close()
	return readResponse(response, handler)
}

// sendPayload returns the response body, which the caller must close.
func (c *Call) sendPayload(ctx context.Context, payload Payload) (response *responseBody, err error) {
	endpoint, request := c.Endpoint, &c.httpRequest
	request.url, request.addedHeader = endpoint.resolveURL(payload.Path), payload.Header
	request.isStreaming, request.idleTimeout = payload.IsStreaming, endpoint.Timeouts.Idle
	if !request.isStreaming {
		request.idleTimeout = endpoint.Timeouts.Total // the server sends nothing until generation ends
	}
	defer func() { request.body = nil }()
	extraFields := mergeFields(mergeFields(payload.ExtraFields, endpoint.ExtraBody), c.Request.ExtraBody)
	prefix, encodeErr := encodePrefix(extraFields)
	if encodeErr == nil {
		encodeErr = jsonwire.MarshalPooled(&payload.Body, func(data []byte) {
			switch fields := data[1:]; {
			case replacesStandardField(payload.Body, extraFields):
				request.body = wire.ReplaceFields(data, extraFields)
			case len(data) < minPooledBodyBytes:
				request.body = slices.Concat(prefix, fields)
			default:
				pooled := &pooledBody{segments: net.Buffers{prefix, fields}}
				defer pooled.releaseBuffer()
				request.body = pooled.openReader
			}
			response, err = endpoint.sendRequest(ctx, request)
		})
	}
	if encodeErr != nil {
		return nil, c.Errorf(provider.ErrBadRequest, "a schema or another request field cannot be encoded as JSON: %v", encodeErr)
	}
	return response, err
}

// encodePrefix returns the JSON text before the standard fields: the opening brace and extraFields.
func encodePrefix(extraFields map[string]any) ([]byte, error) {
	if len(extraFields) == 0 {
		return []byte("{"), nil
	}
	data, err := json.Marshal(extraFields)
	return append(bytes.TrimSuffix(data, []byte("}")), ','), err
}

// replacesStandardField reports whether a name in extraFields is the JSON name of a field of the struct that body points to.
func replacesStandardField(body any, extraFields map[string]any) bool {
	if len(extraFields) == 0 {
		return false
	}
	for field := range reflect.TypeOf(body).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if _, isReplaced := extraFields[cmp.Or(name, field.Name)]; isReplaced {
			return true
		}
	}
	return false
}
