package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/internal/pdftext"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

// Selection is the result of [Workspace.CollectFiles].
type Selection struct {
	Files   []File
	Skipped []Skip
	// Directories has the files that only directories and globs matched. It is nil if there are none.
	Directories *Scope
	// IsDeferred is true if those files exceed the limit of [Workspace.CollectFilesWithin], and are not in Files.
	IsDeferred bool
}

// Skip is a path that is not sent.
type Skip struct {
	Path, Reason   string
	Expected       bool // coverage remains complete, as for a binary or ignored file
	Excluded       bool // it matches a glob of [Workspace.WithExclusions]
	ContainsSecret bool // a credential file that contains a secret, and is specified or not ignored by git
}

// NewExclusionSkip returns the Skip for an excluded file.
func NewExclusionSkip(path string) Skip {
	return Skip{Path: path, Reason: ReasonExcluded, Expected: true, Excluded: true}
}

// NewClassSkip returns the Skip for a lock, generated or minified file.
func NewClassSkip(path string, class Class) Skip {
	return Skip{Path: path, Reason: string(class) + ", content omitted; specify it individually to send it", Expected: true}
}

// ReasonBinaryArgument is the reason to skip a binary file that the caller specified individually.
const ReasonBinaryArgument = "binary file that is not text, a PDF, or a PNG, JPEG, GIF or WebP image; convert it to one of those"

// NewCredentialSkip returns the Skip for a credential file whose content the caller supplied.
func NewCredentialSkip(redactor *secrets.Redactor, path, content string) Skip {
	return Skip{Path: path, Reason: ErrCredential.Error(), ContainsSecret: redactor.ContainsSecret(path, content)}
}

// ErrSizeLimit is the error for a selection or diff that exceeds [MaxTotalBytes].
var ErrSizeLimit = fmt.Errorf("more than the limit of %d MiB of text for one call; specify fewer files", MaxTotalBytes>>20)

// A directoryResult is a directory or glob argument and the files that it matched.
type directoryResult struct {
	argument      string
	paths         []string
	hasExclusions bool
}

// CollectFiles reads files, directories and globs. It returns each file once, in
// the order of paths, with each directory sorted. It returns an error only if
// ctx is done or a limit is exceeded.
func (w *Workspace) CollectFiles(ctx context.Context, paths []string) (Selection, error) {
	return w.CollectFilesWithin(ctx, paths, math.MaxInt)
}

// CollectFilesWithin is like [Workspace.CollectFiles], but defers the files of directories and globs if they
// contain at least maxDirectoryBytes of text. It then has read about that much, and redacted none of it.
func (w *Workspace) CollectFilesWithin(ctx context.Context, paths []string, maxDirectoryBytes int) (Selection, error) {
	if len(paths) > maxPathCount {
		return Selection{}, fmt.Errorf("more than %d paths; specify their directories, or use globs", maxPathCount)
	}
	collector := fileCollector{walker: walker{workspace: w}, isIncluded: map[string]bool{}}
	if err := collector.listSources(ctx, lists.Distinct(paths)); err != nil {
		return Selection{}, err
	}
	sources, attributeSkips := w.applyAttributes(ctx, removeDuplicateSources(collector.files))
	directorySources := lists.Filter(sources, func(file source) bool { return !file.isExplicit })
	selection := Selection{Directories: collector.newDirectoryScope(directorySources)}
	isSent := make(map[string]bool, len(sources))
	files, readSkips, err := collector.readSources(ctx, sources, maxDirectoryBytes)
	if selection.IsDeferred = errors.Is(err, errDirectoryLimit); selection.IsDeferred {
		for _, file := range directorySources {
			isSent[file.path] = true
		}
		files, readSkips, err = collector.readSources(ctx, lists.Filter(sources, func(file source) bool { return file.isExplicit }), math.MaxInt)
	}
	if err != nil {
		return Selection{}, err
	}
	for _, file := range files {
		isSent[file.AbsolutePath], collector.isIncluded[file.Path] = true, true
	}
	// One argument can include a file that another skips, such as an ignored file.
	skipped := slices.DeleteFunc(collector.skipped, func(skip Skip) bool { return collector.isIncluded[skip.Path] })
	skipped = slices.Concat(skipped, collector.scanCredentials(ctx), attributeSkips, readSkips)
	for _, directory := range collector.directories {
		if !directory.hasExclusions && !slices.ContainsFunc(directory.paths, func(path string) bool { return isSent[path] }) {
			skipped = append(skipped, Skip{Path: directory.argument, Reason: "matches no text file; check the path, and specify a file that git ignores individually"})
		}
	}
	selection.Files, selection.Skipped = files, lists.Distinct(skipped)
	return selection, ctx.Err()
}

