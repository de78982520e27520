package transport

import (
	"bufio"
	"bytes"
	"errors"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/internal/wire"
)

const (
	lineBufferBytes = 16 << 10
	byteOrderMark   = "\ufeff"
)

var lineBufferPool = sync.Pool{New: func() any { return new([lineBufferBytes]byte) }}

// The sentinel results of [ResponseHandler.HandleEvent].
var (
	ErrMalformedEvent = errors.New("malformed event data")
	ErrEndOfStream    = errors.New("end of stream")
)

// A ResponseHandler decodes the response of one protocol. It must not retain data, but may modify it temporarily.
type ResponseHandler interface {
	// HandleDocument receives a response that is not an event stream.
	HandleDocument(data []byte) error
	// StartStream is called before the first event.
	StartStream() error
	// HandleEvent receives the data of one event. It returns ErrEndOfStream for the last
	// event, and ErrMalformedEvent if data does not parse; it is then called again with
	// all data lines of that event.
	HandleEvent(data []byte) error
	// IsComplete reports whether the response is usable even if reading the remainder fails.
	IsComplete() bool
}

// readResponse passes body to handler as server-sent events or as one document. The first
// line decides, because servers ignore the stream parameter and declare wrong content types.
func readResponse(body *responseBody, handler ResponseHandler) error {
	buffer := lineBufferPool.Get().(*[lineBufferBytes]byte)
	defer lineBufferPool.Put(buffer)
	scanner := bufio.NewScanner(body)
	scanner.Buffer(buffer[:], wire.MaxResponseBytes)

	var firstLine []byte
	for len(firstLine) == 0 && scanner.Scan() {
		firstLine = bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte(byteOrderMark)))
	}
	if isEventLine(firstLine) {
		return readEvents(body, scanner, firstLine, handler)
	}
	document := bytes.Clone(firstLine)
	for len(document) <= wire.MaxResponseBytes && scanner.Scan() {
		document = append(append(document, '\n'), scanner.Bytes()...)
	}
	if len(document) > wire.MaxResponseBytes {
		return body.wrapReadError(newSizeLimitError(wire.MaxResponseBytes))
	}
	if err := scanner.Err(); err != nil {
		return body.wrapReadError(err)
	}
	return handler.HandleDocument(document)
}

func isEventLine(line []byte) bool {
	fieldName, _, hasColon := bytes.Cut(line, []byte(":"))
	switch string(fieldName) {
	case "", "data", "event", "id", "retry", "error":
		return hasColon
	}
	return false
}

// readEvents reads events from line and then from scanner. Each data line is first
// tried as a complete event, because some servers omit the blank line between events.
func readEvents(body *responseBody, scanner *bufio.Scanner, line []byte, handler ResponseHandler) error {
	if err := handler.StartStream(); err != nil {
		return err
	}
	var multilineData []byte
	for hasLine := true; hasLine; hasLine, line = scanner.Scan(), scanner.Bytes() {
		data, isData := extractEventData(line)
		err := ErrMalformedEvent
		switch {
		case len(line) == 0 && multilineData != nil:
			if err = handler.HandleEvent(multilineData); errors.Is(err, ErrMalformedEvent) {
				message := "the stream contains a malformed event: " + string(multilineData[:min(len(multilineData), wire.MaxErrorBytes)])
				return (&Fault{Error: provider.Error{Kind: provider.ErrUnavailable, Message: message}}).ToError()
			}
			multilineData = nil
		case !isData || len(data) == 0:
			continue
		case multilineData == nil:
			err = handler.HandleEvent(data)
		}
		switch {
		case err == nil:
		case errors.Is(err, ErrEndOfStream):
			body.drainSource()
			return nil
		case !errors.Is(err, ErrMalformedEvent):
			return err
		case len(multilineData)+len(data) > wire.MaxResponseBytes:
			return body.wrapReadError(newSizeLimitError(wire.MaxResponseBytes))
		default:
			multilineData = append(append(multilineData, data...), '\n')
		}
	}
	if err := scanner.Err(); err != nil && !handler.IsComplete() {
		return body.wrapReadError(err)
	}
	return nil
}

// extractEventData returns the payload of line. Some servers send an error
// object in a field named "error", or with no field name.
func extractEventData(line []byte) (data []byte, isData bool) {
	if data, isData = bytes.CutPrefix(line, []byte("data:")); !isData {
		data = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("error:")))
	}
	return bytes.TrimSpace(data), isData || bytes.HasPrefix(data, []byte("{"))
}
