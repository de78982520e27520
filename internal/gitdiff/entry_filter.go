package gitdiff

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const reasonOutsideRoots = "the repository has changes outside the workspace roots, which were not reviewed; " +
	"add the repository to EX_WORKSPACE_ROOTS, or set path to review only a subdirectory"

// An entryFilter applies the workspace's rules to the entries of one repository, and records each skip.
type entryFilter struct {
	collector  *collector
	workspace  *workspace.Workspace
	repository *repository
	objects    *git.ObjectReader
	// directories has the classification of each directory that has a dependency name.
	directories map[string]directoryClass
}

type directoryClass struct{ isDependency, isTracked bool }

func newEntryFilter(c *collector, r *repository) *entryFilter {
	return &entryFilter{c, c.workspace, r, &git.ObjectReader{Repository: r.Repository}, map[string]directoryClass{}}
}

// selectEntries returns the entries whose content may be sent, with their attributes.
func (f *entryFilter) selectEntries(ctx context.Context, entries []entry) ([]entry, error) {
	var allowed []entry
	for _, e := range entries {
		if e, isAllowed := f.restrictToAllowedPaths(e); isAllowed && !f.skipDependency(ctx, e) {
			allowed = append(allowed, e)
		}
	}
	if len(allowed) > maxChangeCount {
		return nil, fmt.Errorf("more than %d changed files; set path to a subdirectory, or add generated files to .gitignore", maxChangeCount)
	}
	attributes, err := f.repository.ReadAttributes(ctx, listPaths(allowed))
	if err != nil {
		return nil, err
	}
	var selected []entry
	// A credential file keeps its classification at later stages, even after a rename.
	isEncrypted, hasSecretByCredentialPath := map[string]bool{}, map[string]bool{}
	for _, e := range allowed {
		_, wasCredential := hasSecretByCredentialPath[e.getPreviousPath()]
		e.attributes = attributes[e.path]
		switch {
		case e.attributes.IsEncrypted() || attributes[e.oldPath].IsEncrypted() || isEncrypted[e.getPreviousPath()]:
			isEncrypted[e.path] = true
			f.addSkip(e.path, workspace.Skip{Reason: workspace.ErrEncrypted.Error(), Expected: true})
		case f.skipDependency(ctx, e):
		case wasCredential || f.isCredentialFile(e.path) || f.isCredentialFile(e.oldPath):
			hasSecretByCredentialPath[e.path] = hasSecretByCredentialPath[e.path] || f.containsSecret(e)
		default:
			selected = append(selected, e)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(hasSecretByCredentialPath)) {
		f.addSkip(path, workspace.Skip{Reason: workspace.ErrCredential.Error(), Expected: true, ContainsSecret: hasSecretByCredentialPath[path]})
	}
	return f.removeUnchangedFilteredFiles(ctx, selected)
}

func listPaths(entries []entry) (paths []string) {
	for _, e := range entries {
		if paths = append(paths, e.path); e.oldPath != "" {
			paths = append(paths, e.oldPath)
		}
	}
	return lists.Distinct(paths)
}

func (f *entryFilter) addSkip(path string, skip workspace.Skip) {
	f.collector.addSkip(f.repository.makeAbsolute(path), skip)
}

// restrictToAllowedPaths reduces a rename with only one allowed path to an addition or a deletion.
func (f *entryFilter) restrictToAllowedPaths(e entry) (restricted entry, isAllowed bool) {
	isAllowed = f.checkPath(e.path)
	if e.status != statusRenamed {
		return e, isAllowed
	}
	switch isOldPathAllowed := f.checkPath(e.oldPath); {
	case isAllowed && !isOldPathAllowed:
		e.status, e.before = statusAdded, absentVersion // oldPath still identifies a renamed credential file
	case !isAllowed && isOldPathAllowed:
		e.status, e.after, e.path, e.oldPath = statusDeleted, absentVersion, e.oldPath, ""
		return e, true
	}
	return e, isAllowed
}

// checkPath reports whether path is in the repository and the workspace roots and is not excluded, and otherwise records a skip.
func (f *entryFilter) checkPath(path string) bool {
	switch {
	case !filepath.IsLocal(path):
		f.addSkip(".", workspace.Skip{Reason: fmt.Sprintf("git lists the path %.200q, which is outside the repository", path)})
	case errors.Is(f.workspace.CheckAccess(f.repository.makeAbsolute(path)), workspace.ErrOutsideRoots):
		f.addSkip(".", workspace.Skip{Reason: reasonOutsideRoots})
	case f.workspace.IsExcluded(f.repository.makeAbsolute(path)):
		f.addSkip(path, workspace.NewExclusionSkip(""))
	default:
		return true
	}
	return false
}

func (f *entryFilter) isCredentialFile(path string) bool {
	if path == "" {
		return false
	}
	err := f.workspace.CheckAccess(f.repository.makeAbsolute(path))
	return secrets.IsCredentialFile(path) || err != nil && !errors.Is(err, workspace.ErrOutsideRoots)
}

// containsSecret scans the new version of a credential file locally. An unreadable file counts as containing a secret.
func (f *entryFilter) containsSecret(e entry) bool {
	if e.after == absentVersion {
		return false
	}
	var content fileContent
	if e.after.isBlob() {
		content = readObject(f.objects, e.after.objectID)
	} else {
		content = f.collector.loadContent(f.repository, e, e.after, nil)
	}
	credentialPath := e.path
	if secrets.IsCredentialFile(e.oldPath) {
		credentialPath = e.oldPath
	}
	return content.err != nil || f.workspace.Redactor().ContainsSecret(credentialPath, content.Text)
}

// skipDependency reports whether e is in a dependency directory below the selected
// path, and records the skip. Skipping a tracked directory makes coverage incomplete.
func (f *entryFilter) skipDependency(ctx context.Context, e entry) bool {
	components := strings.Split(e.path, "/")
	for i, name := range components[:len(components)-1] {
		if !workspace.HasDependencyName(name) {
			continue
		}
		directory := strings.Join(components[:i+1], "/")
		if len(f.repository.makeAbsolute(directory)) <= len(f.repository.selectedPath) {
			continue
		}
		class := f.classifyDirectory(ctx, directory, e.status != statusUntracked)
		if !class.isDependency && !e.attributes.Vendored {
			continue
		}
		skip := workspace.Skip{Reason: workspace.ReasonDependency, Expected: !class.isTracked}
		if class.isTracked {
			skip.Reason += " that git tracks, with changes; set path to it to review them"
		}
		f.addSkip(directory, skip)
		return true
	}
	return false
}

func (f *entryFilter) classifyDirectory(ctx context.Context, directory string, hasTrackedEntry bool) directoryClass {
	class, isCached := f.directories[directory]
	if isCached {
		return class
	}
	if class.isTracked = hasTrackedEntry; !hasTrackedEntry {
		trackedPaths, err := f.repository.ReadRecords(ctx, "ls-files", "-z", "--", git.FormatPathspec(directory))
		class.isTracked = err != nil || len(trackedPaths) > 0
	}
	class.isDependency = workspace.IsDependencyDirectory(f.repository.makeAbsolute(directory), class.isTracked)
	f.directories[directory] = class
	return class
}

// selectNestedRepositories returns the repositories at paths whose changes may be sent.
func (f *entryFilter) selectNestedRepositories(ctx context.Context, paths []string) (nested []*repository) {
	for _, path := range paths {
		root := f.repository.makeAbsolute(path)
		switch resolvedRoot, _ := filepath.EvalSymlinks(root); {
		case resolvedRoot != root || !git.IsWorkTreeRoot(root):
		case !f.checkPath(path):
		case git.IsLinkedWorkTree(root):
			f.addSkip(path, workspace.Skip{Reason: workspace.ReasonWorkTree, Expected: true})
		case f.skipDependency(ctx, entry{path: path + "/", status: statusUntracked}):
		case f.isCredentialFile(path):
			f.addSkip(path, workspace.Skip{Reason: workspace.ErrCredential.Error(), Expected: true})
		default:
			nested = append(nested, &repository{Repository: git.Repository{Root: root}, selectedPath: root, isNested: true})
		}
	}
	return nested
}
