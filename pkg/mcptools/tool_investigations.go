package mcptools

import (
	"cmp"
	"strconv"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/prompt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/review"
)

func newBuiltinInvestigations() []Investigation {
	investigations := []Investigation{
		declareThinkDeep(), declareAnalyze(), declareCodeReview(), declareDebug(), declareRefactor(),
		declareTestGen(), declarePrecommit(), declareSecAudit(), declareDocGen(), declareChallenge(),
	}
	for i := range investigations {
		investigations[i].Prompt, investigations[i].isBuiltin = prompt.LoadTemplate(investigations[i].Name), true
	}
	return investigations
}

func declareThinkDeep() Investigation {
	return Investigation{
		Name: "thinkdeep", logName: "ThinkDeepTool",
		Description:       "Have a model reason hard about a design or decision, and challenge your thinking.",
		promptDescription: "The problem, and your thinking",
		format:            review.FormatAnswer,
		Arguments:         []Argument{{Name: "problem_context", Description: "Background to the problem", Label: "Background"}, declareFocusAreas()},
		statuses: stepStatuses{
			finalConfidence: "certain",
			skipped:         "deep_thinking_complete_ready_for_implementation",
			skipReason:      "skipped_due_to_certain_thinking_confidence",
		},
	}
}

func declareAnalyze() Investigation {
	return Investigation{
		Name: "analyze", logName: "AnalyzeTool",
		Description:       "Assess or explain a code base's architecture and quality.",
		promptDescription: "What to find out",
		format:            review.FormatAnswer, Subject: SubjectProject,
		Arguments: []Argument{
			{Name: "analysis_type", Description: "The aspect to concentrate on", Choices: []Choice{
				{"general", "Weigh structure, risk and maintainability alike."},
				{"architecture", "Concentrate on architecture: boundaries, direction of dependencies, ownership of state."},
				{"performance", "Concentrate on performance: what grows with input or load, and where time and memory go."},
				{"security", "Concentrate on security: trust boundaries, and what crosses them unchecked."},
				{"quality", "Concentrate on quality: clarity, duplication, error handling and tests."},
			}},
			{Name: "output_format", Description: "The form of the answer", Choices: []Choice{
				{"detailed", "Give a detailed answer, with your reasons."},
				{"summary", "Give a summary of one paragraph, and at most five findings."},
				{"actionable", "Give the answer as a list of actions, ordered by gain for effort."},
			}},
		},
		statuses: stepStatuses{paused: "pause_for_analysis"},
	}
}

func declareCodeReview() Investigation {
	return Investigation{
		Name: "codereview", logName: "CodeReviewTool",
		Description:       "Review files, or a diff, for defects. Quotes are checked against the code.",
		promptDescription: "Intent and concerns",
		Subject:           SubjectFilesOrChanges, Review: true,
		Arguments: []Argument{
			{Name: "review_type", Description: "The kind of defect to look for", Choices: []Choice{
				{"full", "This is a full review: correctness first, then security, performance and maintainability."},
				{"security", "This is a security review: report only what an attacker could use."},
				{"performance", "This is a performance review: report only waste of time, memory or I/O that matters at real sizes."},
				{"quick", "This is a quick review: report only clear and serious faults, at most five."},
			}},
			declareFocusOn(), declareStandards(false),
		},
		statuses: stepStatuses{
			paused:          "pause_for_code_review",
			finalConfidence: "certain",
			skipped:         "code_review_complete_ready_for_implementation",
			skipReason:      "skipped_due_to_certain_review_confidence",
		},
	}
}

func declareDebug() Investigation {
	return Investigation{
		Name: "debug", logName: "DebugIssueTool",
		Description:       "Find a bug's root cause: ranked hypotheses with checked evidence.",
		promptDescription: "Symptoms, errors, what you tried",
		format:            review.FormatHypotheses,
		statuses: stepStatuses{
			paused:          "pause_for_investigation",
			finalConfidence: "certain",
			skipped:         "certain_confidence_proceed_with_fix",
			skipReason:      "skipped_due_to_certain_confidence",
		},
	}
}

func declareRefactor() Investigation {
	return Investigation{
		Name: "refactor", logName: "RefactorTool",
		Description:       "Propose restructurings that keep behaviour.",
		promptDescription: "The goal",
		Subject:           SubjectFiles,
		Arguments: []Argument{
			{Name: "refactor_type", Description: "The kind of refactoring to look for", Choices: []Choice{
				{"codesmells", "Look for code smells: duplication, deep nesting, dead code, misleading names, tangled state."},
				{"decompose", "Look for what to decompose: files, types and functions with several jobs, and where to cut them."},
				{"modernize", "Look for what to modernize: code that the project's version of its language or libraries has made needless."},
				{"organization", "Look at organization: what lives in the wrong place, and which dependencies point the wrong way."},
			}},
			declareFocusAreas(), {Name: "style_guide_examples", Description: "Files whose style the proposals should follow", Type: TypeFiles, Label: "an example of the style to aim for; not to be refactored"},
		},
		statuses: stepStatuses{
			paused:          "pause_for_refactoring_analysis",
			finalConfidence: "complete",
			skipped:         "refactoring_analysis_complete_ready_for_implementation",
			skipReason:      "skipped_due_to_complete_refactoring_confidence",
		},
	}
}

