package mcptools

import (
	"context"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// reviewArguments are the arguments of an [Investigation] whose Review field is true.
type reviewArguments struct {
	severityFilter                   string
	models                           []string
	sampleCount                      int
	crossCheck, noCache, trustChange bool
}

func (h *investigationHandler) declareReview(c *call) {
	c.arguments.Add("severity_filter", &h.severityFilter, args.OneOf(append(report.SeverityNames(), "all")...), "The lowest severity to report").Inherit().List()
	c.arguments.Add("cross_check", &h.crossCheck, args.Bool(), "Has a second model try to refute each finding").Inherit().List()
	h.selectSet(c, "models").Add("models", &h.models, args.List(c.redactKeys(args.Name())), "Models that each review the code; their findings are merged").Inherit().List()
	sampleKind := args.Int(1, dispatch.MaxSamples)
	sampleKind.Schema = `"type":"integer"` // tools/list has a size limit
	h.selectSet(c, "samples").Add("samples", &h.sampleCount, sampleKind, "Reviews by each model, with the files in different orders").Inherit().List()
	h.selectSet(c, "no_cache").Add("no_cache", &h.noCache, args.Bool(), "Calls the model even if an identical review is stored").List()
	h.selectSet(c, "trust_change").Add("trust_change", &h.trustChange, args.Bool(),
		"Reads project rules and .ex-review.json from the reviewed version instead of the base revision").Inherit()
}

// applyReviewArguments sets the fields of request that only a review has.
func (h *investigationHandler) applyReviewArguments(c *call, request *pipeline.Request) {
	request.Review.IsCodeReview, request.Review.NoCache, request.Review.TrustChange = true, h.noCache, h.trustChange
	request.Selection.SampleCount = h.sampleCount
	// Inherited models must not receive a turn that another tool has since sent to a model, which may be local.
	lastExchange := h.thread.FindLast(conversation.Turn.HasMessages)
	isSuperseded := !c.toolset.pipelineConfig.Dispatch.IsAuto(c.model) || !h.isInLastTurn("models") || lastExchange.HasMessages() && lastExchange.Tool != h.Name
	models := splitModelNames(h.models...)
	switch {
	case len(models) == 0:
	case !c.arguments.IsGiven("models") && isSuperseded:
		delete(request.Arguments, "models")
	default:
		if !c.toolset.pipelineConfig.Dispatch.IsAuto(c.model) {
			c.recorder.AddNote(report.NoteUnusedArgument, "model had no effect, because models is set")
		}
		request.Selection.Model = models[0]
		if len(models) > 1 {
			request.Selection.Multiple, request.Selection.Models = true, models
		}
	}
}

// isInLastTurn reports whether the tool's last turn stored the argument name. An argument
// that a later turn replaced is still inherited from the turns before it.
func (h *investigationHandler) isInLastTurn(name string) bool {
	return h.thread.FindLast(func(turn conversation.Turn) bool { return turn.Tool == h.Name }).State.Arguments[name] != nil
}

// selectSet returns the set in which to declare the argument name. An [Argument] with that
// name takes precedence, in which case the declaration is discarded.
func (h *investigationHandler) selectSet(c *call, name string) *args.Set {
	if slices.ContainsFunc(h.Arguments, func(argument Argument) bool { return argument.Name == name }) {
		return new(args.Set)
	}
	return &c.arguments
}

// FindFinding returns the latest version of the finding that has id, from the most recently
// updated threads. If none contains it, the error wraps [thread.ErrNotFound].
func (s *Toolset) FindFinding(ctx context.Context, id string) (Finding, error) {
	id, err := reviewconfig.ParseID(id)
	if err != nil {
		return Finding{}, err
	}
	return s.pipelineConfig.Threads.FindFinding(ctx, id)
}