var errDirectoryLimit = errors.New("the directories exceed maxDirectoryBytes")

// newDirectoryScope returns the scope that has exactly files, or nil if there are none.
func (c *fileCollector) newDirectoryScope(files []source) *Scope {
	if len(files) == 0 {
		return nil
	}
	return &Scope{workspace: c.workspace, getTargets: func() []target { return nil }, fileList: newFileList(files)}
}

// A fileCollector contains the state of one [Workspace.CollectFiles] call.
type fileCollector struct {
	walker
	directories []directoryResult
	isIncluded  map[string]bool // by display path
	// credentialArguments maps the path of a specified credential file to the arguments that resolve to it.
	credentialArguments map[string][]string
}

func (c *fileCollector) listSources(ctx context.Context, paths []string) error {
	targets, errs := make([]target, len(paths)), make([]error, len(paths))
	if err := parallel.ForEach(ctx, len(paths), func(i int) error {
		targets[i], errs[i] = c.workspace.resolveTarget(paths[i])
		return nil
	}); err != nil {
		return err
	}
	for i, path := range paths {
		argument := formatUnresolvedPath(path)
		switch {
		case errs[i] != nil:
			c.skipped = append(c.skipped, Skip{Path: argument, Reason: errs[i].Error()})
		case targets[i].mode.IsDir():
			start, firstSkip := len(c.files), len(c.skipped)
			if err := c.walkTarget(ctx, targets[i]); err != nil {
				return err
			}
			c.directories = append(c.directories, directoryResult{
				argument:      argument,
				paths:         lists.Map(c.files[start:], func(file source) string { return file.path }),
				hasExclusions: slices.ContainsFunc(c.skipped[firstSkip:], func(skip Skip) bool { return skip.Excluded }),
			})
		default:
			c.addExplicitFile(argument, targets[i])
		}
	}
	return nil
}

func (c *fileCollector) addExplicitFile(argument string, file target) {
	explicit, err := newExplicitSource(file.location)
	switch {
	case c.workspace.IsExcluded(file.path) || c.workspace.IsExcluded(file.specifiedPath):
		c.skipped = append(c.skipped, NewExclusionSkip(c.workspace.DisplayPath(file.path)))
	case errors.Is(err, ErrCredential) && file.mode.IsRegular():
		if c.credentialArguments == nil {
			c.credentialArguments = map[string][]string{}
		}
		c.credentialArguments[file.path] = append(c.credentialArguments[file.path], argument)
		c.credentials = append(c.credentials, explicit)
	case err != nil:
		c.skipped = append(c.skipped, Skip{Path: argument, Reason: err.Error()})
	default:
		explicit.lineRanges = file.lineRanges
		c.files = append(c.files, explicit)
		if file.specifiedPath != file.path {
			c.isIncluded[c.workspace.DisplayPath(file.specifiedPath)] = true // a symbolic link that was followed
		}
	}
}

// scanCredentials returns a Skip for each credential file. The secrets of a file
// that git encrypts are not exposed by the repository, so it is not scanned.
func (c *fileCollector) scanCredentials(ctx context.Context) []Skip {
	plaintextFiles, skipped := c.workspace.applyAttributes(ctx, removeDuplicateSources(c.credentials))
	for _, file := range plaintextFiles {
		if ctx.Err() != nil {
			break
		}
		skip := Skip{Reason: ErrCredential.Error(), Expected: !file.isExplicit, ContainsSecret: c.containsSecret(file)}
		paths := c.credentialArguments[file.path]
		if paths == nil {
			paths = []string{c.workspace.DisplayPath(file.path)}
		}
		for _, skip.Path = range paths {
			skipped = append(skipped, skip)
		}
	}
	return skipped
}

