package mcptools

import (
	"cmp"
	"context"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/args"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/pipeline"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// investigationHandler handles one call of an [Investigation].
type investigationHandler struct {
	*Investigation
	sharedArguments
	values [][]string // of Investigation.Arguments, by index
	change gitdiff.Options
	reviewArguments

	step           conversation.Step
	useExpert      *bool
	validationType string // "internal" ends the stepped form without a model

	thread *conversation.Thread
}

func (h *investigationHandler) declareArguments(c *call) {
	h.declareShared(c, cmp.Or(h.promptDescription, "What to look for"))
	declareModel(c).List()
	h.values = make([][]string, len(h.Arguments))
	for i, argument := range h.Arguments {
		switch param := argument.declareOn(c, &h.values[i]).Inherit(); {
		case !h.isBuiltin:
			param.ListWithDescription()
		case !argument.isUnlisted:
			param.List()
		}
	}
	if h.acceptsCommit() {
		h.declareChange(c)
	}
	if h.Review {
		h.declareReview(c)
		for _, name := range []string{"review_validation_type", "precommit_type"} {
			c.arguments.Add(name, &h.validationType, args.OneOf("external", "internal"), "In the stepped form, internal ends without calling a model").Inherit()
		}
	}
	declareStepPosition(c, &h.step)
	declareStepFindings(c, &h.step)
	c.arguments.Add("use_assistant_model", &h.useExpert, args.Optional(args.Bool()), "In the stepped form, false ends without calling a model").Inherit()
	if h.listedArguments != nil {
		c.restrictListedArguments(h.listedArguments...)
	}
}

func (h *investigationHandler) declareChange(c *call) {
	h.change = collect.NewDefaultChange()
	commit := h.selectSet(c, "commit").Add("commit", &h.change.Commit, c.redactKeys(args.Name()), "Revision, or A..B").Inherit()
	if commit.List(); !h.Subject.acceptsChanges() {
		return
	}
	commit.ListWithDescription()
	c.arguments.Add("compare_to", &h.change.CompareTo, c.redactKeys(args.Name()), "Git ref: review what changed since").Inherit().ListWithDescription()
	path := c.arguments.Add("path", &h.change.Path, c.redactKeys(args.Name()), "Limits the change to this path").Inherit()
	staged := c.arguments.Add("include_staged", &h.change.Staged, args.Bool(), "Includes staged changes; true by default").Inherit()
	unstaged := c.arguments.Add("include_unstaged", &h.change.Unstaged, args.Bool(), "Includes unstaged changes and untracked files; true by default").Inherit()
	if h.Subject == SubjectChanges {
		path.ListWithDescription()
		staged.List()
		unstaged.List()
	}
}

func (h *investigationHandler) run(ctx context.Context, c *call) (*Result, error) {
	if err := h.prepareCall(ctx, c); err != nil {
		return nil, err
	}
	if c.isStepped() {
		return h.runStep(ctx, c)
	}
	if c.arguments.IsGiven("use_assistant_model") && !*h.useExpert {
		c.recorder.AddNote(report.NoteUnusedArgument, "use_assistant_model applies to the stepped form; a single call always calls the model")
	}
	outcome, err := c.runPipeline(ctx, h)
	return h.newResult(outcome), err
}

// prepareCall loads the thread, and moves the prompt and the inputs into the step or out of it.
func (h *investigationHandler) prepareCall(ctx context.Context, c *call) (err error) {
	if h.thread != nil {
		return nil
	}
	if h.thread, err = c.loadThread(ctx, h.continuationID); err != nil {
		return err
	}
	text := textfmt.JoinParagraphs(h.step.Text, h.prompt)
	if c.isStepped() {
		c.beginStep(ctx, h.thread, &h.step)
		h.step.Text, h.step.Inputs, h.prompt, h.inputs = text, h.inputs, "", document.Inputs{}
	} else {
		h.step.Text, h.prompt = "", text
	}
	return nil
}

func (h *investigationHandler) buildRequest(ctx context.Context, c *call) (pipeline.Request, error) {
	if err := h.prepareCall(ctx, c); err != nil {
		return pipeline.Request{}, err
	}
	if _, skipped := h.getFinalStatus(c); c.isStepped() && (h.step.HasNext || skipped != nil) {
		return pipeline.Request{}, pipeline.ErrNoSingleModel
	}
	request := h.newRequest(c)
	request.Policy, request.Step, request.Selection.Deep = h.getPolicy(), &h.step, true
	request.Review = &review.Options{Format: h.format, CrossCheck: h.crossCheck, ReportSecrets: h.ReportSecrets, Gaps: h.listArgumentGaps(c)}
	request.IsNewSubject = c.isStepped()
	if h.Review {
		h.applyReviewArguments(c, &request)
	}
	if h.acceptsCommit() {
		h.selectChange(c, &request)
	}
	instructions := []string{h.Prompt}
	for i, argument := range h.Arguments {
		if argument.Name == standardsArgument && h.isBuiltin {
			request.Review.Standards = cmp.Or(h.values[i]...)
		}
		if argument.Type == TypeFiles {
			request.References = append(request.References, collect.Reference{Label: argument.Label, Paths: h.values[i]})
		} else {
			instructions = append(instructions, argument.formatInstruction(h.values[i]))
		}
	}
	if severity, err := ParseSeverity(h.severityFilter); err == nil { // it fails for "" and "all"
		request.Review.SeverityFilter = severity
		instructions = append(instructions, "Report only findings of severity "+h.severityFilter+" or above.")
	}
	request.Instructions = textfmt.JoinLines(instructions...)
	return request, nil
}

// selectChange sets the change of request. An argument of this call replaces a conflicting inherited one.
func (h *investigationHandler) selectChange(c *call, request *pipeline.Request) {
	var changeArguments []string
	if request.AcceptsPatch = h.Subject.acceptsChanges(); request.AcceptsPatch {
		changeArguments = []string{"path", "compare_to", "include_staged", "include_unstaged"}
	}
	if !c.arguments.IsGiven("commit") && (c.arguments.IsGiven("compare_to", "include_staged", "include_unstaged") || !h.isInLastTurn("commit")) && h.change.Commit != "" {
		h.change.Commit = ""
		delete(request.Arguments, "commit")
	}
	if !c.arguments.IsGiven("compare_to") && h.change.Commit != "" {
		h.change.CompareTo = ""
		delete(request.Arguments, "compare_to")
	}
	if h.change.Commit != "" {
		changeArguments = append(changeArguments, "commit")
	}
	request.Change, request.HasChangeOptions = h.change, c.arguments.Has(changeArguments...)
	request.IsNewSubject = request.IsNewSubject || c.arguments.IsGiven(changeArguments...)
}

// listArgumentGaps returns a gap if this call or an unsent step had an unknown argument,
// because that argument may have been meant to select other code.
func (h *investigationHandler) listArgumentGaps(c *call) []string {
	names := slices.Clone(c.unknownArguments)
	for _, step := range h.thread.ListUnsentSteps(nil) {
		if step.Tool == h.Name {
			names = lists.AppendUnique(names, step.UnknownArguments...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{c.recorder.Redact(describeUnknownArguments(names))}
}

func (inv Investigation) newResult(outcome pipeline.Outcome) *Result {
	analysis := outcome.Analysis
	if analysis == nil {
		return nil
	}
	result := &Result{
		Status: statusSuccess, ContinuationID: outcome.ThreadID, Content: cmp.Or(analysis.Answer, analysis.DescribeVerdict()),
		Coverage: outcome.Coverage, Analysis: &analysis.Analysis, Sources: outcome.Sources,
	}
	if analysis.Answer == "" && !inv.Review && outcome.Response != nil {
		result.Content = cmp.Or(analysis.Summary, result.Content)
	}
	return result
}

// stepStatuses are the status values of a tool's stepped form.
type stepStatuses struct {
	paused string
	// The confidence finalConfidence ends the sequence without a model, with the status
	// skipped and the analysis status skipReason.
	finalConfidence, skipped, skipReason string
	// getFinal, if set, replaces the usual status of the last step.
	getFinal func(values map[string][]string) string
}

func (h *investigationHandler) runStep(ctx context.Context, c *call) (*Result, error) {
	if h.step.HasNext {
		c.expertStatus = "Pending"
		return c.saveStep(ctx, h.thread, c.pipeline.RedactStep(&h.step), h.statuses.paused, "Recorded. "+c.describeNextStep(&h.step))
	}
	status, skipped := h.getFinalStatus(c)
	if h.statuses.getFinal != nil {
		values := map[string][]string{}
		for i, argument := range h.Arguments {
			values[argument.Name] = h.values[i]
		}
		status = h.statuses.getFinal(values)
	}
	if skipped != nil {
		result, err := c.saveStep(ctx, h.thread, c.pipeline.RedactStep(&h.step), status, "")
		if err != nil {
			return nil, err
		}
		result.Content, result.Analysis = "No model was called: "+skipped.Reason+".", skipped
		return result.addFields(map[string]bool{"skip_expert_analysis": true}), nil
	}
	outcome, err := c.runPipeline(ctx, h)
	result := h.newResult(outcome)
	if err != nil {
		return result, err
	}
	if result.Status = status; outcome.Response == nil { // there was nothing to send
		if err := c.pipeline.AppendStep(ctx, c.pipeline.RedactStep(&h.step), c.model, c.arguments.InheritedValues()); err != nil {
			c.recorder.AddNote(report.NoteStorageFailed, "%v", err)
		}
		result.Status, result.ContinuationID = "local_work_complete", h.thread.StoredID()
	}
	return c.endStep(ctx, result, ""), nil
}

// getFinalStatus returns the status of the last step and, if it calls no model, the reason.
func (h *investigationHandler) getFinalStatus(c *call) (status string, skipped *Analysis) {
	const orSingleCall = ", or call the tool with only prompt and files"
	switch statuses := h.statuses; {
	case h.validationType == "internal":
		return cmp.Or(statuses.skipped, "local_work_complete"),
			&Analysis{Status: "skipped_due_to_internal_analysis_type", Reason: "the validation type is internal. To call one, make it external" + orSingleCall}
	case h.validationType == "" && statuses.finalConfidence != "" && h.step.Confidence == statuses.finalConfidence:
		return statuses.skipped,
			&Analysis{Status: statuses.skipReason, Reason: "your confidence is " + statuses.finalConfidence + ". To call one, send a lower confidence" + orSingleCall}
	case !*cmp.Or(h.useExpert, new(!c.toolset.config.defaults.SkipExpert)):
		return "local_work_complete",
			&Analysis{Status: "skipped", Reason: "expert analysis is disabled. To call one, send use_assistant_model: true" + orSingleCall}
	}
	return "calling_expert_analysis", nil
}
