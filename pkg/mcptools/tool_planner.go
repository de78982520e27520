package mcptools

import (
	"context"
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/jsonobject"
)

func newPlannerTool() *tool {
	return &tool{
		name: "planner", logName: "PlannerTool",
		description: "Record a plan, at once or step by step with revisions and branches, in a thread that other tools can read. Calls no model.",
		newHandler:  func() handler { return new(plannerHandler) },
	}
}

type plannerHandler struct {
	step                                 conversation.Step
	prompt, continuationID               string
	isRevision, isBranch, needsMoreSteps bool
}

func (h *plannerHandler) declareArguments(c *call) {
	c.arguments.Add("prompt", &h.prompt, args.Text(), "A complete plan, instead of steps").ListWithDescription()
	for _, param := range declareStepPosition(c, &h.step) {
		param.List()
	}
	declareContinuationID(c, &h.continuationID).List()
	c.arguments.Add("revises_step_number", &h.step.Revises, args.Int(1, maxSteps), "The step that this one replaces").List()
	c.arguments.Add("branch_from_step", &h.step.BranchFrom, args.Int(1, maxSteps), "The step at which a new branch starts").List()
	c.arguments.Add("branch_id", &h.step.Branch, args.Text(), "The name of the branch that this step belongs to").List()
	c.arguments.Add("is_step_revision", &h.isRevision, args.Bool(), "Requires revises_step_number")
	c.arguments.Add("is_branch_point", &h.isBranch, args.Bool(), "Requires branch_from_step and branch_id")
	c.arguments.Add("more_steps_needed", &h.needsMoreSteps, args.Bool(), "Extends the plan beyond total_steps")
	declareStepFindings(c, &h.step)
}

func (h *plannerHandler) run(ctx context.Context, c *call) (*Result, error) {
	thread, err := c.loadThread(ctx, h.continuationID)
	if err != nil {
		return nil, err
	}
	h.step.Text = textfmt.JoinParagraphs(h.step.Text, h.prompt)
	c.beginStep(ctx, thread, &h.step)
	step := c.pipeline.RedactStep(&h.step)
	if h.needsMoreSteps {
		step.Total, step.HasNext = max(step.Total, step.Number+1), true
		c.step = step.StepPosition
	}
	steps := thread.ListToolSteps(step)
	if err := h.validateStep(steps[:len(steps)-1]); err != nil {
		return nil, err
	}
	if step.HasNext {
		status, guidance := "pause_for_planning", "Recorded. "
		if step.Total >= 5 && step.Number <= 3 {
			status = "pause_for_deep_thinking"
			guidance = "Recorded. This plan is long: consider other approaches, dependencies and risks before you continue. "
		}
		return c.saveStep(ctx, thread, step, status, guidance+c.describeNextStep(step))
	}

	status := statusSuccess
	if c.isStepped() {
		status = "planning_complete"
	}
	result, err := c.saveStep(ctx, thread, step, status, "To have a model challenge the plan, call thinkdeep or consensus with this continuation_id.")
	if err != nil {
		return nil, err
	}
	var branches []string
	if result.Content, branches = formatPlan(steps); len(branches) > 0 {
		result.extraMetadata = jsonobject.Encode(map[string][]string{"branches": branches})
	}
	return result, nil
}

// formatPlan lists the steps that no later step on the same branch revises.
func formatPlan(steps []*conversation.Step) (plan string, branches []string) {
	var lines []string
	for i, step := range steps {
		if slices.ContainsFunc(steps[i+1:], func(later *conversation.Step) bool {
			return later.Revises == step.Number && later.Branch == step.Branch
		}) {
			continue
		}
		lines = append(lines, fmt.Sprintf("%d%s. %s", step.Number, step.FormatRelation(), step.Text))
		if step.Branch != "" {
			branches = lists.AppendUnique(branches, step.Branch)
		}
	}
	return textfmt.JoinLines(lines...), branches
}

func (h *plannerHandler) validateStep(earlierSteps []*conversation.Step) error {
	step := &h.step
	switch {
	case step.Text == "":
		return callerror.Invalidf("planner needs a step, or a complete plan in prompt")
	case h.isRevision && step.Revises == 0:
		return callerror.Invalidf("is_step_revision needs revises_step_number")
	case (h.isBranch || step.BranchFrom > 0) && (step.Branch == "" || step.BranchFrom == 0):
		return callerror.Invalidf("a branch point needs both branch_from_step and branch_id")
	}
	for _, number := range []int{step.Revises, step.BranchFrom} {
		if number > 0 && !slices.ContainsFunc(earlierSteps, func(earlier *conversation.Step) bool { return earlier.Number == number }) {
			return callerror.Invalidf("this plan has no step %d; check the number, and send the plan's continuation_id", number)
		}
	}
	return nil
}
