// Package git runs read-only git commands in an untrusted repository. Git starts
// no program that the repository's configuration specifies, and does not write to the repository.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	maxOutputBytes = 256 << 20 // sufficient for a list of a million paths
	commandTimeout = 2 * time.Minute
)

// The modes of tree and index entries that are not regular files.
const (
	ModeAbsent    = "000000"
	ModeSymlink   = "120000"
	ModeSubmodule = "160000"
)

// IsCaseInsensitive is true on systems where the index, the file system and the
// caller can spell one path differently.
const IsCaseInsensitive = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

var errNotInstalled = errors.New("git is not installed, or not on the server's PATH; install it and restart the server")

// IsWorkTreeRoot reports whether directory is the root of a work tree.
func IsWorkTreeRoot(directory string) bool {
	info, err := os.Stat(filepath.Join(directory, ".git"))
	return err == nil && (info.IsDir() || info.Mode().IsRegular())
}

// IsLinkedWorkTree reports whether "git worktree add" created the work tree at root.
func IsLinkedWorkTree(root string) bool {
	_, err := os.Stat(filepath.Join(findGitDirectory(root), "commondir"))
	return err == nil
}

// findGitDirectory returns the git directory of the work tree at root. In a
// linked work tree or a submodule, .git is a file that contains its path.
func findGitDirectory(root string) string {
	directory := filepath.Join(root, ".git")
	if content, err := os.ReadFile(directory); err == nil {
		if directory = strings.TrimSpace(strings.TrimPrefix(string(content), "gitdir:")); !filepath.IsAbs(directory) {
			directory = filepath.Join(root, directory)
		}
	}
	return directory
}

// FormatPathspec returns a literal pathspec for a path relative to the work tree's root.
func FormatPathspec(relativePath string) string {
	if IsCaseInsensitive {
		return ":(literal,icase)" + filepath.ToSlash(relativePath)
	}
	return ":(literal)" + filepath.ToSlash(relativePath)
}

// NewParseError returns the error for a record of git's output that has an unknown format.
func NewParseError(record string) error {
	return fmt.Errorf("cannot parse git's output %.100q; use git 2.18 or later", record)
}

// Repository runs commands in the work tree at Root.
type Repository struct {
	Root string

	configArguments []string
	indexFile       string // overrides the repository's index
	filterDrivers   []string
}

// DisableFilters returns a copy of r that runs no filter driver. Commands that
// hash files of the work tree, such as status, require it.
func (r Repository) DisableFilters(ctx context.Context) (Repository, error) {
	keys, err := r.ReadRecords(ctx, "config", "-z", "--list", "--name-only")
	if err != nil {
		return r, err
	}
	for _, key := range keys {
		driverKey, isFilter := strings.CutPrefix(key, "filter.")
		if !isFilter {
			continue
		}
		if strings.Contains(key, "=") {
			return r, fmt.Errorf("the git configuration key %q contains '=' and cannot be overridden; rename the filter", key)
		}
		if driver, variable, _ := strings.CutLast(driverKey, "."); variable == "clean" || variable == "process" {
			r.filterDrivers = append(r.filterDrivers, driver)
		}
		r.configArguments = append(r.configArguments, "-c", key+"=") // an empty value means no command, and not required
	}
	return r, nil
}

// HasCleanFilter reports whether [Repository.DisableFilters] found a clean command for driver.
func (r Repository) HasCleanFilter(driver string) bool {
	return slices.Contains(r.filterDrivers, driver)
}

// ReadOutput runs a command and returns its standard output. stdin may be nil.
func (r Repository) ReadOutput(ctx context.Context, stdin io.Reader, arguments ...string) (string, error) {
	var output strings.Builder
	err := r.StreamOutput(ctx, stdin, func(stdout io.Reader) error {
		size, err := io.Copy(&output, io.LimitReader(stdout, maxOutputBytes))
		if size == maxOutputBytes {
			return fmt.Errorf("the output of git %s exceeds %d MiB; specify a subdirectory", arguments[0], maxOutputBytes>>20)
		}
		return err
	}, arguments...)
	if err != nil {
		return "", err
	}
	return output.String(), nil
}

// ReadRecords runs a command and splits its output at NUL bytes.
func (r Repository) ReadRecords(ctx context.Context, arguments ...string) ([]string, error) {
	output, err := r.ReadOutput(ctx, nil, arguments...)
	return splitRecords(output), err
}

func splitRecords(output string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
}

// StreamOutput runs a command and passes its standard output to read, which must
// consume all of it or return an error.
func (r Repository) StreamOutput(ctx context.Context, stdin io.Reader, read func(io.Reader) error, arguments ...string) error {
	commandCtx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command := r.newCommand(commandCtx, arguments)
	var stderr bytes.Buffer
	command.Stdin, command.Stderr = stdin, &stderr
	stdout, err := startCommand(command)
	if err != nil {
		return err
	}
	readErr := read(stdout)
	if readErr != nil {
		cancel()
	}
	err = command.Wait()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(commandCtx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("git %s timed out after %v; run it in the repository to find the cause", arguments[0], commandTimeout)
	case readErr != nil && stderr.Len() == 0:
		return readErr
	case err != nil:
		return fmt.Errorf("git %s failed: %.400s (%w)", arguments[0], strings.Join(strings.Fields(stderr.String()), " "), err)
	}
	return readErr
}

func (r Repository) newCommand(ctx context.Context, arguments []string) *exec.Cmd {
	safeArguments := []string{"--no-pager", "--work-tree=" + r.Root, "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}
	command := exec.CommandContext(ctx, "git", slices.Concat(safeArguments, r.configArguments, arguments)...)
	command.Dir = r.Root
	command.Env = r.buildEnvironment(command.Environ())
	return command
}

func startCommand(command *exec.Cmd) (stdout io.Reader, err error) {
	if stdout, err = command.StdoutPipe(); err == nil {
		err = command.Start()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errNotInstalled
	} else if err != nil {
		return nil, fmt.Errorf("cannot run git: %w", err)
	}
	return stdout, nil
}

// buildEnvironment removes the variables with which a git hook selects another
// repository, and keeps those that locate the user's configuration.
func (r Repository) buildEnvironment(inherited []string) []string {
	var environment []string
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case name == "GIT_INDEX_FILE":
			// During "git commit -a", this index contains the content to be committed.
			if indexFile, err := filepath.Abs(value); err == nil && r.ownsIndexFile(indexFile) {
				environment = append(environment, name+"="+indexFile)
			}
		case !strings.HasPrefix(name, "GIT_"), strings.HasPrefix(name, "GIT_CONFIG_"), name == "GIT_EXEC_PATH":
			environment = append(environment, entry)
		}
	}
	if r.indexFile != "" {
		environment = append(environment, "GIT_INDEX_FILE="+r.indexFile)
	}
	return append(environment, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=",
		"GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES="+filepath.Dir(r.Root), "LC_ALL=C")
}

// ownsIndexFile reports whether indexFile is in the git directory of r.
func (r Repository) ownsIndexFile(indexFile string) bool {
	gitDirectory, err := os.Stat(findGitDirectory(r.Root))
	if err != nil {
		return false
	}
	indexDirectory, err := os.Stat(filepath.Dir(indexFile))
	return err == nil && os.SameFile(gitDirectory, indexDirectory)
}
