package render

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/patch"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestFormatsCountADisputedFindingAsTheGateDoes(t *testing.T) {
	for citation, expectedVerdict := range map[string]mcptools.Verdict{"matched": mcptools.VerdictClean, "not_found": mcptools.VerdictFindings} {
		finding := mcptools.Finding{
			ID: "0123456789ab", Severity: mcptools.High, Title: "Missing lock", CrossCheck: report.CrossCheckDisputed,
			Evidence:           mcptools.Evidence{File: "a.go", Line: 3, Side: report.SideOld, Quote: "mutex.Lock()", Citation: "matched"},
			CrossCheckEvidence: &mcptools.Evidence{File: "b.go", Line: 7, Quote: "defer unlock()", Citation: citation},
		}
		result := &mcptools.Result{Analysis: &mcptools.Analysis{Verdict: expectedVerdict, Findings: []mcptools.Finding{finding}}}
		if actual := result.VerdictAt(mcptools.High); actual != expectedVerdict {
			t.Fatalf("expected %s, actual %s", expectedVerdict, actual)
		}
		var output strings.Builder
		review := Review{
			Result: result, Threshold: mcptools.High, Resolver: patch.NewResolver(workspace.New(workspace.Config{})),
			Warn: func(message string) { output.WriteString("warning " + message + "\n") },
		}
		for _, err := range []error{
			WriteText(&output, terminal.Styler{}, result), WriteAudit(&output, result), WriteMarkdown(&output, review),
			WriteSARIF(t.Context(), &output, review), WriteRDJSON(t.Context(), &output, review), WritePatch(t.Context(), &output, review),
		} {
			assert.NoError(t, err)
		}
		expected := []string{"HIGH Missing lock", `"direct_fix"`, "### Findings", `"ruleId"`, `"ERROR"`, `removes this code:\n\n`, "Not in the patch"}
		unexpected := []string{"REFUTED [high]", "b.go:7: defer unlock()", `"summary": "Refuted: `, "### Refuted", `"text": "Refuted: `, "warning Refuted: "}
		if expectedVerdict == mcptools.VerdictClean {
			expected, unexpected = unexpected, expected
		}
		assert.Contains(t, output.String(), expected...)
		assert.NotContains(t, output.String(), unexpected...)
	}
}
