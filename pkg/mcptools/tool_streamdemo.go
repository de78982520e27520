package mcptools

import (
	"cmp"
	"context"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func newStreamDemoTool() *tool {
	return &tool{
		name: "stream_demo", logName: "StreamDemoTool",
		description: "Check that a provider streams, and time its first chunk.",
		newHandler:  func() handler { return &streamDemoHandler{stream: true} },
	}
}

type streamDemoHandler struct {
	prompt, provider string
	stream           bool
	timing           streamTiming
}

type streamTiming struct {
	FirstChunk   string  `json:"first_chunk"`
	FirstChunkMS float64 `json:"first_chunk_ms"`
	ChunkCount   int     `json:"chunks"`
	TotalMS      float64 `json:"total_ms"`
}

func (h *streamDemoHandler) declareArguments(c *call) {
	c.arguments.Add("prompt", &h.prompt, args.Text(), "A short question").ListWithDescription().Require()
	c.arguments.Add("provider", &h.provider, c.redactKeys(args.Identifier()), "A provider name, such as glm").ListWithDescription()
	c.arguments.Add("stream", &h.stream, args.Bool(), "False requests the response in one piece").List()
	declareModel(c)
}

func (h *streamDemoHandler) buildRequest(_ context.Context, c *call) (pipeline.Request, error) {
	request := newPlainRequest(c, h.prompt)
	request.Settings.NoStream = !h.stream
	if h.provider != "" {
		request.Selection.Provider = cmp.Or(map[string]string{"moonshot": "kimi", "zai": "glm"}[h.provider], h.provider)
		request.Selection.Model = cmp.Or(c.model, dispatch.Auto) // the default model may belong to another provider
	}
	request.OnEvent = func(event provider.Event) {
		if event.Kind != provider.EventText || event.Text == "" {
			return
		}
		if h.timing.ChunkCount++; h.timing.ChunkCount == 1 {
			h.timing.FirstChunk, h.timing.FirstChunkMS = c.recorder.Redactor.RedactKeys(event.Text), getElapsedMS(c)
		}
	}
	return request, nil
}

func (h *streamDemoHandler) run(ctx context.Context, c *call) (*Result, error) {
	outcome, err := c.runPipeline(ctx, h)
	if err != nil {
		return nil, err
	}
	response, timing := outcome.Response, h.timing
	if timing.TotalMS = getElapsedMS(c); timing.ChunkCount == 0 {
		timing.FirstChunk, timing.FirstChunkMS, timing.ChunkCount = response.Text, timing.TotalMS, 1
	}
	result := &Result{Status: statusSuccess, Content: response.Text, extraMetadata: jsonobject.Encode(struct {
		Provider string `json:"provider"`
		Stream   bool   `json:"stream"`
	}{cmp.Or(h.provider, response.Model.Provider), h.stream})}
	return result.addFields(timing), nil
}

func getElapsedMS(c *call) float64 {
	return float64(time.Since(c.recorder.StartTime).Microseconds()) / 1000
}
