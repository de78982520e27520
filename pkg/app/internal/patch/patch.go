package patch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

// A Patch accumulates the fixes of findings. Each fix is included completely or not at all.
type Patch struct {
	resolver         *Resolver
	workingDirectory string
	// rootDirectory is the base of the patch's paths. The first fix determines it.
	rootDirectory string
	files         []*sourceFile
	editsByFile   map[*sourceFile][]includedEdit
}

type includedEdit struct {
	locatedEdit
	findingID string
}

// New returns an empty patch for a user in workingDirectory, which must contain no symbolic link.
func New(resolver *Resolver, workingDirectory string) *Patch {
	return &Patch{resolver: resolver, workingDirectory: workingDirectory, editsByFile: map[*sourceFile][]includedEdit{}}
}

// AddFix includes the edits of finding, or returns the reason why it includes none of them.
func (p *Patch) AddFix(ctx context.Context, finding report.Finding) error {
	edits, err := p.resolver.locateEdits(ctx, finding.Edits)
	if err != nil || len(edits) == 0 {
		return err
	}
	rootDirectory := cmp.Or(p.rootDirectory, p.selectRootDirectory(edits[0].file.absolutePath))
	// Two findings can propose the same edit.
	edits = slices.DeleteFunc(edits, func(edit locatedEdit) bool {
		return slices.ContainsFunc(p.editsByFile[edit.file], func(included includedEdit) bool { return included.equals(edit) })
	})
	for _, edit := range edits {
		if makeRelativePath(rootDirectory, edit.file.absolutePath) == "" {
			return fmt.Errorf("%s is outside %s, and a patch has one root directory; review it separately", edit.source.File, rootDirectory)
		}
		for _, included := range p.editsByFile[edit.file] {
			if included.overlaps(edit) {
				return fmt.Errorf("%s: the edit overlaps the fix for %s; apply the patch and review again", edit.source.File, included.findingID)
			}
		}
	}
	p.rootDirectory = rootDirectory
	for _, edit := range edits {
		if p.editsByFile[edit.file] == nil {
			p.files = append(p.files, edit.file)
		}
		p.editsByFile[edit.file] = append(p.editsByFile[edit.file], includedEdit{edit, finding.ID})
	}
	return nil
}

// selectRootDirectory returns the directory from which git apply resolves paths in the
// working directory, if it contains absolutePath, and otherwise the one for absolutePath.
func (p *Patch) selectRootDirectory(absolutePath string) string {
	if root := cmp.Or(findWorkTree(p.workingDirectory), p.workingDirectory); makeRelativePath(root, absolutePath) != "" {
		return root
	}
	return cmp.Or(findWorkTree(filepath.Dir(absolutePath)), filepath.Dir(absolutePath))
}

// GetRequiredDirectory returns the directory in which git apply must run, or "" if the
// working directory is suitable. Git silently skips the files outside its working directory.
func (p *Patch) GetRequiredDirectory() string {
	for _, file := range p.files {
		if makeRelativePath(p.workingDirectory, file.absolutePath) == "" {
			return p.rootDirectory
		}
	}
	return ""
}

// Format returns the patch in git's format, or "" if it has no fix,
// and the paths of the files from which it contains a secret.
func (p *Patch) Format() (diff string, pathsWithSecrets []string, err error) {
	var output strings.Builder
	for _, file := range p.files {
		var edits []udiff.Edit
		for _, included := range p.editsByFile[file] {
			edits = append(edits, included.Edit)
		}
		path := makeRelativePath(p.rootDirectory, file.absolutePath)
		oldLabel, newLabel := quoteGitPath("a/"+path), quoteGitPath("b/"+path)
		hunks, hasSecret, err := file.formatHunks(oldLabel, newLabel, edits)
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", path, err)
		}
		if hasSecret {
			pathsWithSecrets = append(pathsWithSecrets, path)
		}
		fmt.Fprintf(&output, "diff --git %s %s\n%s", oldLabel, newLabel, hunks)
	}
	return output.String(), pathsWithSecrets, nil
}

// quoteGitPath applies git's C-style quoting if path needs it. It also escapes "#",
// which can start a CI logging command.
func quoteGitPath(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\#`, b) >= 0 {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	if escaped.Len() == len(path) && !strings.Contains(path, " ") {
		return path
	}
	return `"` + escaped.String() + `"`
}
