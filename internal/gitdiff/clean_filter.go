package gitdiff

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

const lfsPointerPrefix = "version https://git-lfs.github.com/spec/"

// removeUnchangedFilteredFiles removes the files under a clean filter that show no
// evidence of a change. Git runs with filters disabled, so it reports such a file
// as modified whenever its modification time differs from that in the index.
func (f *entryFilter) removeUnchangedFilteredFiles(ctx context.Context, entries []entry) ([]entry, error) {
	isUnverified := func(e entry) bool {
		return e.stage == Unstaged && e.status == statusModified && e.after.mode != git.ModeSymlink && f.repository.HasCleanFilter(e.attributes.Filter)
	}
	if !slices.ContainsFunc(entries, isUnverified) {
		return entries, nil
	}
	indexedStats, err := f.repository.readIndexedStats(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		if !isUnverified(e) || ctx.Err() != nil {
			return false
		}
		if pointer := readObject(f.objects, e.before.objectID).Text; strings.HasPrefix(pointer, lfsPointerPrefix) {
			return f.matchesLFSPointer(e, pointer)
		}
		if info, err := os.Lstat(f.repository.makeAbsolute(e.path)); err == nil && indexedStats[e.path].size != 0 {
			if indexed := indexedStats[e.path]; indexed.size != uint32(info.Size()) {
				return false
			} else if indexed.modTime.Equal(info.ModTime()) && e.before.mode == e.after.mode {
				return true
			}
		}
		f.addSkip(e.path, workspace.Skip{Reason: fmt.Sprintf(
			"its modification time changed, but a content change cannot be confirmed without running the git filter %.50q; "+
				"run git status to refresh the index, or stage the file", e.attributes.Filter)})
		return true
	}), ctx.Err()
}

// matchesLFSPointer reports whether the work tree's file has the size and SHA-256 digest in pointer.
func (f *entryFilter) matchesLFSPointer(e entry, pointer string) (isMatch bool) {
	err := f.collector.streamWorkTreeFile(f.repository, e.path, func(reader io.Reader, size int64) error {
		if !strings.Contains(pointer, fmt.Sprintf("\nsize %d\n", size)) {
			return nil
		}
		digest := sha256.New()
		_, err := io.Copy(digest, reader)
		isMatch = strings.Contains(pointer, fmt.Sprintf("\noid sha256:%x\n", digest.Sum(nil)))
		return err
	})
	return err == nil && isMatch
}

// A fileStat is the metadata that a file had in the work tree when git last updated its index entry.
type fileStat struct {
	size    uint32 // modulo 2^32; 0 if git has not examined the file
	modTime time.Time
}

func (r *repository) readIndexedStats(ctx context.Context) (map[string]fileStat, error) {
	// Each path is followed by NUL and five lines of metadata.
	output, err := r.ReadOutput(ctx, nil, "ls-files", "-z", "--debug", "--", r.formatPathspec())
	stats := map[string]fileStat{}
	for output != "" {
		var path, metadata string
		path, output, _ = strings.Cut(output, "\x00")
		metadata, output, _ = strings.Cut(output, "\tflags: ")
		_, output, _ = strings.Cut(output, "\n")
		_, modTime, _ := strings.Cut(metadata, "mtime: ")
		_, size, _ := strings.Cut(metadata, "size: ")
		var stat fileStat
		var seconds, nanoseconds int64
		// A field that cannot be parsed stays 0, which means unknown.
		_, _ = fmt.Sscanf(modTime, "%d:%d", &seconds, &nanoseconds)
		_, _ = fmt.Sscan(size, &stat.size)
		stat.modTime = time.Unix(seconds, nanoseconds)
		stats[path] = stat
	}
	return stats, err
}
