package review

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

var (
	severityField = lazyregexp.New(`(?i)"severity"\s*:\s*"(critical|high|medium|low)`)
	// severityLabel matches the start of a line such as "1. **Critical:** it crashes".
	severityLabel = lazyregexp.New(`(?m)^[\W\d]*(?:((?i:critical|high))\W{0,2}[:\]]|(CRITICAL|HIGH)\b)\W*(\w*)`)
	defectKey     = lazyregexp.New(`(?i)issue|bug|problem|vulnerab|finding|error|defect|concern|block|reject|fail|refus`)
	negativeValue = lazyregexp.New(`(?i)^"?(false|0|none|no)\b`)
	verdictKey    = lazyregexp.New(`(?i)verdict|status|result|outcome|decision|conclusion|approv|pass|merge|ready|safe|lgtm|^ok$`)
	// approvalValue lists the passing values, so that any other value, in any language, is not clean.
	approvalValue = lazyregexp.New(`(?i)^"?(true|yes|ok|good|safe|clean|pass(ed)?|approved?|accept(ed)?|success(ful)?|completed?|lgtm|merge|ready|no[ _](issues|findings))\.?"?$`)
	citationField = lazyregexp.New(`(?i)"(quote|line)"\s*:`)
	nonEmptyList  = lazyregexp.New(`"findings"\s*:\s*\[\s*[^\s\]]`)
)

func isApproval(value json.RawMessage) bool { return approvalValue().Match(value) }

// hasUnlistedFindings reports whether a model's text objects to the code in a way that findings does not reflect.
func hasUnlistedFindings(text string, parsed parsedResponse, findings []report.Finding) bool {
	for _, label := range severityLabel().FindAllStringSubmatch(parsed.prose, -1) {
		severity, nextWord := report.Severity(strings.ToLower(label[1]+label[2])), strings.ToLower(label[3])
		isListed := slices.ContainsFunc(findings, func(finding report.Finding) bool { return finding.Severity.IsAtLeast(severity) })
		if nextWord != "none" && nextWord != "0" && !isListed {
			return true
		}
	}
	for key, value := range parsed.extraFields {
		if len(findings) == 0 && isObjection(key, value) {
			return true
		}
	}
	return len(severityField().FindAllString(text, -1)) > len(findings)
}

// isObjection reports whether an unrequested field reports a defect or withholds approval.
func isObjection(key string, value json.RawMessage) bool {
	if defectKey().MatchString(key) {
		return !negativeValue().Match(value)
	}
	return verdictKey().MatchString(key) && !isApproval(value) || citationField().Match(value)
}

// isEmptyReview reports whether malformed JSON was a review without findings.
// Under a schema, a model also repairs a refusal or noise to an empty list.
func isEmptyReview(malformed string) bool {
	return (strings.Contains(malformed, `"findings"`) || strings.Contains(malformed, `"summary"`)) && !nonEmptyList().MatchString(malformed)
}
