package review

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

func TestMergeFindingsLosesNoTextSeverityOrModel(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 3))
	for iteration := range 500 {
		findingLists := make([][]report.Finding, 1+random.IntN(4))
		for listIndex := range findingLists {
			for i := range random.IntN(6) {
				findingLists[listIndex] = append(findingLists[listIndex], report.Finding{
					Severity: report.Severity(report.SeverityNames()[random.IntN(4)]), Title: fmt.Sprintf("<title %d>", random.IntN(4)),
					Evidence: report.Evidence{File: "a.go", Line: random.IntN(3), Citation: []string{"matched", "not_found"}[random.IntN(2)]},
					Detail:   fmt.Sprintf("<detail %d.%d>", listIndex, i), FoundBy: []string{fmt.Sprint(listIndex)},
				})
			}
		}
		inputs, merged := slices.Concat(findingLists...), mergeFindings(findingLists)
		for _, input := range inputs {
			isKept := slices.ContainsFunc(merged, func(output report.Finding) bool {
				return output.Line == input.Line && output.Severity.IsAtLeast(input.Severity) && (output.IsVerified() || !input.IsVerified()) &&
					strings.Contains(output.Detail, input.Detail) && strings.Contains(output.Title+output.Detail, input.Title) &&
					slices.Contains(output.FoundBy, input.FoundBy[0])
			})
			if !isKept || len(merged) > len(inputs) {
				t.Fatalf("iteration %d: %+v is not in %+v", iteration, input, merged)
			}
		}
	}
}