func declareTestGen() Investigation {
	return Investigation{
		Name: "testgen", logName: "TestGenTool",
		Description:       "Propose test files in the project's own framework.",
		promptDescription: "What to test",
		format:            review.FormatTests, Subject: SubjectFiles,
		statuses: stepStatuses{
			paused:          "pause_for_test_analysis",
			finalConfidence: "certain",
			skipped:         "test_generation_complete_ready_for_implementation",
			skipReason:      "skipped_due_to_certain_test_confidence",
		},
	}
}

func declarePrecommit() Investigation {
	return Investigation{
		Name: "precommit", logName: "PrecommitTool",
		Description:       "Review pending git changes, with their callers. The server runs git.",
		promptDescription: "What the change should do",
		Subject:           SubjectChanges, Review: true, ReportSecrets: true, Arguments: []Argument{declareFocusOn(), declareStandards(true)},
		statuses: stepStatuses{
			paused:          "pause_for_validation",
			finalConfidence: "certain",
			skipped:         "validation_complete_ready_for_commit",
			skipReason:      "skipped_due_to_certain_validation_confidence",
		},
	}
}

func declareSecAudit() Investigation {
	return Investigation{
		Name: "secaudit", logName: "SecauditTool",
		Description:       "Audit code for vulnerabilities and committed secrets.",
		promptDescription: "Concerns",
		Subject:           SubjectProject, Review: true, ReportSecrets: true,
		Arguments: []Argument{
			{Name: "security_scope", Description: "The system and its users", Label: "The system and its users"},
			{Name: "threat_level", Description: "The attackers to assume", Choices: []Choice{
				{"medium", "The threat level is medium: assume opportunistic attackers on the internet."},
				{"low", "The threat level is low: assume trusted users, and report only what is plainly exploitable."},
				{"high", "The threat level is high: assume skilled attackers who have valid accounts."},
				{"critical", "The threat level is critical: assume insiders too, and report missing second lines of defence."},
			}},
			{Name: "audit_focus", Description: "The area to concentrate on", Choices: []Choice{
				{"comprehensive", "Cover code, configuration and dependencies."},
				{"owasp", "Work through the OWASP Top 10, and name the category in each title."},
				{"compliance", "Concentrate on compliance: personal data, audit trails, retention and encryption."},
				{"infrastructure", "Concentrate on infrastructure: deployment, containers, network exposure and privileges."},
				{"dependencies", "Concentrate on dependencies: pinning, provenance and unsafe use. Name no CVE that you are not sure of."},
			}},
			{Name: "compliance_requirements", Description: "Standards to check against, such as PCI DSS", Type: TypeList, Label: "Name the rule that a finding breaks, under"},
			declareStandards(true),
		},
		statuses: stepStatuses{
			paused:          "pause_for_security_audit",
			finalConfidence: "certain",
			skipped:         "security_analysis_complete",
			skipReason:      "skipped_due_to_certain_audit_confidence",
		},
	}
}

func declareDocGen() Investigation {
	const documented, total = "num_files_documented", "total_files_to_document"
	return Investigation{
		Name: "docgen", logName: "DocgenTool",
		Description:       "Propose doc comments, as edits.",
		promptDescription: "What to document",
		format:            review.FormatEdits, Subject: SubjectFiles,
		Arguments: []Argument{
			declareFlag("document_complexity", "Documents time and space complexity",
				"State time or space complexity where it would surprise.", "Do not mention complexity."),
			declareFlag("document_flow", "Documents callers and callees",
				"Mention callers and callees where the order or the contract matters.", "Do not describe call flow."),
			declareFlag("update_existing", "Corrects existing comments",
				"Also correct existing comments that are wrong or incomplete.", "Leave existing comments alone."),
			declareFlag("comments_on_complex_logic", "Adds inline comments to complex logic",
				"Add inline comments where logic is hard to follow.", "Add no inline comments."),
			{Name: documented, Description: "In the stepped form, the number of finished files", Label: "Files that the caller has documented so far", isUnlisted: true},
			{Name: total, Description: "In the stepped form, the number of all files", Label: "Files that the caller means to document", isUnlisted: true},
		},
		statuses: stepStatuses{paused: "pause_for_documentation_analysis", getFinal: func(values map[string][]string) string {
			parseCount := func(name string) int {
				count, _ := strconv.Atoi(cmp.Or(values[name]...)) // an absent count is zero
				return count
			}
			if parseCount(documented) < parseCount(total) {
				return "documentation_analysis_required"
			}
			return "documentation_analysis_complete"
		}},
	}
}

func declareChallenge() Investigation {
	return Investigation{
		Name: "challenge", logName: "ChallengeTool",
		Description:       "Have a model try to refute a claim.",
		promptDescription: "The claim",
		format:            review.FormatAnswer,
		listedArguments:   []string{"prompt", "files"},
	}
}

func declareFlag(name, description, trueInstruction, falseInstruction string) Argument {
	return Argument{Name: name, Description: description, Type: TypeFlag, Choices: []Choice{{"true", trueInstruction}, {"false", falseInstruction}}}
}

// standardsArgument is free text that can also specify files.
const standardsArgument = "standards"

func declareStandards(isUnlisted bool) Argument {
	return Argument{
		Name: standardsArgument, Description: "Coding standards to apply, as text or as the paths of files", Label: "Hold the code to these standards", isUnlisted: isUnlisted,
	}
}

func declareFocusOn() Argument {
	return Argument{Name: "focus_on", Description: "The code or concern to examine most closely", Label: "Look hardest at"}
}

func declareFocusAreas() Argument {
	return Argument{Name: "focus_areas", Description: "The topics to concentrate on", Type: TypeList, Label: "Concentrate on"}
}
