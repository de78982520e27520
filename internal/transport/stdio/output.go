package stdio

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/jsonrpc"
)

// output orders the writes to the client: a message follows all the
// notifications that were queued before it.
type output struct {
	messages      chan mcp.JSONRPCMessage
	notifications chan mcp.JSONRPCNotification
	stopped       <-chan struct{}
}

// These two message types bypass the JSON encoder.
type (
	encodedMessage []byte        // already JSON
	barrier        chan struct{} // closed once all earlier messages are written
)

func newOutput(stopped <-chan struct{}) *output {
	return &output{make(chan mcp.JSONRPCMessage, maxCalls), make(chan mcp.JSONRPCNotification, 2*maxCalls), stopped}
}

func (o *output) enqueueMessage(message mcp.JSONRPCMessage) {
	if message == nil {
		return
	}
	select {
	case o.messages <- message:
	case <-o.stopped:
	}
}

func (o *output) flush() {
	written := make(barrier)
	o.enqueueMessage(written)
	select {
	case <-written:
	case <-o.stopped:
	}
}

// waitForNotificationCapacity blocks until the channel has capacity for one notification
// per running call, because mcp-go drops a notification if the channel is full.
func (o *output) waitForNotificationCapacity() chan<- mcp.JSONRPCNotification {
	if len(o.notifications) >= maxCalls {
		o.flush()
	}
	return o.notifications
}

// encodeMessage returns nil if message has no wire representation.
func encodeMessage(message mcp.JSONRPCMessage) []byte {
	switch message := message.(type) {
	case nil, barrier:
		return nil
	case encodedMessage:
		return message
	}
	data, _ := json.Marshal(message) // error responses and roots/list requests always encode
	return data
}

// writeTo is the only function that writes to out. It returns nil if the client has closed out.
func (o *output) writeTo(out io.Writer) error {
	w := bufio.NewWriter(out) // Flush returns the first write error
	encoder := json.NewEncoder(w)
	for {
		var message mcp.JSONRPCMessage
		select {
		case notification := <-o.notifications:
			_ = encoder.Encode(notification)
		case message = <-o.messages:
		case <-o.stopped:
			return nil
		}
		for range len(o.notifications) {
			_ = encoder.Encode(<-o.notifications)
		}
		if data := encodeMessage(message); data != nil {
			_, _ = w.Write(append(jsonrpc.OmitNullID(data), '\n'))
		}
		if err := w.Flush(); isClosedPipe(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("writing to the client: %w", err)
		}
		if written, ok := message.(barrier); ok {
			close(written)
		}
	}
}
