package review

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/callerror"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/calllog"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/collect"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// A Project reads what a repository itself states about its reviews: .ex-review.json and its rule files.
type Project struct {
	Recorder *calllog.Recorder
	// OpenWorkspace returns the working tree.
	OpenWorkspace func(context.Context) (*workspace.Workspace, error)
	// TrustChange applies the configuration and the rules that the reviewed change adds.
	TrustChange bool
}

// A ProjectConfig combines the .ex-review.json files of the reviewed repositories.
type ProjectConfig struct {
	Exclusions []collect.Exclusion
	Dismissals []reviewconfig.Dismissal
}

// PredictExclusions returns the excludes in the working trees that contain paths.
// It ignores an invalid file, which [Project.LoadConfig] reports if it applies.
func (p Project) PredictExclusions(ctx context.Context, paths []string) ([]collect.Exclusion, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files, err := p.OpenWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	config, _ := readConfigs(ctx, files, listRootDirectories(files, paths))
	return config.Exclusions, nil
}

// LoadConfig reads the configuration that applies to set: that of the base revision
// under commit and compare_to, and otherwise that of the working tree.
func (p Project) LoadConfig(ctx context.Context, set *document.Set) (ProjectConfig, error) {
	paths := set.ReadRoots
	if isPatch(set) {
		paths = append([]string{"."}, paths...)
	}
	if len(paths) == 0 {
		return ProjectConfig{}, nil
	}
	files, err := p.OpenWorkspace(ctx)
	if err != nil {
		return ProjectConfig{}, err
	}
	roots := listRootDirectories(files, paths)
	if p.TrustChange || !isCommitted(set) && !isPatch(set) {
		return readConfigs(ctx, files, roots)
	}
	if isConfigChanged(set) {
		p.Recorder.AddNote(report.NoteProjectRules, "the change modifies %s, and that version was not applied; to apply it, set trust_change", reviewconfig.FileName)
		if isPatch(set) { // the working tree may contain the patch already
			return ProjectConfig{}, nil
		}
	}
	return readConfigs(ctx, set.Diff.Base, roots)
}

func readConfigs(ctx context.Context, files *workspace.Workspace, roots []string) (combined ProjectConfig, err error) {
	files = files.WithoutExclusions()
	for _, root := range roots {
		configPath := files.DisplayPath(filepath.Join(root, reviewconfig.FileName))
		file, err := files.ReadFile(ctx, configPath)
		if isAbsent(err) {
			continue
		}
		var config reviewconfig.Config
		if err == nil {
			config, err = reviewconfig.Parse([]byte(file.Text))
		}
		directory := files.AbsoluteName(files.DisplayPath(root))
		if err == nil {
			_, err = files.WithExclusions(directory, config.Exclude)
		}
		if err != nil {
			return ProjectConfig{}, callerror.Invalidf("%s cannot be used: %w", configPath, err)
		}
		if len(config.Exclude) > 0 {
			combined.Exclusions = append(combined.Exclusions, collect.Exclusion{Directory: directory, Globs: config.Exclude})
		}
		combined.Dismissals = append(combined.Dismissals, config.Dismissed...)
	}
	return combined, nil
}

// OmitConfigFile keeps .ex-review.json out of a review of pending changes or files, so that
// a dismissal does not invalidate the cached review. Its secret findings remain.
func OmitConfigFile(set *document.Set) {
	if isCommitted(set) || isPatch(set) || slices.ContainsFunc(set.Subject.Files, isConfigFile) {
		return
	}
	set.Documents = slices.DeleteFunc(set.Documents, func(candidate document.Document) bool {
		if !isConfigFile(candidate.Path) || isAttachment(set, candidate.Path) {
			return false
		}
		set.Skipped = lists.AppendUnique(set.Skipped, workspace.Skip{Path: candidate.Path, Reason: "review configuration, which is applied and not sent", Expected: true})
		return true
	})
	set.Diff.Changes = lists.Filter(set.Diff.Changes, func(change gitdiff.Change) bool { return !isConfigFile(change.Path) })
}

func isConfigFile(filePath string) bool {
	return path.Base(filepath.ToSlash(filePath)) == reviewconfig.FileName
}

func isConfigChanged(set *document.Set) bool {
	return slices.ContainsFunc(set.Diff.Changes, func(change gitdiff.Change) bool { return isConfigFile(change.Path) }) ||
		slices.ContainsFunc(set.Skipped, func(skip workspace.Skip) bool { return isConfigFile(skip.Path) })
}

// isCommitted reports whether commit or compare_to selected the change of set.
func isCommitted(set *document.Set) bool {
	change := set.Subject.Change
	return change != nil && change.Commit+change.CompareTo != ""
}

// isPatch reports whether the change of set is a diff that the caller sent as text.
func isPatch(set *document.Set) bool { return set.Subject.Change == nil && set.Diff.Base != nil }

// isAbsent reports whether err means that a file does not exist, or is outside the caller's roots.
func isAbsent(err error) bool {
	return errors.Is(err, workspace.ErrNotFound) || errors.Is(err, workspace.ErrOutsideRoots)
}

// listRootDirectories returns the sorted root directories of the allowed paths.
func listRootDirectories(files *workspace.Workspace, paths []string) (roots []string) {
	for _, specifiedPath := range paths {
		if absolutePath, err := files.ResolvePath(specifiedPath); err == nil || errors.Is(err, workspace.ErrNotFound) {
			roots = append(roots, findRootDirectory(files, absolutePath))
		}
	}
	slices.Sort(roots)
	return slices.DeleteFunc(slices.Compact(roots), func(root string) bool { return root == "" })
}

// findRootDirectory returns the work tree, or else the project directory, that contains absolutePath, or "".
func findRootDirectory(files *workspace.Workspace, absolutePath string) string {
	if root := files.FindWorkTree(absolutePath); root != "" {
		return root
	}
	project, err := files.ProjectDirectory()
	if err != nil || !strings.HasPrefix(absolutePath+string(filepath.Separator), project+string(filepath.Separator)) {
		return ""
	}
	return project
}
