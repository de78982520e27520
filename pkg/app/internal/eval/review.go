package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// An Arm is one way to request a review.
type Arm string

// The arms.
const (
	ArmPrecommit Arm = "precommit"
	ArmBaseline  Arm = "baseline"
)

// A Review is one model's response to one case in one arm.
type Review struct {
	Findings []Finding `json:"findings"`
	// IsInconclusive is true if the response was unusable or the review had a gap.
	IsInconclusive bool `json:"inconclusive,omitempty"`
}

// A Finding has the fields that both arms request.
type Finding struct {
	Severity   mcptools.Severity `json:"severity"`
	Confidence string            `json:"confidence,omitempty"`
	Title      string            `json:"title"`
	File       string            `json:"file"`
	Line       int               `json:"line"`
	Quote      string            `json:"quote,omitempty"`
	Trigger    string            `json:"trigger,omitempty"`
	Detail     string            `json:"detail,omitempty"`
	Fix        string            `json:"fix,omitempty"`
	// SampleCount is the number of samples that reported the finding, if there were several.
	SampleCount int `json:"sample_count,omitempty"`
}

// Arguments are arguments of precommit.
type Arguments map[string]json.RawMessage

// tunableArguments select neither the model nor the code, and cannot reveal later history.
var tunableArguments = []string{"context_tokens", "cross_check", "explore", "focus_on", "prompt", "severity_filter", "temperature", "thinking_mode"}

// ParseArguments parses a JSON object of arguments that the precommit arm adds to each call.
func ParseArguments(text string) (arguments Arguments, err error) {
	if err := json.Unmarshal([]byte(text), &arguments); err != nil {
		return nil, fmt.Errorf("expected a JSON object: %w", err)
	}
	for name := range arguments {
		if !slices.Contains(tunableArguments, name) {
			return nil, fmt.Errorf("%q is not one of %s", name, strings.Join(tunableArguments, ", "))
		}
	}
	if _, err := arguments.decodeSampling(); err != nil {
		return nil, err
	}
	return arguments, nil
}

// samplingArguments also apply to the baseline, so that the arms differ only in what they send.
type samplingArguments struct {
	Effort      provider.Effort `json:"thinking_mode"`
	Temperature *float64        `json:"temperature"`
}

func (a Arguments) decodeSampling() (sampling samplingArguments, err error) {
	encoded, _ := json.Marshal(a) // every value is valid JSON
	if json.Unmarshal(encoded, &sampling) != nil {
		return sampling, errors.New("thinking_mode must be a string, and temperature a number")
	}
	return sampling, nil
}

func (s *session) encodeArguments(sampleCount int) json.RawMessage {
	arguments := map[string]any{"commit": s.evalCase.formatRevision(), "model": s.model, "no_cache": true, "use_websearch": false}
	if sampleCount > 0 {
		arguments["samples"] = sampleCount
	}
	for name, value := range s.config.Arguments {
		arguments[name] = value
	}
	encoded, _ := json.Marshal(arguments) // every value is valid JSON
	return encoded
}

// reviewWithPrecommit runs the precommit arm.
func (s *session) reviewWithPrecommit(ctx context.Context) (Review, error) {
	result := s.tools.Call(ctx, string(ArmPrecommit), s.encodeArguments(s.config.SampleCount), nil)
	if result.IsError || result.Analysis == nil {
		return Review{}, errors.New(result.Content)
	}
	for i, code := range result.Metadata.NoteCodes {
		if code == report.NotePartFailed || code == report.NoteUnknownArgument {
			return Review{}, errors.New(result.Metadata.Notes[i])
		}
	}
	review := Review{IsInconclusive: len(result.Analysis.Gaps) > 0}
	for _, finding := range result.Analysis.Findings {
		if !finding.IsRefuted() {
			review.Findings = append(review.Findings, Finding{
				Severity: finding.Severity, Confidence: finding.Confidence, Title: finding.Title, File: finding.File, Line: finding.Line,
				Quote: finding.Quote, Trigger: finding.Trigger, Detail: finding.Detail, Fix: finding.Fix, SampleCount: finding.Count,
			})
		}
	}
	return review, nil
}
