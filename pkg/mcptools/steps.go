package mcptools

import (
	"context"
	"fmt"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const maxSteps = 100_000

// declareStepPosition declares the four basic arguments of a step, and returns them for listing.
func declareStepPosition(c *call, step *conversation.Step) []*args.Param {
	return []*args.Param{
		c.arguments.Add("step", &step.Text, args.Text(), "The text of this step"),
		c.arguments.Add("step_number", &step.Number, args.Int(1, maxSteps), "The number of this step, from 1"),
		c.arguments.Add("total_steps", &step.Total, args.Int(1, maxSteps), "The expected number of steps"),
		c.arguments.Add("next_step_required", &step.HasNext, args.Bool(), "False on the last step"),
	}
}

func declareStepFindings(c *call, step *conversation.Step) {
	c.arguments.Add("findings", &step.Findings, args.Text(), "What the caller has found so far")
	c.arguments.Add("hypothesis", &step.Hypothesis, args.Text(), "The caller's current hypothesis")
	c.arguments.Add("confidence", &step.Confidence, args.OneOf("exploring", "low", "medium", "high", "very_high",
		"almost_certain", "certain", "incomplete", "partial", "complete"), "The caller's confidence in its findings")
	c.arguments.Add("files_checked", &step.CheckedFiles, args.List(args.Text()), "Files that the caller has examined; they are not read")
	c.arguments.Add("relevant_context", &step.Context, args.List(args.Text()), "The functions and types that are involved")
	c.arguments.Add("issues_found", &step.Issues, args.List(args.Text()), "Defects that the caller has noted")
	c.arguments.Add("backtrack_from_step", &step.BacktrackFrom, args.Int(1, maxSteps), "Discards this step and all later ones")
}

func (c *call) isStepped() bool {
	return c.arguments.IsGiven("step_number", "total_steps", "next_step_required")
}

// beginStep fills in the position of step from thread.
func (c *call) beginStep(ctx context.Context, thread *conversation.Thread, step *conversation.Step) {
	step.Tool, step.UnknownArguments = c.tool.name, c.unknownArguments
	if step.Number == 0 {
		step.Number = 1
		isOwnStep := func(turn conversation.Turn) bool { return turn.State.Step != nil && turn.Tool == step.Tool }
		if previous := thread.FindLast(isOwnStep).State.Step; previous != nil {
			step.Number = previous.Number + 1
		}
	}
	step.Total = max(step.Total, step.Number)
	if !c.arguments.IsGiven("next_step_required") {
		step.HasNext = step.Number < step.Total
	}
	if step.Number > 1 && !thread.IsStored {
		c.recorder.AddNote(report.NoteNewThread, "step %d has no continuation_id, so it starts a new thread without the earlier steps", step.Number)
	}
	c.step = step.StepPosition
	c.recorder.ReportMilestone(ctx, "Starting step %d/%d", step.Number, step.Total)
}

// saveStep stores a redacted step that calls no model, and returns its result.
func (c *call) saveStep(ctx context.Context, thread *conversation.Thread, step *conversation.Step, status, guidance string) (*Result, error) {
	if err := c.pipeline.AppendStep(ctx, step, c.model, c.arguments.InheritedValues()); err != nil {
		return nil, err
	}
	return c.endStep(ctx, &Result{Status: status, ContinuationID: thread.StoredID()}, guidance), nil
}

// endStep adds the position of the step, and guidance for the next one, to result.
func (c *call) endStep(ctx context.Context, result *Result, guidance string) *Result {
	c.recorder.ReportMilestone(ctx, "Step %d/%d complete", c.step.Number, c.step.Total)
	return result.addFields(struct {
		conversation.StepPosition
		NextSteps string `json:"next_steps,omitempty"`
	}{c.step, guidance})
}

func (c *call) describeNextStep(step *conversation.Step) string {
	return fmt.Sprintf("Call %s again with step_number %d and this continuation_id; on the last step set next_step_required to false.",
		c.toolset.config.toolPrefix+step.Tool, step.Number+1)
}
