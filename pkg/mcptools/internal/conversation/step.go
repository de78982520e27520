package conversation

import (
	"fmt"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

// StepPosition locates a step in its sequence.
type StepPosition struct {
	Number  int  `json:"step_number"`
	Total   int  `json:"total_steps"`
	HasNext bool `json:"next_step_required"`
}

// A Step is the caller's own work, which a later turn sends to a model. Its JSON form is a stored format.
type Step struct {
	StepPosition
	Tool         string          `json:"tool"`
	Text         string          `json:"text,omitempty"`
	Findings     string          `json:"findings,omitempty"`
	Hypothesis   string          `json:"hypothesis,omitempty"`
	Confidence   string          `json:"confidence,omitempty"`
	CheckedFiles []string        `json:"checked,omitempty"`
	Context      []string        `json:"context,omitempty"`
	Issues       []string        `json:"issues,omitempty"`
	Inputs       document.Inputs `json:"inputs,omitzero"`
	// UnknownArguments keep the review at the end of the sequence from being clean.
	UnknownArguments []string `json:"unknown_arguments,omitempty"`

	BacktrackFrom int    `json:"backtrack,omitempty"`
	Revises       int    `json:"revises,omitempty"`
	Branch        string `json:"branch,omitempty"`
	BranchFrom    int    `json:"branch_from,omitempty"`
}

// FormatRelation returns, in parentheses, the step that s revises or branches from, if any.
func (s *Step) FormatRelation() string {
	var revises, branchFrom string
	if s.Revises > 0 {
		revises = fmt.Sprintf("revises step %d", s.Revises)
	}
	if s.BranchFrom > 0 {
		branchFrom = fmt.Sprintf("from step %d", s.BranchFrom)
	}
	if text := textfmt.JoinNonEmpty(", ", revises, textfmt.FormatField("branch", s.Branch), branchFrom); text != "" {
		return " (" + text + ")"
	}
	return ""
}

// ListUnsentSteps returns the active steps that no model has received, followed by current if it is not nil.
func (t *Thread) ListUnsentSteps(current *Step) []*Step {
	start := 0
	for i, turn := range t.Turns {
		if turn.HasMessages() {
			start = i + 1
		}
	}
	return replaySteps(t.Turns[start:], current)
}

// ListToolSteps returns the active steps of current's tool, sent or not, followed by current.
func (t *Thread) ListToolSteps(current *Step) []*Step {
	return slices.DeleteFunc(replaySteps(t.Turns, current), func(step *Step) bool { return step.Tool != current.Tool })
}

// MergeStepInputs returns the union of the steps' inputs. An attachment replaces an earlier one of the same name.
func MergeStepInputs(steps []*Step) (merged document.Inputs) {
	for _, step := range steps {
		merged.Attachments = slices.DeleteFunc(merged.Attachments, func(earlier document.Attachment) bool {
			return slices.ContainsFunc(step.Inputs.Attachments, func(later document.Attachment) bool { return later.Name == earlier.Name })
		})
		merged = merged.Concat(step.Inputs)
	}
	merged.Files, merged.Images = lists.Distinct(merged.Files), lists.Distinct(merged.Images)
	return merged
}

// replaySteps returns the steps of turns and then current, without those that a
// later step repeated, backtracked over or restarted.
func replaySteps(turns []Turn, current *Step) []*Step {
	var steps []*Step
	for _, turn := range turns {
		steps = applyStep(steps, turn.State.Step)
	}
	return applyStep(steps, current)
}

func applyStep(steps []*Step, step *Step) []*Step {
	if step == nil {
		return steps
	}
	isRestart := step.Number == 1 && step.Revises == 0 && step.Branch == "" &&
		slices.ContainsFunc(steps, func(earlier *Step) bool { return earlier.Tool == step.Tool && !earlier.HasNext })
	return append(slices.DeleteFunc(steps, func(earlier *Step) bool {
		isBacktracked := step.BacktrackFrom > 0 && earlier.Number >= step.BacktrackFrom
		return earlier.Tool == step.Tool && (isRestart || isBacktracked || step.isRepeatOf(earlier))
	}), step)
}

func (s *Step) isRepeatOf(earlier *Step) bool {
	return earlier.Number == s.Number && earlier.Branch == s.Branch && earlier.Text == s.Text && earlier.Findings == s.Findings && earlier.Inputs.IsEmpty()
}
