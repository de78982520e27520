package review

import (
	"context"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const (
	// maxAnchorRadius is how many adjacent lines may be added on each side to make the cited lines unique.
	maxAnchorRadius = 3
	// The title similarities at which a finding with another id is an earlier one that is reported again.
	minSimilarityOnSameLine   = 0.25
	minSimilarityInSameSymbol = 0.5
)

// findPreviousReview returns nil if the thread contains no review.
func (p *Pass) findPreviousReview() *conversation.ReviewState {
	return p.Thread.FindLast(func(turn conversation.Turn) bool { return turn.State.Review != nil }).State.Review
}

func (p *Pass) listPreviousFindings() []conversation.TrackedFinding {
	if previous := p.findPreviousReview(); previous != nil {
		return previous.Findings
	}
	return nil
}

// compareWithPreviousReview sets the status of each finding. It adds the earlier findings
// whose cited code is unchanged, even if the model omitted them, and lists the fixed ones.
func (r *Reviewer) compareWithPreviousReview(ctx context.Context, pass *Pass) {
	if !r.IsCodeReview || pass.findPreviousReview() == nil {
		return
	}
	analysis := &pass.Analysis
	indexByID := map[string]int{}
	for i := range analysis.Findings {
		analysis.Findings[i].Status, indexByID[analysis.Findings[i].ID] = report.StatusNew, i
	}
	var omitted []conversation.TrackedFinding
	for _, previous := range pass.listPreviousFindings() {
		if i, isReported := indexByID[previous.ID]; isReported {
			analysis.Findings[i].Status = report.StatusOpen
		} else if previous.IsVerified() {
			omitted = append(omitted, previous)
		}
	}
	reportedCount := len(analysis.Findings)
	for _, previous := range omitted {
		r.resolveOmittedFinding(ctx, pass, previous)
	}
	if carriedCount := len(analysis.Findings) - reportedCount; carriedCount > 0 {
		r.Recorder.AddNote(report.NoteFindingsCarried, "%s of the previous review remained open although not reported again, because the cited code is unchanged",
			textfmt.FormatCount(carriedCount, "finding"))
	}
}

func (r *Reviewer) resolveOmittedFinding(ctx context.Context, pass *Pass, previous conversation.TrackedFinding) {
	analysis := &pass.Analysis
	file := pass.sources.readFile(ctx, pass.findCurrentPath(previous))
	line, isUnchanged := locateTrackedFinding(file, previous)
	finding := previous.Finding
	switch repeated := pass.findRepetition(ctx, previous, file, line); {
	case repeated != nil:
		repeated.Status = report.StatusOpen
		if isUnchanged {
			repeated.ID, repeated.Category = previous.ID, previous.Category
		}
	case file.isUnreadable, isUnchanged && !r.isInScope(pass, previous, file.path), !isUnchanged && !pass.isCompleted():
		pass.deferred = append(pass.deferred, previous)
	case isUnchanged:
		finding.Status, finding.File, finding.Line, finding.Count, finding.DismissalReason = report.StatusOpen, file.path, line, 0, ""
		analysis.Findings = append(analysis.Findings, finding)
		pass.carried[finding.ID] = previous
	default:
		finding.Status, finding.Edits = report.StatusFixed, nil
		analysis.Fixed = append(analysis.Fixed, finding)
	}
}

// isInScope reports whether this review could have reported previous, whose file is now at path.
func (r *Reviewer) isInScope(pass *Pass, previous conversation.TrackedFinding, path string) bool {
	isFiltered := r.SeverityFilter != "" && !previous.Severity.IsAtLeast(r.SeverityFilter)
	return !isFiltered && len(pass.Participants) > 0 && (!previous.WasUnderReview || pass.isUnderReview(path))
}

// isCompleted reports whether every request has a response that completed the review.
func (p *Pass) isCompleted() bool {
	return len(p.Analysis.Gaps) == 0 && !slices.ContainsFunc(p.deliveries, func(delivery document.Delivery) bool { return delivery.ErrorMessage != "" })
}

// findRepetition returns the new finding that restates previous under another id. line is zero if the cited code has changed.
func (p *Pass) findRepetition(ctx context.Context, previous conversation.TrackedFinding, file *sourceFile, line int) *report.Finding {
	for i, current := range p.Analysis.Findings {
		if current.Status != report.StatusNew || current.File != file.path || !current.IsVerified() || current.Category == report.CategorySecret {
			continue
		}
		symbol, _ := p.sources.readFile(ctx, current.File).findScope(current.Line)
		similarity := computeSimilarity(current.Title, previous.Title)
		if current.Line == line && similarity >= minSimilarityOnSameLine || symbol == previous.Symbol && line == 0 && similarity >= minSimilarityInSameSymbol {
			return &p.Analysis.Findings[i]
		}
	}
	return nil
}

// findCurrentPath returns the path of previous's file in this call, which follows a rename.
func (p *Pass) findCurrentPath(previous conversation.TrackedFinding) string {
	path := previous.File
	if files := p.Set.Workspace; files != nil && previous.AbsolutePath != "" {
		if absolutePath, _ := files.ResolvePath(previous.AbsolutePath); absolutePath != "" { // it is also set for a deleted file
			path = files.DisplayPath(absolutePath)
		}
	}
	if i := slices.IndexFunc(p.Set.Diff.Changes, func(change gitdiff.Change) bool { return change.OldPath == path }); i >= 0 {
		return p.Set.Diff.Changes[i].Path
	}
	return path
}

// locateTrackedFinding returns the current line of finding, or zero and false if its cited code has changed.
func locateTrackedFinding(file *sourceFile, finding conversation.TrackedFinding) (line int, isUnchanged bool) {
	if len(finding.SourceLines) == 0 { // it cited a deleted file, or an entire file
		return finding.Line, file.isMissing == (finding.Side == report.SideOld)
	}
	for _, edit := range finding.Edits {
		// An edit that inserts a check leaves the cited line as it was.
		if edit.File == finding.File && file.isComplete && strings.Contains(edit.New, edit.Old) && strings.Contains(file.text, edit.New) {
			return 0, false
		}
	}
	var scopes []lineRange
	for _, definition := range file.definitions {
		if definition.Name == finding.Symbol {
			scopes = append(scopes, lineRange{definition.StartLine - maxAnchorRadius, definition.EndLine})
		}
	}
	if len(scopes) == 0 { // the code is outside any definition, or its definition was renamed
		scopes = append(scopes, lineRange{1, len(file.lines)})
	}
	for _, scope := range scopes {
		if startLines := file.findSequence(finding.SourceLines, scope); len(startLines) > 0 {
			return startLines[0] + finding.LineOffset, true
		}
	}
	return 0, false
}

// recordFindings sets the state that the next review in the thread compares with.
func (r *Reviewer) recordFindings(ctx context.Context, pass *Pass) {
	if !r.IsCodeReview {
		return
	}
	state := &conversation.ReviewState{Findings: pass.deferred}
	for _, finding := range slices.Concat(pass.Analysis.Findings, pass.Analysis.Dismissed) {
		tracked, isCarried := pass.carried[finding.ID]
		if !isCarried {
			tracked = pass.anchorFinding(ctx, finding)
		}
		tracked.Finding = finding
		if pass.Set.Workspace != nil && finding.IsVerified() && !isAttachment(pass.Set, finding.File) {
			tracked.AbsolutePath = r.Recorder.Redactor.RedactKeys(pass.Set.Workspace.AbsoluteName(finding.File))
		}
		state.Findings = append(state.Findings, tracked)
	}
	pass.Analysis.State = state
}

// anchorFinding records the lines that finding cites. For a removed line, those are the lines on both sides of the removal.
func (p *Pass) anchorFinding(ctx context.Context, finding report.Finding) (tracked conversation.TrackedFinding) {
	if !finding.IsVerified() || finding.Quote == "" {
		return tracked
	}
	file := p.sources.readFile(ctx, finding.File)
	cited := lineRange{finding.Line, finding.Line}
	if citation := p.locateQuote(finding.Evidence); finding.Side == report.SideOld {
		cited.start--
	} else if citation.Result == citations.Matched {
		cited = lineRange{citation.FirstLine, citation.LastLine}
	}
	var scope lineRange
	tracked.Symbol, scope = file.findScope(finding.Line)
	for range maxAnchorRadius {
		if len(file.findSequence(file.listLines(cited), scope)) == 1 {
			break
		}
		cited = lineRange{cited.start - 1, cited.end + 1}
	}
	tracked.SourceLines, tracked.WasUnderReview = file.listLines(cited), p.isUnderReview(finding.File)
	if startLines := file.findSequence(tracked.SourceLines, cited); len(startLines) > 0 {
		tracked.LineOffset = finding.Line - startLines[0]
	}
	return tracked
}

func (p *Pass) isUnderReview(path string) bool {
	return slices.ContainsFunc(p.Set.Documents, func(reviewed document.Document) bool { return reviewed.Path == path })
}

// isAttachment is also true for a file of a patch.
func isAttachment(set *document.Set, path string) bool {
	return slices.ContainsFunc(set.Subject.Attachments, func(ref document.AttachmentRef) bool { return ref.Name == path })
}
