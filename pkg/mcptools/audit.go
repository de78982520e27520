package mcptools

import (
	"context"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
)

// Audit has several models review files concurrently, and merges their findings,
// each of which lists its models. Without files it reviews the project, and without
// models it selects two or three. The summary lists any model that failed and any
// file that was omitted. The result is never nil.
func (s *Toolset) Audit(ctx context.Context, files, models []string, onProgress func(string)) *Result {
	auditTool := &tool{name: "audit", logName: "Audit", newHandler: func() handler { return auditHandler{files, models} }}
	return s.newCall(auditTool, nil, nil).runToCompletion(ctx, onProgress)
}

type auditHandler struct{ files, models []string }

func (auditHandler) declareArguments(*call) {}

func (auditHandler) getInvestigation() Investigation {
	return Investigation{Subject: SubjectProject, Review: true}
}

func (h auditHandler) buildRequest(context.Context, *call) (pipeline.Request, error) {
	return pipeline.Request{
		Instructions: prompt.LoadTemplate("audit"), Stateless: true,
		Request:   collect.Request{Policy: h.getInvestigation().getPolicy(), Inputs: document.Inputs{Files: h.files}},
		Selection: dispatch.Selection{Deep: true, Multiple: true, Models: splitModelNames(h.models...)},
		Review:    &review.Options{IsCodeReview: true, ReportSecrets: true, AttributeModels: true},
	}, nil
}

func (h auditHandler) run(ctx context.Context, c *call) (*Result, error) {
	outcome, err := c.runPipeline(ctx, h)
	result := h.getInvestigation().newResult(outcome)
	if err != nil {
		return result, err
	}
	var omitted []string
	if result.Coverage != nil {
		omitted = lists.Map(result.Coverage.Skipped, func(skipped Skipped) string { return skipped.Path + " (" + skipped.Reason + ")" })
	}
	analysis := result.Analysis
	analysis.Summary = textfmt.JoinLines(result.Content, analysis.Summary, textfmt.FormatField("Omitted", omitted...), textfmt.FormatField("Unchecked", analysis.Raw))
	return result, nil
}
