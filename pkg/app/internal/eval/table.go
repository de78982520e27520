package eval

import (
	"fmt"
	"io"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/render"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

// WriteText writes the scores as a table, followed by what they omit.
func (r *Report) WriteText(output io.Writer) error {
	rows := [][]string{slices.Concat([]string{"MODEL", "ARM", "DEFECTS FOUND", "RATED HIGH", "ONLY HERE"},
		r.selectColumns([]string{"CONTROL FINDINGS", "RATED HIGH"}, []string{"PRECISION", "RECALL", "F1"}), []string{"MEDIAN TOKENS", "COST", "MEDIAN TIME"})}
	footnotes := []string{r.describeScoring()}
	for _, score := range r.Scores {
		duration := fmt.Sprintf("%.1fs", score.MedianSeconds)
		if score.Model == FileModel {
			duration = "unknown"
		}
		rows = append(rows, slices.Concat(
			[]string{score.Model, string(score.Arm), fmt.Sprintf("%d of %d", score.FoundCount, score.DefectCount), fmt.Sprint(score.FoundHighCount), fmt.Sprint(score.ExclusiveCount)},
			r.selectColumns(
				[]string{fmt.Sprintf("%d on %d", score.ControlFindingCount, score.ControlCount), fmt.Sprint(score.ControlHighFindingCount)},
				[]string{formatPercent(score.Precision), formatPercent(score.Recall), formatPercent(score.F1)}),
			[]string{fmt.Sprint(score.MedianTokens), formatCost(score.CostUSD, score.IsCostUnknown), duration}))
		if score.CaseCount < r.CaseCount && score.Arm == r.Scores[0].Arm {
			footnotes = append(footnotes, fmt.Sprintf("%s: only %d of %d cases are scored in every arm, and only those are counted.", score.Model, score.CaseCount, r.CaseCount))
		}
		if score.InconclusiveCount > 0 {
			footnotes = append(footnotes, fmt.Sprintf("%s, %s: %s counted as reported.", score.Model, score.Arm, textfmt.FormatCount(score.InconclusiveCount, "inconclusive review")))
		}
	}
	for _, trial := range r.Trials {
		if trial.Status == StatusFailed {
			footnotes = append(footnotes, fmt.Sprintf("Failed: %s, %s, %s: %s", trial.evalCase, trial.Model, trial.Arm, trial.Error))
		}
	}
	if err := render.WriteTable(output, rows); err != nil {
		return err
	}
	text := "\n"
	for _, footnote := range footnotes {
		text += terminal.EscapeLine(footnote) + "\n"
	}
	_, err := io.WriteString(output, text)
	return err
}

// selectColumns omits precision for mined cases, whose lists of defects are incomplete, and controls for AACR-Bench, which has none.
func (r *Report) selectColumns(controlColumns, precisionColumns []string) []string {
	if r.isAACR {
		return precisionColumns
	}
	return controlColumns
}

func (r *Report) describeScoring() string {
	if r.Judge == "" {
		return fmt.Sprintf("Scored by location: a finding within %d lines of a defect counts, whatever it says.", locationTolerance)
	}
	var total Usage
	for _, trial := range r.Trials {
		total.CostUSD += trial.JudgeUsage.CostUSD
		total.IsCostUnknown = total.IsCostUnknown || trial.JudgeUsage.IsCostUnknown
	}
	return fmt.Sprintf("Scored by the judge model %s. Its cost is not in the table: %s.", r.Judge, formatCost(total.CostUSD, total.IsCostUnknown))
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.1f", 100*fraction) }

func formatCost(costUSD float64, isUnknown bool) string {
	if isUnknown {
		return "unknown"
	}
	return fmt.Sprintf("$%.4f", costUSD)
}
