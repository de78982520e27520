package collect

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/conversation"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// A Policy states which inputs a tool examines.
type Policy struct {
	// RequiresInput rejects a call that has only a prompt.
	RequiresInput bool
	// DefaultsToProject uses the project directory if no file is specified.
	DefaultsToProject bool
	// RequiresChange examines the git change, with any files as additions to it.
	RequiresChange bool
	// NumberLines is [document.Set.NumberLines].
	NumberLines bool
	// SendsEverything is true if no line may be omitted, so that the token cap applies to all of them.
	SendsEverything bool
}

// A Request specifies what to collect.
type Request struct {
	Policy
	RankingPolicy
	Inputs document.Inputs
	// Change selects a git change. HasChangeOptions is true if the call or its thread set any of its fields.
	Change           gitdiff.Options
	HasChangeOptions bool
	// Patch is a unified diff that replaces Change. It is not yet redacted.
	Patch string
	// IsNewSubject keeps a call without files from reusing the thread's subject:
	// the call itself sets Change, or is part of the stepped form.
	IsNewSubject bool
	References   []Reference
	// Exclusions apply to files, diffs, ranking and the read tools.
	Exclusions []Exclusion
}

// An Exclusion is a list of globs that are relative to Directory, or to the project if Directory is empty.
type Exclusion struct {
	Directory string
	Globs     []string
}

// A Reference is a group of files that is sent with Label, and is not examined itself.
type Reference struct {
	Label string
	Paths []string
}

// A collection is one run of [Collector.Collect].
type collection struct {
	*Collector
	request Request
	thread  *conversation.Thread
	set     *document.Set
}

// Collect reads the subject of request, and the files of thread that have changed.
// If none of the specified files can be sent, it returns the set together with the error.
func (c *Collector) Collect(ctx context.Context, request Request, thread *conversation.Thread) (*document.Set, error) {
	view, err := c.withExclusions(ctx, request.Exclusions)
	if err != nil {
		return nil, err
	}
	run := &collection{Collector: view, request: request, thread: thread, set: &document.Set{NumberLines: request.NumberLines}}
	switch {
	case request.Patch != "":
		err = run.collectPatch(ctx)
	case request.RequiresChange || request.HasChangeOptions && !run.isFollowUp():
		err = run.collectChange(ctx)
	default:
		err = run.collectFiles(ctx)
	}
	if _, isUnreadable := errors.AsType[*callerror.UnreadableError](err); err != nil && !isUnreadable {
		return nil, err
	}
	if err == nil && len(run.set.ReadRoots) > 0 {
		_, err = run.openReviewedVersion(ctx)
	}
	return run.set, err
}

// isFollowUp reports whether the call continues with the thread's last subject.
func (c *collection) isFollowUp() bool {
	return !c.request.Inputs.HasText() && !c.request.IsNewSubject && c.thread.FindLast(conversation.Turn.HasSubject).HasSubject()
}

// collectFiles reads the specified files. If there are none, it uses the inputs of the unsent
// steps and then, if the tool requires input, the thread's subject or the project.
func (c *collection) collectFiles(ctx context.Context) error {
	inputs := c.request.Inputs
	if !inputs.HasText() {
		inputs = conversation.MergeStepInputs(c.thread.ListUnsentSteps(nil)).Concat(inputs)
	}
	var earlier document.Subject
	if c.request.RequiresInput && !inputs.HasText() {
		var err error
		if earlier, err = c.findImplicitSubject(); err != nil {
			return err
		}
		inputs.Files = earlier.Files
	}
	if err := c.addInputs(ctx, inputs); err != nil {
		return err
	}
	if err := c.restoreAttachments(earlier.Attachments); err != nil {
		return err
	}
	if err := c.addEarlierChange(ctx, earlier); err != nil {
		return err
	}
	if !c.request.RequiresInput && len(inputs.Files) == 0 {
		if err := c.addImplicitCandidates(ctx); err != nil {
			return err
		}
	}
	c.noteInputsNotInThread()
	if err := c.addReferences(ctx); err != nil || !c.request.RequiresInput && !c.request.Inputs.HasText() {
		return err
	}
	return c.checkReadable()
}

