package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/modeljson"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// A converter turns a parsed response into an analysis, and checks each quote.
type converter struct {
	checker  *citations.Checker
	recorder *calllog.Recorder
}

// convertResponse keeps unknown fields: in the detail of a finding, and otherwise in Raw.
func (c converter) convertResponse(parsed parsedResponse) Analysis {
	analysis := Analysis{Answer: string(parsed.Answer)}
	analysis.Summary, analysis.Raw = string(parsed.Summary), parsed.formatUnrequested()
	keepUnknownFields := func(kind string, index int, item modeljson.Fields) {
		analysis.Raw = textfmt.JoinParagraphs(analysis.Raw, textfmt.FormatField(fmt.Sprintf("Also in %s %d", kind, index+1), item.TakeRemaining()))
	}
	for _, item := range parsed.Findings {
		analysis.Findings = append(analysis.Findings, c.convertFinding(item))
	}
	for i, item := range parsed.Hypotheses {
		analysis.Hypotheses = append(analysis.Hypotheses, c.convertHypothesis(item))
		keepUnknownFields("hypothesis", i, item)
	}
	for i, item := range parsed.Tests {
		test := report.TestFile{Path: item.Take("path", "file"), Framework: item.Take("framework"), Content: item.Take("content", "code")}
		analysis.Tests = append(analysis.Tests, test)
		keepUnknownFields("test", i, item)
	}
	for i, item := range parsed.Edits {
		edit := report.Edit{Evidence: c.checkEvidence(item), Action: c.normalizeAction(item.Take("action")), Comment: item.Take("comment")}
		analysis.Edits = append(analysis.Edits, edit)
		keepUnknownFields("edit", i, item)
	}
	return analysis
}

func (c converter) convertFinding(item modeljson.Fields) report.Finding {
	finding := report.Finding{
		Severity: c.normalizeSeverity(item.Take("severity")),
		Title:    item.Take("title", "issue", "message"),
		Evidence: c.checkEvidence(item),
		Fix:      item.Take("fix", "suggestion", "recommendation", "remediation"),
		Detail:   item.Take("detail", "description", "explanation"),
		Trigger:  item.Take("trigger"),
	}
	finding.Category = takeChoice(item, "category", report.CategoryNames())
	finding.Confidence = takeChoice(item, "confidence", listConfidences())
	item.Take("side") // the citation check determines the side
	finding.Edits = takeEdits(item, finding.File)
	finding.Detail = textfmt.JoinLines(finding.Detail, item.TakeRemaining())
	finding.Title = cmp.Or(finding.Title, textfmt.Truncate(finding.Detail, 80))
	return finding
}

// listConfidences returns the values of [report.Finding.Confidence], from highest to lowest.
func listConfidences() []string { return []string{"high", "medium", "low"} }

// takeChoice removes and returns the member key if it is one of choices. Any other value stays in item.
func takeChoice(item modeljson.Fields, key string, choices []string) string {
	value := strings.ToLower(strings.Trim(string(item[key]), `" `))
	if !slices.Contains(choices, value) {
		return ""
	}
	delete(item, key)
	return value
}

func (c converter) convertHypothesis(item modeljson.Fields) report.Hypothesis {
	hypothesis := report.Hypothesis{
		Cause: item.Take("cause", "hypothesis"), Likelihood: item.Take("likelihood"), Check: item.Take("check"), Fix: item.Take("fix"),
	}
	for _, evidence := range item.TakeList("evidence", "quote") {
		hypothesis.Evidence = append(hypothesis.Evidence, c.checkEvidence(evidence))
		hypothesis.Check = textfmt.JoinLines(hypothesis.Check, textfmt.FormatField("On the evidence", evidence.TakeRemaining()))
	}
	slices.SortStableFunc(hypothesis.Evidence, compareVerifiedFirst)
	return hypothesis
}

func (c converter) checkEvidence(item modeljson.Fields) report.Evidence {
	quote := item.Take("quote", "code", "snippet")
	citation := c.checker.Check(citations.Location{File: item.Take("file", "path"), Line: item.TakeInt("line")}, quote)
	evidence := report.Evidence{File: citation.File, Line: citation.Line, Quote: quote, Citation: citation.Result}
	if citation.IsRemoved {
		evidence.Side = report.SideOld
	}
	return evidence
}

func (c converter) normalizeAction(value string) string {
	switch lowercase := strings.ToLower(value); {
	case strings.Contains(lowercase, "replace"):
		return "replace"
	case strings.Contains(lowercase, "after"):
		return "insert_after"
	case !strings.Contains(lowercase, "before"):
		c.recorder.AddNote(report.NoteValueNormalized, "the model returned the action %q, which counts as insert_before", textfmt.Truncate(value, 40))
	}
	return "insert_before"
}

// normalizeSeverity maps an unknown value to High, so that no finding passes a gate because of its spelling.
func (c converter) normalizeSeverity(value string) report.Severity {
	if severity, err := report.ParseSeverity(value); err == nil {
		return severity
	}
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "blocker", "severe", "fatal":
		return report.Critical
	case "major", "error":
		return report.High
	case "moderate", "warning":
		return report.Medium
	case "minor", "info", "informational", "nit", "note", "trivial", "suggestion":
		return report.Low
	}
	c.recorder.AddNote(report.NoteValueNormalized, "the model returned the severity %q, which counts as high", textfmt.Truncate(value, 40))
	return report.High
}
