package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// mergeAnalyses combines the analyses of several parts or models.
func mergeAnalyses(analyses []Analysis) (merged Analysis) {
	var findingLists [][]report.Finding
	var summaries []string
	for _, analysis := range analyses {
		findingLists = append(findingLists, analysis.Findings)
		summaries = lists.AppendUnique(summaries, analysis.Summary)
		merged.Gaps = lists.AppendUnique(merged.Gaps, analysis.Gaps...)
		merged.Hypotheses = append(merged.Hypotheses, analysis.Hypotheses...)
		merged.Tests = append(merged.Tests, analysis.Tests...)
		merged.Edits = append(merged.Edits, analysis.Edits...)
		merged.Raw = textfmt.JoinParagraphs(merged.Raw, analysis.Raw)
		merged.Answer = textfmt.JoinParagraphs(merged.Answer, analysis.Answer)
	}
	merged.Findings = mergeFindings(findingLists)
	merged.Summary = textfmt.JoinLines(summaries...)
	return merged
}

type findingLocation struct {
	file       string
	line       int
	isVerified bool
	// removedText distinguishes the removed lines that share a line number.
	removedText string
}

func getLocation(finding report.Finding) findingLocation {
	location := findingLocation{file: finding.File, line: finding.Line, isVerified: finding.IsVerified()}
	if finding.Side == report.SideOld {
		location.removedText = citations.RemoveWhitespace(finding.Quote)
	}
	return location
}

// mergeFindings combines the finding lists of different requests. Findings that cite the same line with
// severities at most one level apart become one. Within one list, only those with the same title do.
func mergeFindings(findingLists [][]report.Finding) []report.Finding {
	type entry struct{ mergedIndex, listIndex int }
	var merged []report.Finding
	entriesByLocation := map[findingLocation][]entry{}
	for listIndex, findings := range findingLists {
		for _, finding := range findings {
			location := getLocation(finding)
			entries := entriesByLocation[location]
			i := slices.IndexFunc(entries, func(e entry) bool { return strings.EqualFold(merged[e.mergedIndex].Title, finding.Title) })
			if i < 0 && finding.IsVerified() {
				i = slices.IndexFunc(entries, func(e entry) bool {
					distance := merged[e.mergedIndex].Severity.Rank() - finding.Severity.Rank()
					return e.listIndex != listIndex && -1 <= distance && distance <= 1
				})
			}
			if i < 0 {
				entriesByLocation[location] = append(entries, entry{len(merged), listIndex})
				merged = append(merged, finding)
				continue
			}
			mergeFinding(&merged[entries[i].mergedIndex], finding)
			entries[i].listIndex = listIndex
		}
	}
	return mergeUnverifiedDuplicates(merged)
}

// mergeUnverifiedDuplicates merges a finding whose quote one request did not contain
// into the same finding of a request that did.
func mergeUnverifiedDuplicates(findings []report.Finding) []report.Finding {
	type key struct {
		file, title string
		line        int
	}
	verified := map[key]*report.Finding{}
	for i, finding := range findings {
		if finding.IsVerified() {
			verified[key{finding.File, finding.Title, finding.Line}] = &findings[i]
		}
	}
	findTarget := func(finding report.Finding) *report.Finding {
		if finding.IsVerified() {
			return nil
		}
		return verified[key{finding.File, finding.Title, finding.Line}]
	}
	for _, finding := range findings {
		if target := findTarget(finding); target != nil {
			mergeFinding(target, finding)
		}
	}
	return slices.DeleteFunc(findings, func(finding report.Finding) bool { return findTarget(finding) != nil })
}

// mergeFinding adds the text and the models of source to target, and keeps the higher severity and confidence.
func mergeFinding(target *report.Finding, source report.Finding) {
	appendText := func(field *string, prefix, addition string) {
		if !strings.Contains(strings.ToLower(target.Title+*field), strings.ToLower(addition)) {
			*field = textfmt.JoinNonEmpty("\n"+prefix, *field, addition)
		}
	}
	appendText(&target.Detail, "Also: ", source.Title)
	appendText(&target.Detail, "", source.Detail)
	appendText(&target.Fix, "Or: ", source.Fix)
	appendText(&target.Trigger, "Or: ", source.Trigger)
	target.Category = cmp.Or(target.Category, source.Category)
	if len(target.Edits) == 0 {
		target.Edits = source.Edits
	}
	if rankConfidence(source.Confidence) < rankConfidence(target.Confidence) {
		target.Confidence = source.Confidence
	}
	if source.Severity.IsAtLeast(target.Severity) {
		target.Severity = source.Severity
	}
	target.FoundBy = lists.AppendUnique(slices.Clip(target.FoundBy), source.FoundBy...)
}
