package render

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/patch"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// sarifSeverities has each severity's level, and a score in GitHub's range for the same severity name.
var sarifSeverities = map[mcptools.Severity]struct{ level, securityScore string }{
	mcptools.Critical: {"error", "9.5"}, mcptools.High: {"error", "8.0"}, mcptools.Medium: {"warning", "5.5"}, mcptools.Low: {"note", "2.0"},
}

// WriteSARIF writes review as SARIF 2.1.0. Only the counted findings become results; the others,
// and every gap, become notifications. The run is unsuccessful if the review is incomplete.
func WriteSARIF(ctx context.Context, output io.Writer, review Review) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints"}
	run.Tool.Driver = sarifDriver{Name: programName, Version: review.Version}
	failure := review.describeFailure()
	invocation := sarifInvocation{Successful: failure == ""}
	addNotification := func(level, text string) {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{level, escapeMessage(text)})
	}
	if failure != "" {
		addNotification("error", failure)
	}
	for _, omission := range listOmissions(review.Result) {
		addNotification("warning", omission)
	}
	if review.Analysis != nil {
		run.Results = []sarifResult{}
	}
	for _, finding := range review.getAnalysis().Findings {
		switch {
		case finding.IsRefuted():
			addNotification("note", "Refuted: "+string(finding.Severity)+": "+formatSARIFMessage(finding))
		case !finding.IsVerified():
			addNotification("warning", formatUnverified(finding.Evidence)+". "+string(finding.Severity)+": "+formatSARIFMessage(finding))
		default:
			rule := newRule(review.Tool, finding)
			if !slices.ContainsFunc(run.Tool.Driver.Rules, func(declared sarifRule) bool { return declared.ID == rule.ID }) {
				run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
			}
			ranges, err := review.Resolver.ListRanges(ctx, finding)
			if err != nil {
				addNotification("note", "The fix for "+finding.ID+" is omitted: "+err.Error())
			}
			run.Results = append(run.Results, newResult(rule, finding, ranges))
		}
	}
	for _, finding := range review.getAnalysis().Dismissed {
		addNotification("note", textfmt.JoinLines("Dismissed: "+formatSummaryLine(finding), textfmt.FormatField("Reason", finding.DismissalReason)))
	}
	run.Invocations = []sarifInvocation{invocation}
	return WriteJSON(output, sarifLog{sarifSchema, "2.1.0", []sarifRun{run}})
}

// newRule returns the rule of finding. Security findings have rules of their own,
// because GitHub treats every result of a rule with a security-severity as a vulnerability.
func newRule(tool string, finding mcptools.Finding) sarifRule {
	severity := sarifSeverities[finding.Severity]
	rule := sarifRule{ID: tool + "/" + string(finding.Severity)}
	rule.DefaultConfiguration.Level = severity.level
	rule.Properties.Tags = []string{"review"}
	noun := "finding"
	if tool == "secaudit" || finding.Category == "security" || finding.Category == report.CategorySecret {
		noun = "security finding"
		rule.Properties.Tags, rule.Properties.SecuritySeverity = []string{"review", "security"}, severity.securityScore
		if tool != "secaudit" {
			rule.ID += "/security"
		}
	}
	description := fmt.Sprintf("A %s of %s severity from %s", noun, finding.Severity, tool)
	rule.ShortDescription = sarifText{description}
	rule.FullDescription = sarifText{description + ". Its quote was found in the code, which proves the quote but not the claim."}
	rule.Help = sarifText{"Check the trigger in the message against the code, and then apply the fix. If the finding is incorrect, run " +
		formatDismissCommand("ID") + " with the ID in the message, and commit .ex-review.json."}
	return rule
}

func newResult(rule sarifRule, finding mcptools.Finding, ranges []patch.Range) sarifResult {
	var location sarifLocation
	location.Physical.Artifact.URI = formatURI(finding.File)
	location.Physical.Region.StartLine = finding.Line
	result := sarifResult{
		RuleID: rule.ID, Level: rule.DefaultConfiguration.Level, Message: escapeMessage(formatSARIFMessage(finding)), Locations: []sarifLocation{location},
	}
	if finding.ID != "" {
		// GitHub reads only primaryLocationLineHash, which its upload action computes if it is absent.
		result.PartialFingerprints = map[string]string{"findingId/v1": finding.ID}
	}
	if len(ranges) > 0 {
		result.Fixes = []sarifFix{{escapeMessage(cmp.Or(finding.Fix, finding.Title)), groupByFile(ranges)}}
	}
	return result
}

func groupByFile(ranges []patch.Range) (changes []sarifChange) {
	for _, edit := range ranges {
		artifact := sarifArtifact{formatURI(edit.File)}
		index := slices.IndexFunc(changes, func(change sarifChange) bool { return change.Artifact == artifact })
		if index < 0 {
			index, changes = len(changes), append(changes, sarifChange{Artifact: artifact})
		}
		region := sarifRegion{edit.Start.Line, edit.Start.Column, edit.End.Line, edit.End.Column}
		changes[index].Replacements = append(changes[index].Replacements, sarifReplacement{region, sarifText{edit.Text}})
	}
	return changes
}

func formatSARIFMessage(finding mcptools.Finding) string {
	var removedCode string
	if finding.Side == report.SideOld {
		removedCode = "The change removes this code: " + finding.Quote
	}
	return textfmt.JoinLines(finding.Title, removedCode, textfmt.JoinLines(lists.Map(listFields(finding), field.String)...), textfmt.FormatField("ID", finding.ID))
}

// escapeMessage escapes the characters that SARIF parses as placeholders or links.
func escapeMessage(text string) sarifText {
	return sarifText{strings.NewReplacer("{", "{{", "}", "}}", `\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)}
}

func formatURI(displayPath string) string {
	location := url.URL{Path: filepath.ToSlash(patch.UnquotePath(displayPath))}
	if filepath.IsAbs(location.Path) {
		location.Scheme, location.Path = "file", "/"+strings.TrimPrefix(location.Path, "/")
	}
	return location.String()
}
