package mcptools

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
)

const (
	maxListedThreads = 10
	maxRecentErrors  = 3
)

func newVersionTool() *tool {
	return &tool{
		name: "version", logName: "VersionTool", isInstant: true, description: "Show the version, providers and parsers.",
		newHandler: func() handler { return handlerFunc(showVersion) },
	}
}

func showVersion(_ context.Context, c *call) (*Result, error) {
	config, platform := &c.toolset.config, runtime.GOOS+"/"+runtime.GOARCH
	return &Result{
		Status: statusSuccess, extraMetadata: jsonobject.Encode(map[string]string{"server_version": config.host.Version, "platform": platform}),
		Content: textfmt.JoinNonEmpty("\n- ",
			"EX MCP Server "+config.host.Version,
			fmt.Sprintf("Built with %s for %s", runtime.Version(), platform),
			textfmt.FormatField("Providers", strings.Join(config.host.Providers, ", ")),
			textfmt.FormatField("Default model", config.defaults.Model),
			textfmt.FormatField("Parsers", strings.Join(c.toolset.Parsers(), ", "), "other languages are traced approximately, by name"),
		),
	}, nil
}

func newStatusTool() *tool {
	return &tool{
		name: "status", logName: "StatusTool", isInstant: true, description: "Show readiness, recent errors, and recent threads to continue.",
		newHandler: func() handler { return new(statusHandler) },
	}
}

type statusHandler struct{ probe bool }

func (h *statusHandler) declareArguments(c *call) {
	c.arguments.Add("probe", &h.probe, args.Bool(), "Make one minimal model call").ListWithDescription()
	// The result always includes what these would add.
	c.arguments.Ignore("doctor", "include_tools", "tail_lines")
}

func (h *statusHandler) buildRequest(_ context.Context, c *call) (pipeline.Request, error) {
	if !h.probe {
		return pipeline.Request{}, pipeline.ErrNoSingleModel
	}
	return newPlainRequest(c, "Reply with the word OK."), nil
}

func (h *statusHandler) run(ctx context.Context, c *call) (*Result, error) {
	toolset := c.toolset
	inventory := toolset.fetchModelInventory(ctx)
	fields := struct {
		Providers []string         `json:"providers_configured"`
		Models    []string         `json:"models_available,omitempty"`
		Tools     []string         `json:"tools_loaded"`
		Errors    []string         `json:"last_errors,omitempty"`
		NextSteps []string         `json:"next_steps,omitempty"`
		Threads   []thread.Summary `json:"threads,omitempty"`
	}{Providers: append([]string{}, inventory.providers...), Tools: listToolNames(toolset.tools), NextSteps: inventory.errorMessages}
	modelCount := 0
	for _, name := range inventory.providers {
		modelCount += len(inventory.modelsByProvider[name])
		for _, model := range lists.Take(inventory.modelsByProvider[name], maxListedModels) {
			fields.Models = append(fields.Models, model.ID)
		}
	}
	if toolset.config.access.Local { // on a network server, these would belong to other users
		var err error
		fields.Errors = toolset.recentErrors.list()
		if fields.Threads, err = toolset.config.store.List(ctx, maxListedThreads); err != nil {
			fields.NextSteps = append(fields.NextSteps, c.recorder.DescribeError(err))
		}
	}
	content := fmt.Sprintf("%s, %s, %s.",
		textfmt.FormatCount(len(inventory.providers), "provider"), textfmt.FormatCount(modelCount, "model"), textfmt.FormatCount(len(toolset.tools), "tool"))
	if h.probe {
		content += " " + h.runProbe(ctx, c)
	}
	result := &Result{Status: statusSuccess, Content: textfmt.JoinLines(append([]string{content}, fields.NextSteps...)...)}
	return result.addFields(fields), nil
}

func (h *statusHandler) runProbe(ctx context.Context, c *call) string {
	ctx, cancel := context.WithTimeout(ctx, c.toolset.config.limits.Wait)
	defer cancel()
	outcome, err := c.runPipeline(ctx, h)
	if err != nil {
		return "The probe failed: " + c.recorder.DescribeError(err)
	}
	return "The probe was answered by " + outcome.Response.Model.ID + "."
}

// recentErrors keeps the last few error messages, for the status tool.
type recentErrors struct {
	mu       sync.Mutex
	messages []string
}

func (e *recentErrors) add(message string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.messages = append(e.messages[max(len(e.messages)-maxRecentErrors+1, 0):], textfmt.Truncate(message, 300))
}

func (e *recentErrors) list() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.messages)
}