// containsSecret scans a credential file locally. An unreadable file counts as containing a secret.
func (c *fileCollector) containsSecret(file source) bool {
	content, err := c.workspace.readContent(file)
	return err != nil || c.workspace.config.Redactor.ContainsSecret(file.path, content.Text)
}

func removeDuplicateSources(sources []source) (distinct []source) {
	indexByPath := make(map[string]int, len(sources))
	for _, file := range sources {
		key := makePathKey(file.path) + "\x00" + file.lineRanges
		if i, isSeen := indexByPath[key]; isSeen && (distinct[i].path == file.path || isSameFile(distinct[i].path, file.path)) {
			distinct[i].isExplicit = distinct[i].isExplicit || file.isExplicit
			if file.dependencyDirectory == "" {
				distinct[i].dependencyDirectory = ""
			}
			continue
		}
		indexByPath[key] = len(distinct)
		distinct = append(distinct, file)
	}
	return distinct
}

// readSources reads all of sources before it redacts any, so that little work is lost if they exceed a limit.
func (c *fileCollector) readSources(ctx context.Context, sources []source, maxDirectoryBytes int) ([]File, []Skip, error) {
	files, errs := make([]File, len(sources)), make([]error, len(sources))
	var totalBytes, directoryBytes atomic.Int64
	err := parallel.ForEach(ctx, len(sources), func(i int) error {
		file, err := c.readUnredactedFile(ctx, sources[i])
		files[i], errs[i] = file, err
		exceedsTotal := totalBytes.Add(int64(len(file.Text))) > MaxTotalBytes
		if !file.Explicit && file.Class == "" {
			directoryBytes.Add(int64(len(file.Text)))
		}
		switch {
		case !sources[i].isExplicit && (directoryBytes.Load() >= int64(maxDirectoryBytes) || exceedsTotal && maxDirectoryBytes < math.MaxInt):
			return errDirectoryLimit
		case exceedsTotal:
			return ErrSizeLimit
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var skipped []Skip
	for i, readErr := range errs {
		if readErr == nil {
			continue
		}
		skip := Skip{Path: c.workspace.DisplayPath(sources[i].path), Reason: readErr.Error(), Expected: errors.Is(readErr, ErrBinary)}
		if skip.Expected && sources[i].isExplicit {
			skip.Reason, skip.Expected = ReasonBinaryArgument, false
		}
		skipped = append(skipped, skip)
	}
	files = slices.DeleteFunc(files, func(file File) bool { return file.AbsolutePath == "" })
	return files, skipped, parallel.ForEach(ctx, len(files), func(i int) error {
		c.workspace.finishFile(&files[i])
		return nil
	})
}

func (c *fileCollector) readUnredactedFile(ctx context.Context, fileSource source) (File, error) {
	content, err := c.workspace.readContent(fileSource)
	file := fileSource.newUnredactedFile(content)
	if fileSource.isExplicit && errors.Is(err, ErrBinary) {
		var extracted pdftext.Document
		extracted, err = c.workspace.extractPDFText(ctx, fileSource)
		file.Text, file.Omissions = extracted.Text, extracted.Omissions
	}
	if err == nil && fileSource.lineRanges != "" {
		file.LineRanges, err = parseLineRanges(fileSource.lineRanges)
		err = cmp.Or(err, checkLineRanges(file.LineRanges, file.Text))
	}
	if err != nil {
		return File{}, err
	}
	return file, nil
}

// ReadFile reads one file under the same rules as [Workspace.CollectFiles], but treats a PDF as binary.
// If it does not exist, the error wraps [ErrNotFound].
func (w *Workspace) ReadFile(ctx context.Context, path string) (File, error) {
	file, err := w.findSource(ctx, path)
	if err != nil {
		return File{}, err
	}
	return w.readFile(file)
}

func (w *Workspace) findSource(ctx context.Context, path string) (source, error) {
	resolved, err := w.findLocation(path)
	if err != nil {
		return source{}, err
	}
	if w.IsExcluded(resolved.path) || w.IsExcluded(resolved.specifiedPath) {
		return source{}, errors.New(ReasonExcluded)
	}
	file, err := newExplicitSource(resolved)
	if err != nil {
		return source{}, err
	}
	allowed, skipped := w.applyAttributes(ctx, []source{file})
	if len(skipped) > 0 {
		return source{}, errors.New(skipped[0].Reason)
	}
	return allowed[0], nil
}