func (c *collection) findImplicitSubject() (document.Subject, error) {
	if last := c.thread.FindLast(conversation.Turn.HasSubject); last.HasSubject() {
		c.Recorder.AddNote(report.NoteImplicitInput, "no files were specified, so the thread's subject was used: %s", describeSubject(last.State.Subject))
		if len(last.State.RankedPaths) > 0 {
			c.request.deferDirectories()
		}
		return last.State.Subject, nil
	}
	threadHadText := slices.ContainsFunc(c.thread.Turns, func(turn conversation.Turn) bool { return turn.State.HadText })
	if c.request.RanksProject {
		c.request.deferDirectories()
		c.Recorder.AddNote(report.NoteImplicitInput, rankedProjectNote)
		return document.Subject{Files: []string{"."}}, nil
	}
	if c.request.DefaultsToProject && !threadHadText {
		c.Recorder.AddNote(report.NoteImplicitInput, "no files were specified, so the entire project was used")
		return document.Subject{Files: []string{"."}}, nil
	}
	return document.Subject{}, c.newMissingInputError("for pending git changes, use precommit")
}

func describeSubject(subject document.Subject) string {
	names := slices.Concat(subject.Files, lists.Map(subject.Attachments, func(ref document.AttachmentRef) string { return ref.Name }))
	if subject.Change != nil {
		names = append(names, "the git change in "+subject.Change.Path)
	}
	return textfmt.Truncate(strings.Join(names, ", "), 300)
}

func (c *collection) newMissingInputError(hint string) error {
	return callerror.Invalidf("%s needs files (relevant_files in the stepped form) or attachments; %s", c.Recorder.Tool, hint)
}

// checkReadable fails if the caller specified inputs and none of them can be sent.
func (c *collection) checkReadable() error {
	if !c.set.IsEmpty() || len(c.set.Skipped) == 0 {
		return nil
	}
	return NewUnreadableError(c.set)
}

// NewUnreadableError returns the error for a set of which every input was skipped.
func NewUnreadableError(set *document.Set) error {
	coverage := set.ComputeCoverage(nil)
	if coverage.Complete = false; coverage.FilesExcluded > 0 {
		coverage.Skipped = append(coverage.Skipped, report.Skipped{Path: textfmt.FormatCount(coverage.FilesExcluded, "file"), Reason: workspace.ReasonExcluded})
	}
	return &callerror.UnreadableError{Coverage: coverage}
}

// collectChange reads the git change, followed by the specified files in their reviewed version.
func (c *collection) collectChange(ctx context.Context) error {
	diff, diffErr := c.readDiff(ctx, c.request.Change)
	c.set.Workspace = diff.Reviewed
	if err := c.addInputsBesideDiff(ctx); err != nil {
		return err
	}
	if last := c.thread.FindLast(conversation.Turn.HasSubject); c.isFollowUp() && last.Tool == c.Recorder.Tool {
		if err := c.restoreAttachments(last.State.Attachments); err != nil {
			return err
		}
	}
	if diffErr != nil {
		isFatal := errors.Is(diffErr, callerror.ErrRootsRequired) || errors.Is(diffErr, gitdiff.ErrTokenLimit) || errors.Is(diffErr, workspace.ErrSizeLimit)
		if isFatal || c.request.HasChangeOptions || len(c.set.Subject.Attachments) == 0 {
			return diffErr
		}
		// A remote caller has no repository on this server, and attaches its diff.
		c.Recorder.AddNote(report.NoteNoChange, "only the attachments and files were reviewed, because git could not be run: %v", diffErr)
		return c.checkReadable()
	}
	c.addGitDiff(ctx, diff)
	if len(diff.Changes) > 0 {
		return nil
	}
	return c.handleEmptyChange(ctx)
}

// handleEmptyChange decides what to examine when git shows no changed text.
func (c *collection) handleEmptyChange(ctx context.Context) error {
	switch set := c.set; {
	case c.request.RequiresChange && len(set.Subject.Attachments) == 0:
		for _, unchanged := range set.Documents {
			set.AddSkipped(workspace.Skip{Path: unchanged.Path, Reason: "there is no change; to review the current content of the file, use codereview"})
		}
		set.Documents, set.Images, set.Candidates = nil, nil, nil
	case len(set.Documents) > 0:
		c.Recorder.AddNote(report.NoteNoChange, "git shows no change, so only the attachments and files were reviewed")
	case len(set.Skipped)+len(set.SecretFindings) == 0 && (c.request.Change.CompareTo+c.request.Change.Commit == "" || len(c.thread.ListLastPaths()) > 0):
		// A path alone, or an inherited one, may have been intended as files.
		c.Recorder.AddNote(report.NoteNoChange, "git shows no change at that path")
		c.set = &document.Set{NumberLines: set.NumberLines}
		return c.collectFiles(ctx)
	}
	return nil
}
