package mcptools

import "github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"

// The types of a [Result]'s fields, so that a program that reads one needs no second import.
// Package report documents them.
//
//nolint:revive // one comment covers the aliases
type (
	Analysis   = report.Analysis
	Coverage   = report.Coverage
	Edit       = report.Edit
	Evidence   = report.Evidence
	Finding    = report.Finding
	Hypothesis = report.Hypothesis
	Metadata   = report.Metadata
	Opinion    = report.Opinion
	Severity   = report.Severity
	Skipped    = report.Skipped
	Source     = report.Source
	TestFile   = report.TestFile
	Usage      = report.Usage
	Verdict    = report.Verdict
)

// The verdicts and severities of package report.
const (
	VerdictFindings        = report.VerdictFindings
	VerdictInconclusive    = report.VerdictInconclusive
	VerdictClean           = report.VerdictClean
	VerdictNothingToReview = report.VerdictNothingToReview

	Critical = report.Critical
	High     = report.High
	Medium   = report.Medium
	Low      = report.Low
)

// ParseSeverity is [report.ParseSeverity].
func ParseSeverity(name string) (Severity, error) { return report.ParseSeverity(name) }
