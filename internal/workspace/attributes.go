package workspace

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// directoryAttributes describes the attributes files that apply to one directory.
type directoryAttributes struct {
	workTree           string
	isRelevant         bool // a file can set a field of [git.Attributes]
	mentionsEncryption bool
}

// An attributeLoader sets the git attributes of sources. It starts git only for
// a work tree in which an attributes file is relevant.
type attributeLoader struct {
	workspace   *Workspace
	directories map[string]directoryAttributes
}

// applyAttributes sets the attributes of each source, and removes the encrypted and vendored ones.
func (w *Workspace) applyAttributes(ctx context.Context, sources []source) (allowed []source, skipped []Skip) {
	loader := attributeLoader{w, map[string]directoryAttributes{}}
	errs := loader.loadAttributes(ctx, sources)
	allowed = sources[:0]
	for i, file := range sources {
		switch {
		case errs[i] != nil:
			skipped = append(skipped, Skip{Path: w.DisplayPath(file.path), Reason: errs[i].Error()})
		case file.attributes.IsEncrypted():
			skipped = append(skipped, Skip{Path: w.DisplayPath(file.path), Reason: ErrEncrypted.Error(), Expected: !file.isExplicit})
		case file.attributes.Vendored && file.dependencyDirectory != "":
			skipped = append(skipped, Skip{Path: w.DisplayPath(file.dependencyDirectory), Reason: ReasonDependency, Expected: true})
		default:
			allowed = append(allowed, file)
		}
	}
	return allowed, skipped
}

// loadAttributes returns, by index, an error for each source that may be encrypted and whose attributes git cannot read.
func (l attributeLoader) loadAttributes(ctx context.Context, sources []source) map[int]error {
	indexesByWorkTree := map[string][]int{}
	for i, file := range sources {
		if directory := l.inspectDirectory(filepath.Dir(file.path)); directory.isRelevant && directory.workTree != "" {
			indexesByWorkTree[directory.workTree] = append(indexesByWorkTree[directory.workTree], i)
		}
	}
	errs := map[int]error{}
	for root, indexes := range indexesByWorkTree {
		paths := lists.Map(indexes, func(i int) string { return makeGitPath(root, sources[i].path) })
		attributes, err := git.Repository{Root: root}.ReadAttributes(ctx, paths)
		for pathIndex, i := range indexes {
			sources[i].attributes = attributes[paths[pathIndex]]
			if err != nil && l.inspectDirectory(filepath.Dir(sources[i].path)).mentionsEncryption {
				errs[i] = fmt.Errorf("not sent, because .gitattributes assigns an encrypting filter and git cannot determine to which files: %w", err)
			}
		}
	}
	return errs
}

func (l attributeLoader) inspectDirectory(directory string) directoryAttributes {
	result, isCached := l.directories[directory]
	if isCached || l.workspace.policy.isTooBroad(directory) {
		return result
	}
	paths := []string{filepath.Join(directory, ".gitattributes")}
	if git.IsWorkTreeRoot(directory) {
		result.workTree = directory
		paths = append(paths, git.Repository{Root: directory}.FindLocalAttributesFile())
	} else {
		result = l.inspectDirectory(filepath.Dir(directory))
	}
	for _, path := range paths {
		if result.workTree == "" {
			break
		}
		content, _ := l.workspace.readContent(source{path: path, boundary: filepath.Dir(path)}) // most directories have no such file
		result.isRelevant = result.isRelevant || git.MentionsAttributes(content.Text)
		result.mentionsEncryption = result.mentionsEncryption || git.MentionsEncryption(content.Text)
	}
	l.directories[directory] = result
	return result
}
