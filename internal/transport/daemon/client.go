package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"uuid"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// A Client sends requests to a daemon sequentially. It is not safe for concurrent use.
type Client struct{ conn *websocket.Conn }

// Dial connects to the daemon at a ws:// URL, and performs the hello handshake.
func Dial(ctx context.Context, url, token string) (*Client, error) {
	conn, _, err := websocket.Dial(ctx, url, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the daemon at %s: %w; start it with 'serve --ws'", url, err)
	}
	conn.SetReadLimit(64 << 20)
	var response statusFrame
	if err = wsjson.Write(ctx, conn, request{Op: "hello", Token: token}); err == nil {
		err = wsjson.Read(ctx, conn, &response)
	}
	if err == nil && !response.OK {
		err = fmt.Errorf("the daemon at %s rejected the hello frame with %q: check EXAI_WS_TOKEN", url, response.Error)
	}
	if err != nil {
		_ = conn.CloseNow()
		return nil, err
	}
	return &Client{conn}, nil
}

// Close closes the connection.
func (c *Client) Close() error { return c.conn.Close(websocket.StatusNormalClosure, "") }

// List returns the daemon's tools.
func (c *Client) List(ctx context.Context) ([]Tool, error) {
	response, err := c.roundTrip(ctx, request{Op: "list_tools"}, nil)
	return response.Tools, err
}

// Call returns the text of a tool's result, or a [*CallError] if the daemon
// returns none. If progress is not nil, it is called with each progress note.
func (c *Client) Call(ctx context.Context, name string, arguments json.RawMessage, progress func(note string)) (string, error) {
	id := fmt.Appendf(nil, "%q", uuid.New().String())
	response, err := c.roundTrip(ctx, request{Op: "call_tool", RequestID: id, Name: name, Arguments: arguments}, progress)
	var text string
	for _, output := range response.Outputs {
		text += output.Text
	}
	return text, err
}

func (c *Client) roundTrip(ctx context.Context, r request, progress func(string)) (responseFrame, error) {
	for err := wsjson.Write(ctx, c.conn, r); ; {
		var response responseFrame
		if err == nil {
			err = wsjson.Read(ctx, c.conn, &response)
		}
		switch {
		case err != nil:
			return responseFrame{}, fmt.Errorf("the connection to the daemon failed: %w", err)
		case response.Error != nil:
			return responseFrame{}, response.Error
		case response.Op == "error":
			return responseFrame{}, fmt.Errorf("the daemon rejected %s: %q", r.Op, response.Message)
		case response.Op == r.Op+"_res":
			return response, nil
		case response.Note != "" && progress != nil:
			progress(response.Note)
		}
	}
}
