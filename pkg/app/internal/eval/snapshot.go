package eval

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
)

const sha256HexLength = 64

func isBareRepository(directory string) bool {
	_, headErr := os.Stat(filepath.Join(directory, "HEAD"))
	_, objectsErr := os.Stat(filepath.Join(directory, "objects"))
	return headErr == nil && objectsErr == nil
}

// withSnapshot calls use with the root of a temporary repository that shares the objects of
// evalCase.Repository. It has no work tree files and no ref but HEAD, which is evalCase.Commit.
func withSnapshot(ctx context.Context, evalCase Case, use func(root string) error) error {
	output, err := git.Repository{Root: evalCase.Repository}.ReadOutput(ctx, nil, "rev-parse", "--git-common-dir")
	if err != nil {
		return err
	}
	gitDirectory := filepath.Clean(strings.TrimSuffix(output, "\n"))
	if !filepath.IsAbs(gitDirectory) {
		gitDirectory = filepath.Join(evalCase.Repository, gitDirectory)
	}
	files := map[string]string{
		"HEAD":                    evalCase.Commit + "\n",
		"objects/info/alternates": filepath.Join(gitDirectory, "objects") + "\n",
		"refs/.keep":              "",
	}
	if len(evalCase.Commit) == sha256HexLength {
		files["config"] = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	if shallowCommits, err := os.ReadFile(filepath.Join(gitDirectory, "shallow")); err == nil {
		files["shallow"] = string(shallowCommits)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	temporaryDirectory, err := os.MkdirTemp("", "ex-mcp-eval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporaryDirectory)
	root := filepath.Join(temporaryDirectory, "project") // a constant name keeps requests reproducible
	for name, content := range files {
		path := filepath.Join(root, ".git", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return use(root)
}
