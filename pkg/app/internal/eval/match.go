package eval

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// locationTolerance is the maximum distance in lines between a finding and the defect that it matches.
const locationTolerance = 3

//go:embed templates/judge.txt
var judgePrompt string

// A Match pairs a finding with a defect, by their zero-based indexes.
type Match struct {
	Finding int `json:"finding"`
	Defect  int `json:"defect"`
}

func matchByLocation(defects []Defect, findings []Finding) (matches []Match) {
	for findingIndex, finding := range findings {
		for defectIndex, defect := range defects {
			if slices.ContainsFunc(defect.Locations, func(location Location) bool {
				return finding.File == location.File && finding.Line >= max(location.StartLine-locationTolerance, 1) && finding.Line <= location.EndLine+locationTolerance
			}) {
				matches = append(matches, Match{findingIndex, defectIndex})
			}
		}
	}
	return matches
}

// matchByJudge sends nothing that identifies the arm or the model that reported findings.
func (s *session) matchByJudge(ctx context.Context, findings []Finding) ([]Match, error) {
	defects := s.evalCase.Defects
	text, err := s.describeDefects(ctx)
	if err != nil {
		return nil, err
	}
	for i, finding := range findings {
		text += formatData(fmt.Sprintf("Finding %d", i+1), textfmt.JoinLines(
			finding.Title, fmt.Sprintf("Location: %s:%d", finding.File, finding.Line), textfmt.FormatField("Code", finding.Quote),
			textfmt.FormatField("Trigger", finding.Trigger), textfmt.FormatField("Detail", finding.Detail), textfmt.FormatField("Proposed fix", finding.Fix)))
	}
	items, isValid, err := s.completeList(ctx, &provider.Request{Messages: []provider.Message{provider.System(judgePrompt), provider.User(text)}}, "matches")
	if err != nil {
		return nil, err
	}
	if !isValid {
		return nil, errors.New(`the judge's response is not a JSON object with "matches"`)
	}
	var matches []Match
	for _, fields := range items {
		match := Match{fields.TakeInt("finding") - 1, fields.TakeInt("defect") - 1}
		if match.Finding < 0 || match.Finding >= len(findings) || match.Defect < 0 || match.Defect >= len(defects) {
			return nil, fmt.Errorf("the judge matched finding %d of %d with defect %d of %d", match.Finding+1, len(findings), match.Defect+1, len(defects))
		}
		// AACR-Bench compares a comment only with the references in the same file.
		if defect := defects[match.Defect]; defect.Source != sourceAACR || defect.Locations[0].File == findings[match.Finding].File {
			matches = append(matches, match)
		}
	}
	return matches, nil
}

// describeDefects returns each defect's description and fix, and the reviewed change if there is a fix to compare it with.
func (s *session) describeDefects(ctx context.Context) (string, error) {
	var text strings.Builder
	writeDiff := func(label, revision string) error {
		changes, err := readChanges(ctx, s.root, revision, s.config.Redactor)
		text.WriteString(formatData(label, formatUnifiedDiff(changes)))
		return err
	}
	if slices.ContainsFunc(s.evalCase.Defects, func(defect Defect) bool { return defect.Fix != "" }) {
		if err := writeDiff("The reviewed change", s.evalCase.formatRevision()); err != nil {
			return "", err
		}
	}
	for i, defect := range s.evalCase.Defects {
		description, _ := s.config.Redactor.Redact(defect.Description)
		if location := defect.Locations[0]; defect.Fix == "" {
			description += fmt.Sprintf("\nLocation: %s:%d-%d", location.File, location.StartLine, location.EndLine)
		}
		text.WriteString(formatData(fmt.Sprintf("Defect %d", i+1), description))
		if defect.Fix != "" {
			if err := writeDiff(fmt.Sprintf("The later fix of defect %d", i+1), defect.Fix); err != nil {
				return "", err
			}
		}
	}
	return text.String(), nil
}

// formatData delimits content with tags that contain its hash, so that content cannot close them.
func formatData(label, content string) string {
	return fmt.Sprintf("%s:\n<data-%[2]s>\n%[3]s\n</data-%[2]s>\n\n", label, block.New(block.Plain, "", content).ID, strings.TrimRight(content, "\n"))
}
