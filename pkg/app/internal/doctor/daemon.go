package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/transport/access"
	"github.com/ex-mcp/ex-mcp-server/internal/transport/daemon"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// CheckDaemon sends a streaming call, a search prompt and a long input through a running daemon.
func (r *Report) CheckDaemon(ctx context.Context, app *assemble.App) {
	r.startSection("Daemon")
	host, port, _ := net.SplitHostPort(app.Settings.Server.DaemonAddress())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	url := "ws://" + net.JoinHostPort(host, port)
	token, _, err := access.Token(app.Settings.Server.Daemon.Token, app.Settings.Storage.StateDirectory)
	if err != nil {
		r.addFailure("%v", err)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 3*probeTimeout)
	defer cancel()
	client, err := daemon.Dial(ctx, url, token)
	if err != nil {
		r.addFailure("%s: %v; start ex-mcp-server serve --ws with the same EXAI_WS_HOST, EXAI_WS_PORT and EXAI_WS_TOKEN", url, err)
		return
	}
	defer client.Close()
	tools, err := client.List(ctx)
	if err != nil {
		r.addFailure("%s: %v", url, err)
		return
	}
	r.addSuccess("%s lists %d tools", url, len(tools))

	for _, check := range []struct{ name, tool, prompt string }{
		{"streaming", "stream_demo", "Count from one to five."},
		{"search keyword", "chat", searchPrompt},
		{"long context", "chat", strings.Repeat("This line only makes the input long.\n", 5700) + "Reply with the word: ok"},
	} {
		if !slices.ContainsFunc(tools, func(tool daemon.Tool) bool { return tool.Name == check.tool }) {
			r.addWarning("%s: not checked, because the daemon does not list %s", check.name, check.tool)
		} else if metadata, err := callDaemon(ctx, client, check.tool, check.prompt); err != nil {
			r.addFailure("%s: %v", check.name, err)
		} else {
			r.addSuccess("%s: %s responded, with route %s", check.name, metadata.ModelUsed, metadata.Route)
			for _, note := range metadata.Notes {
				r.addWarning("%s: %s", check.name, note)
			}
		}
	}
}

func callDaemon(ctx context.Context, client *daemon.Client, tool, prompt string) (mcptools.Metadata, error) {
	var result struct {
		Status, Content string
		Metadata        mcptools.Metadata
	}
	arguments, _ := json.Marshal(map[string]string{"prompt": prompt}) // strings always encode
	text, err := client.Call(ctx, tool, arguments, nil)
	if err == nil {
		err = json.Unmarshal([]byte(text), &result)
	}
	if err == nil && result.Status == "error" {
		err = errors.New(result.Content)
	}
	return result.Metadata, err
}
