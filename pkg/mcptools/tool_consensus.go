package mcptools

import (
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/consensus"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/dispatch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const statusConsensusComplete = "consensus_workflow_complete"

func newConsensusTool() *tool {
	return &tool{
		name: "consensus", logName: "ConsensusTool",
		description: "Send one proposal to several models independently, and tally their positions.",
		newHandler:  func() handler { return new(consensusHandler) },
	}
}

type consensusHandler struct {
	sharedArguments
	step       conversation.Step
	models     []consensusModel
	roundCount int
}

type consensusModel struct {
	name   string
	stance consensus.Stance
}

func listStances() []string { return []string{"for", "against", consensus.Neutral} }

func (h *consensusHandler) declareArguments(c *call) {
	h.declareShared(c, "The proposal or question")
	modelKind := args.Object("model", c.addUnknownArguments, func(fields *args.Set, model *consensusModel) {
		model.stance.Name = consensus.Neutral
		fields.Add("model", &model.name, c.redactKeys(args.Name()), "").Require()
		fields.Add("stance", &model.stance.Name, args.OneOf(listStances()...), "")
		fields.Add("stance_prompt", &model.stance.Prompt, args.Text(), "")
	})
	c.arguments.Add("models", &h.models, args.List(modelKind),
		"Model names, each optionally ending in :for or :against; default: 2 or 3 vendors' models").ListWithDescription()
	c.arguments.Add("rounds", &h.roundCount, args.Int(1, 2), "With 2, each model responds again after reading the others' arguments").List()
	declareStepPosition(c, &h.step)
	// The caller's own findings are accepted but not sent, so that they bias no model.
	declareStepFindings(c, &h.step)
	declareModel(c)
	c.arguments.Ignore("current_model_index", "model_responses", "use_assistant_model")
}

func (h *consensusHandler) buildRequest(ctx context.Context, c *call) (pipeline.Request, error) {
	if _, err := c.loadThread(ctx, h.continuationID); err != nil {
		return pipeline.Request{}, err
	}
	request := h.newRequest(c)
	request.Prompt, request.Instructions = textfmt.JoinParagraphs(h.step.Text, h.prompt), prompt.LoadTemplate("consensus")
	request.Selection.Deep, request.Selection.Multiple, request.Consensus = true, true, &consensus.Options{HasSecondRound: h.roundCount == 2}
	models := expandModels(h.models)
	for i, model := range models {
		if i < dispatch.MaxParticipants && slices.Contains(models[:i], model) {
			return request, callerror.Invalidf("%s is listed twice with the stance %s; give it another stance, or list it once", model.name, model.stance.Name)
		}
		request.Selection.Models = append(request.Selection.Models, model.name)
		request.Consensus.Stances = append(request.Consensus.Stances, model.stance)
	}
	return request, nil
}

// expandModels splits comma-separated names, and reads the stance from a suffix such as ":for".
func expandModels(entries []consensusModel) (models []consensusModel) {
	for _, entry := range entries {
		for _, name := range splitModelNames(entry.name) {
			model := consensusModel{name, entry.stance}
			if prefix, suffix, found := strings.CutLast(name, ":"); found && lists.ContainsFold(listStances(), suffix) {
				model.name, model.stance.Name = prefix, strings.ToLower(suffix)
			}
			models = append(models, model)
		}
	}
	return models
}

func (h *consensusHandler) run(ctx context.Context, c *call) (*Result, error) {
	if h.step.Number > 1 {
		return h.runLaterStep(ctx, c)
	}
	outcome, err := c.runPipeline(ctx, h)
	if err != nil {
		return nil, err
	}
	result := h.newResult(ctx, c, outcome.ThreadID, outcome.Opinions)
	result.Coverage, result.Sources = outcome.Coverage, outcome.Sources
	return result, nil
}

// runLaterStep serves a caller of the stepped form that expects one model for each step.
func (h *consensusHandler) runLaterStep(ctx context.Context, c *call) (*Result, error) {
	thread, err := c.loadThread(ctx, h.continuationID)
	if err != nil {
		return nil, err
	}
	if opinions := thread.FindLast(func(turn conversation.Turn) bool { return len(turn.State.Opinions) > 0 }).State.Opinions; opinions != nil {
		c.recorder.AddNote(report.NoteStoredResult, "this is the stored result of step 1; no model was called again")
		return h.newResult(ctx, c, thread.StoredID(), opinions), nil
	}
	c.step = conversation.StepPosition{Number: h.step.Number, Total: h.step.Number}
	return c.endStep(ctx, &Result{
		Status: statusConsensusComplete, ContinuationID: thread.StoredID(),
		Content: "No model was called: step 1 calls all models concurrently, and its result contains every response. To see it again, send its continuation_id.",
	}, ""), nil
}

func (h *consensusHandler) newResult(ctx context.Context, c *call, threadID string, opinions []Opinion) *Result {
	tally := consensus.ComputeTally(opinions)
	result := &Result{Status: statusSuccess, ContinuationID: threadID, Content: tally.String(), Responses: opinions}
	result.addFields(map[string]consensus.Tally{"tally": tally})
	if !c.isStepped() {
		return result
	}
	c.step = conversation.StepPosition{Number: max(h.step.Number, 1), Total: max(h.step.Number, 1)}
	result.Status = statusConsensusComplete
	return c.endStep(ctx, result, "")
}
