package eval

import (
	"cmp"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// A Report is the outcome of a run.
type Report struct {
	// Judge is empty if findings were scored by location.
	Judge               string  `json:"judge,omitempty"`
	CaseCount           int     `json:"case_count"`
	PendingRequestCount int     `json:"pending_requests"`
	Scores              []Score `json:"scores"`
	Trials              []Trial `json:"reviews"`

	isAACR bool
}

// A Score sums the trials of one model in one arm, over the cases that are scored in every arm of that model.
type Score struct {
	Model string `json:"model"`
	Arm   Arm    `json:"arm"`

	CaseCount         int `json:"cases"`
	InconclusiveCount int `json:"inconclusive"`
	DefectCount       int `json:"defects"`
	FoundCount        int `json:"found"`
	FoundHighCount    int `json:"found_high"`
	// ExclusiveCount is the number of found defects that the model's other arm missed.
	ExclusiveCount int `json:"found_only_here"`

	ControlCount            int `json:"controls"`
	ControlFindingCount     int `json:"control_findings"`
	ControlHighFindingCount int `json:"control_findings_high"`

	// FindingCount includes controls. MatchedFindingCount omits a finding whose defects earlier findings match.
	FindingCount        int     `json:"findings"`
	MatchedFindingCount int     `json:"matched_findings"`
	Precision           float64 `json:"precision"`
	Recall              float64 `json:"recall"`
	F1                  float64 `json:"f1"`

	MedianTokens  int     `json:"median_tokens"`
	MedianSeconds float64 `json:"median_seconds"`
	CostUSD       float64 `json:"cost_usd"`
	IsCostUnknown bool    `json:"cost_unknown,omitempty"`
}

// newReport requires trials in the order of [Config.listTrials].
func newReport(config *Config, trials []Trial) *Report {
	report := &Report{Judge: config.Judge, CaseCount: len(config.Cases), Trials: trials}
	report.isAACR = slices.ContainsFunc(config.Cases, func(c Case) bool { return !c.IsControl() && c.Defects[0].Source == sourceAACR })
	for _, model := range config.Models {
		modelTrials := lists.Filter(trials, func(trial Trial) bool { return trial.Model == model })
		completeCases := lists.Filter(slices.Collect(slices.Chunk(modelTrials, len(config.Arms))), func(arms []Trial) bool {
			return !slices.ContainsFunc(arms, func(trial Trial) bool { return trial.Status != StatusScored })
		})
		for armIndex, arm := range config.Arms {
			score := Score{Model: model, Arm: arm}
			score.addCases(completeCases, armIndex, config.MinSeverity)
			report.Scores = append(report.Scores, score)
		}
	}
	return report
}

func (s *Score) addCases(cases [][]Trial, armIndex int, minSeverity mcptools.Severity) {
	var tokenCounts []int
	var durations []float64
	for _, arms := range cases {
		trial := arms[armIndex]
		s.addTrial(trial, minSeverity)
		if len(arms) == 2 {
			found, _ := trial.listFoundDefects(minSeverity)
			foundByOther, _ := arms[1-armIndex].listFoundDefects(minSeverity)
			s.ExclusiveCount += len(lists.Difference(found, foundByOther))
		}
		tokenCounts, durations = append(tokenCounts, trial.Usage.Tokens), append(durations, trial.Usage.Seconds)
	}
	s.MedianTokens, s.MedianSeconds = computeMedian(tokenCounts), computeMedian(durations)
	if s.FoundCount > 0 {
		s.Precision, s.Recall = float64(s.MatchedFindingCount)/float64(s.FindingCount), float64(s.FoundCount)/float64(s.DefectCount)
		s.F1 = 2 * s.Precision * s.Recall / (s.Precision + s.Recall)
	}
}

func (s *Score) addTrial(trial Trial, minSeverity mcptools.Severity) {
	highSeverity := mcptools.High
	if minSeverity == mcptools.Critical {
		highSeverity = minSeverity
	}
	found, matchedFindingCount := trial.listFoundDefects(minSeverity)
	foundHigh, _ := trial.listFoundDefects(highSeverity)
	s.CaseCount++
	s.DefectCount += trial.DefectCount
	s.FoundCount += len(found)
	s.FoundHighCount += len(foundHigh)
	s.FindingCount += trial.countFindings(minSeverity)
	s.MatchedFindingCount += matchedFindingCount
	s.CostUSD += trial.Usage.CostUSD
	s.IsCostUnknown = s.IsCostUnknown || trial.Usage.IsCostUnknown
	if trial.IsInconclusive {
		s.InconclusiveCount++
	}
	if trial.DefectCount == 0 {
		s.ControlCount++
		s.ControlFindingCount += trial.countFindings(minSeverity)
		s.ControlHighFindingCount += trial.countFindings(highSeverity)
	}
}

func (t Trial) countFindings(minSeverity mcptools.Severity) int {
	return len(lists.Filter(t.Findings, func(finding Finding) bool { return finding.Severity.IsAtLeast(minSeverity) }))
}

// listFoundDefects also returns the number of findings that were the first to match a defect.
func (t Trial) listFoundDefects(minSeverity mcptools.Severity) (defectIndexes []int, matchedFindingCount int) {
	var findingIndexes []int
	for _, match := range slices.SortedFunc(slices.Values(t.Matches), func(a, b Match) int { return cmp.Compare(a.Finding, b.Finding) }) {
		if t.Findings[match.Finding].Severity.IsAtLeast(minSeverity) && !slices.Contains(defectIndexes, match.Defect) {
			defectIndexes, findingIndexes = append(defectIndexes, match.Defect), lists.AppendUnique(findingIndexes, match.Finding)
		}
	}
	return defectIndexes, len(findingIndexes)
}

func computeMedian[T int | float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
