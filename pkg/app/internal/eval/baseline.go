package eval

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

//go:embed templates/baseline.txt
var baselinePrompt string

const repairPrompt = "Rewrite your response as the one JSON object that was requested. Keep its content, and add nothing."

func newBaselineRequest(changes []gitdiff.Change) *provider.Request {
	return &provider.Request{Messages: []provider.Message{provider.System(baselinePrompt), provider.User(formatUnifiedDiff(changes))}}
}

// reviewPlainDiff runs the baseline arm.
func (s *session) reviewPlainDiff(ctx context.Context) (Review, error) {
	changes, err := readChanges(ctx, s.root, s.evalCase.formatRevision(), s.config.Redactor)
	if err != nil {
		return Review{}, err
	}
	sampling, err := s.config.Arguments.decodeSampling()
	if err != nil {
		return Review{}, err
	}
	request := newBaselineRequest(changes)
	request.Effort, request.Temperature = sampling.Effort, sampling.Temperature
	items, isValid, err := s.completeList(ctx, request, "findings")
	review := Review{IsInconclusive: !isValid}
	for _, fields := range items {
		finding := Finding{
			File: fields.Take("file", "path"), Line: fields.TakeInt("line"), Quote: fields.Take("quote"),
			Title: fields.Take("title"), Trigger: fields.Take("trigger"), Detail: fields.Take("detail", "description"),
			Fix: fields.Take("fix"), Confidence: strings.ToLower(fields.Take("confidence")), Severity: mcptools.Medium,
		}
		if severity, err := mcptools.ParseSeverity(fields.Take("severity")); err == nil {
			finding.Severity = severity
		}
		review.Findings = append(review.Findings, relocateFinding(finding, changes))
	}
	return review, err
}

// completeList returns the list under key in the model's JSON. Like precommit, it
// uses the effort of an investigation, and sends one repair request for invalid JSON.
func (s *session) completeList(ctx context.Context, request *provider.Request, key string) (items modeljson.List, isValid bool, err error) {
	decision, err := provider.Resolve(ctx, s.provider, provider.Needs{Model: s.model, Tokens: provider.EstimateRequest(request), Deep: true, Search: provider.SearchDisabled})
	if err != nil {
		return nil, false, err
	}
	request.Decision, request.Effort, request.JSON = &decision, cmp.Or(request.Effort, decision.Effort), &provider.JSONFormat{Name: key}
	for range 2 {
		response, err := s.tools.Complete(ctx, "eval", request)
		if err != nil {
			return nil, false, err
		}
		response.Text = s.config.Redactor.RedactKeys(response.Text)
		if object, err := modeljson.Find(response.Text, key); err == nil && items.UnmarshalJSON(object.Members[key]) == nil {
			return items, true, nil
		}
		request.Messages = append(request.Messages, response.Message, provider.User(repairPrompt))
	}
	return nil, false, nil
}

// relocateFinding moves finding to the nearest line that contains its quote. A plain diff has
// no line numbers, so location scoring would otherwise measure the model's arithmetic.
func relocateFinding(finding Finding, changes []gitdiff.Change) Finding {
	index := slices.IndexFunc(changes, func(change gitdiff.Change) bool { return change.Path == finding.File })
	if index < 0 {
		index = slices.IndexFunc(changes, func(change gitdiff.Change) bool {
			return strings.HasSuffix(finding.File, "/"+change.Path) || strings.HasSuffix(change.Path, "/"+finding.File)
		})
	}
	if index < 0 {
		return finding
	}
	finding.File = changes[index].Path
	quote, _, _ := strings.Cut(strings.TrimSpace(finding.Quote), "\n")
	quote = strings.TrimSpace(strings.TrimLeft(quote, "+-"))
	statedLine, isRelocated := finding.Line, false
	for _, line := range changes[index].Lines {
		isNearer := !isRelocated || computeDistance(line.Number, statedLine) < computeDistance(finding.Line, statedLine)
		if quote != "" && isNearer && strings.Contains(line.Text, quote) {
			finding.Line, isRelocated = line.Number, true
		}
	}
	return finding
}
