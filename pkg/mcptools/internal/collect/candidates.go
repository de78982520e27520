package collect

import (
	"context"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// RankingPolicy states which files are left for ranking. Its zero value reads every specified file and no other.
type RankingPolicy struct {
	// MaxDirectoryBytes, if positive, is the amount of text above which the files of directories and globs are not read.
	MaxDirectoryBytes int
	// RanksProject makes the project the candidates of a call that has no files.
	RanksProject bool
	// RanksFollowUps does the same with the paths that the thread last ranked.
	RanksFollowUps bool
}

const rankedProjectNote = "no files were specified, so the project's most relevant code was sent"

// deferDirectories leaves directories of any size for ranking, if the tool ranks at all.
func (p *RankingPolicy) deferDirectories() { p.MaxDirectoryBytes = min(p.MaxDirectoryBytes, 1) }

// addImplicitCandidates gives a call without files the paths that its thread ranked, or else the project.
func (c *collection) addImplicitCandidates(ctx context.Context) error {
	last := c.thread.FindLast(func(turn conversation.Turn) bool {
		return len(turn.State.Files)+len(turn.State.RankedPaths) > 0 || turn.State.Change != nil
	}).State
	paths, isFollowUp := last.RankedPaths, len(last.RankedPaths) > 0
	switch {
	case isFollowUp && !c.request.RanksFollowUps:
		c.Recorder.AddNote(report.NoteInputNotInThread, "the model has only the ranges that were ranked for earlier prompts; specify the files again to rank them for this one")
		return nil
	case isFollowUp:
	case c.request.RanksProject && len(c.set.ReadRoots) == 0:
		paths = []string{"."}
	default:
		return nil
	}
	files, err := c.openReviewedVersion(ctx)
	if err != nil {
		return err
	}
	if _, err := files.ProjectDirectory(); err != nil && !isFollowUp {
		return nil //nolint:nilerr // a remote caller has no project on this server
	}
	selection, err := files.CollectFilesWithin(ctx, paths, 0)
	if err != nil && ctx.Err() == nil {
		c.Recorder.AddNote(report.NoteContextIncomplete, "no files were specified, and the project could not be ranked: %v", err)
		return nil
	}
	if selection.Directories == nil {
		return err
	}
	paths = lists.Map(paths, files.AbsoluteName)
	c.set.Candidates = &document.Candidates{Scope: selection.Directories, Paths: paths, IsDeferred: true, IsImplicit: true, IsFollowUp: isFollowUp}
	c.set.ReadRoots = paths
	c.set.AddSkipped(lists.Filter(selection.Skipped, func(skip workspace.Skip) bool { return skip.Excluded })...)
	if !isFollowUp {
		c.Recorder.AddNote(report.NoteImplicitInput, rankedProjectNote+"; set explore to false to send none")
	}
	return nil
}
