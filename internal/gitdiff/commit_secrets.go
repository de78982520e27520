package gitdiff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// maxScannedBytes limits the total size of the file versions that a secretScan reads.
const maxScannedBytes = 1 << 30

var errScanLimit = fmt.Errorf("their file versions exceed %d GiB; review fewer commits, or exclude large data files", maxScannedBytes>>30)

// A commitEntry is a file that one commit changed.
type commitEntry struct {
	entry
	commitID string
	parents  []version // the file in each parent commit
}

// A secretScan finds the secrets that a reviewed commit adds and a later one removes.
// The net diff does not contain them, but a push publishes them.
type secretScan struct {
	*entryFilter
	// netVersions are the versions of each path that the net diff compares.
	netVersions map[string][]version
	byteCount   atomic.Int64
}

// A scanResult is the result for one commitEntry.
type scanResult struct {
	secrets       []SecretLine
	originalLines []string // the unredacted line of each secret
	err           error
}

// scanCommits adds the secrets of the commits between r.baseID and r.headID that netEntries do not contain.
// If a version cannot be scanned, it adds a skip that makes coverage incomplete.
func (c *collector) scanCommits(ctx context.Context, r *repository, netEntries []entry) {
	// The filter records its skips in a separate collector, because they are not files of the diff.
	filter := newEntryFilter(&collector{options: c.options, workspace: c.workspace}, r)
	scan := &secretScan{entryFilter: filter, netVersions: map[string][]version{}}
	for _, e := range netEntries {
		scan.netVersions[e.path] = append(scan.netVersions[e.path], e.before, e.after)
		if e.oldPath != "" {
			scan.netVersions[e.oldPath] = append(scan.netVersions[e.oldPath], e.before, e.after)
		}
	}
	entries, err := scan.listEntries(ctx)
	results := make([]scanResult, len(entries))
	if err == nil {
		err = parallel.ForEach(ctx, len(entries), func(i int) error {
			if results[i] = scan.scanEntry(entries[i]); scan.byteCount.Load() > maxScannedBytes {
				return errScanLimit
			}
			return nil
		})
	}
	if err != nil {
		c.addSkip(r.selectedPath, workspace.Skip{Reason: "the reviewed commits were not scanned for secrets: " + err.Error()})
	}
	isNewLine := lists.NewDuplicateFilter[[3]string]()
	for i, result := range results {
		if result.err != nil && !errors.Is(result.err, workspace.ErrBinary) {
			c.addSkip(r.makeAbsolute(entries[i].path), workspace.Skip{
				Reason: fmt.Sprintf("its version in commit %s was not scanned for secrets: %v", AbbreviateID(entries[i].commitID), result.err),
			})
		}
		for j, secret := range result.secrets {
			if isNewLine([3]string{secret.Path, secret.Kind, result.originalLines[j]}) {
				c.diff.UnsentSecrets = append(c.diff.UnsentSecrets, secret)
			}
		}
	}
}

// listEntries returns the file versions to scan, oldest first.
func (s *secretScan) listEntries(ctx context.Context) ([]commitEntry, error) {
	entries, err := s.repository.listCommitEntries(ctx)
	entries = lists.Filter(entries, func(e commitEntry) bool {
		return e.after.isBlob() && !slices.Contains(s.netVersions[e.path], e.after) && s.checkPath(e.path)
	})
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	attributes, err := s.repository.ReadAttributes(ctx, lists.Distinct(lists.Map(entries, func(e commitEntry) string { return e.path })))
	return lists.Filter(entries, func(e commitEntry) bool {
		e.attributes = attributes[e.path]
		return !e.attributes.IsEncrypted() && !s.skipDependency(ctx, e.entry)
	}), err
}

func (s *secretScan) scanEntry(e commitEntry) (result scanResult) {
	content := readObject(s.objects, e.after.objectID)
	if s.byteCount.Add(int64(len(content.Text))); content.err != nil {
		return scanResult{err: content.err}
	}
	path := s.workspace.DisplayPath(s.repository.makeAbsolute(e.path))
	if s.isCredentialFile(e.path) || s.isCredentialFile(e.oldPath) {
		if !s.containsSecret(e.entry) {
			return result
		}
		// No line is returned, because redaction may miss a value of a credential file.
		secret := SecretLine{Path: path, Stage: Committed, CommitID: e.commitID}
		secret.Kind, secret.Line = "credential file", 1
		return scanResult{secrets: []SecretLine{secret}, originalLines: []string{""}}
	}
	scanned := newFileVersion(e.path, content.Text, s.workspace.Redactor())
	if len(scanned.hits) == 0 {
		return result
	}
	isKnownLine := map[string]bool{}
	for _, known := range lists.Distinct(slices.Concat(e.parents, s.netVersions[e.path])) {
		if known.isBlob() {
			addLines(isKnownLine, readObject(s.objects, known.objectID).Text)
		}
	}
	for _, hit := range scanned.selectUnknownHits(isKnownLine) {
		result.secrets = append(result.secrets, SecretLine{Hit: hit, Path: path, Stage: Committed, CommitID: e.commitID, Text: scanned.redacted.getLine(hit.Line - 1)})
		result.originalLines = append(result.originalLines, scanned.original.getLine(hit.Line-1))
	}
	return result
}

// listCommitEntries returns the files that each commit between r.baseID and r.headID changes, oldest
// first. For a merge, it returns those that differ from all parents. A single commit has no entries, because it is the net diff.
func (r *repository) listCommitEntries(ctx context.Context) ([]commitEntry, error) {
	if r.baseID == workspace.EmptyRevision {
		return nil, nil
	}
	ids, err := r.ReadOutput(ctx, nil, "rev-list", "--topo-order", "--reverse", r.headID, "^"+r.baseID, "--")
	if err != nil || strings.Count(ids, "\n") < 2 {
		return nil, err
	}
	output, err := r.ReadOutput(ctx, strings.NewReader(ids),
		"diff-tree", "--stdin", "--root", "-r", "-c", "-z", "--raw", "--no-abbrev", "--find-renames", "--", r.formatPathspec())
	if err != nil {
		return nil, err
	}
	return parseCommitEntries(strings.Split(output, "\x00"))
}

// parseCommitEntries parses commit IDs, each followed by raw diff records. The record of
// a commit with N parents has N colons, N+1 modes, N+1 object IDs and a status.
func parseCommitEntries(records []string) (entries []commitEntry, err error) {
	var commitID string
	for i := 0; i < len(records); i++ {
		metadata := strings.TrimLeft(records[i], ":")
		parentCount := len(records[i]) - len(metadata)
		if parentCount == 0 {
			commitID = records[i]
			continue
		}
		fields := strings.Fields(metadata)
		if len(fields) != 2*parentCount+3 || i+2 >= len(records) {
			return nil, git.NewParseError(records[i])
		}
		e := commitEntry{commitID: commitID}
		for parent := range parentCount {
			e.parents = append(e.parents, newStoredVersion(fields[parent], fields[parentCount+1+parent]))
		}
		if status := fields[len(fields)-1]; parentCount == 1 && status[0] == 'R' {
			i++
			e.oldPath = records[i]
		}
		i++
		e.path, e.after = records[i], newStoredVersion(fields[parentCount], fields[2*parentCount+1])
		entries = append(entries, e)
	}
	return entries, nil
}
