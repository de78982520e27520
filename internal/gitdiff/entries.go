package gitdiff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// The values of [Change.Status].
const (
	statusAdded            = "added"
	statusDeleted          = "deleted"
	statusModified         = "modified"
	statusRenamed          = "renamed"
	statusUntracked        = "untracked"
	statusConflicted       = "conflicted"
	statusModeChanged      = "mode changed"
	statusTypeChanged      = "type changed"
	statusSubmoduleChanged = "submodule changed"
)

// A version is one side of a change. If objectID is empty, it is in the work tree.
type version struct{ mode, objectID string }

var absentVersion = version{mode: git.ModeAbsent}

func newStoredVersion(mode, objectID string) version {
	if mode == git.ModeAbsent {
		return absentVersion
	}
	return version{mode, objectID}
}

func (v version) isBlob() bool { return v.objectID != "" && v.mode != git.ModeSubmodule }

// An entry is a changed file, with slash-separated paths relative to the work tree's root.
type entry struct {
	path, oldPath string
	status, stage string
	before, after version
	// intermediates are the versions between before and after in a net diff.
	intermediates     []intermediateVersion
	attributes        git.Attributes // in the work tree
	isGeneratedAtBase bool           // the base revision gives it the attribute linguist-generated
}

type intermediateVersion struct {
	version
	path, stage string
}

func newEntry(stage string, statusCode byte, path, oldPath string, before, after version) entry {
	e := entry{path: path, stage: stage, status: statusModified, before: before, after: after}
	switch {
	case statusCode == 'R':
		e.status, e.oldPath = statusRenamed, oldPath
	case statusCode == 'A' || statusCode == 'C':
		e.status, e.oldPath, e.before = statusAdded, oldPath, absentVersion
	case statusCode == 'D':
		e.status = statusDeleted
	case statusCode == 'T':
		e.status = statusTypeChanged
	case after.mode == git.ModeSubmodule:
		e.status = statusSubmoduleChanged
	}
	return e
}

// parseRawDiff parses git's raw diff format: ":MODE MODE ID ID STATUS", followed by one or two paths.
func parseRawDiff(records []string) (entries []entry, err error) {
	for len(records) > 0 {
		fields := strings.Fields(strings.TrimPrefix(records[0], ":"))
		pathCount := 1
		if len(fields) == 5 && (fields[4][0] == 'R' || fields[4][0] == 'C') {
			pathCount = 2
		}
		if len(fields) != 5 || len(records) <= pathCount {
			return nil, git.NewParseError(records[0])
		}
		var oldPath string
		if pathCount == 2 {
			oldPath = records[1]
		}
		before, after := newStoredVersion(fields[0], fields[2]), newStoredVersion(fields[1], fields[3])
		entries = append(entries, newEntry(Committed, fields[4][0], records[pathCount], oldPath, before, after))
		records = records[1+pathCount:]
	}
	return entries, nil
}

type workTreeStatus struct {
	headID           string
	staged, unstaged []entry
	nestedPaths      []string
}

// statusFieldCounts is the number of fields for each record type. The last field is the path.
var statusFieldCounts = [256]int{'?': 2, '1': 9, '2': 10, 'u': 11}

// parseStatus parses the output of "git status --porcelain=v2".
func parseStatus(records []string) (workTreeStatus, error) {
	status := workTreeStatus{headID: workspace.EmptyRevision}
	for i := 0; i < len(records); i++ {
		record := records[i]
		if id, isHead := strings.CutPrefix(record, "# branch.oid "); isHead && id != "(initial)" {
			status.headID = id
		}
		if record == "" || record[0] == '#' {
			continue
		}
		recordType := record[0]
		fields := strings.SplitN(record, " ", statusFieldCounts[recordType])
		if len(fields) == 0 || len(fields) != statusFieldCounts[recordType] || recordType != '?' && len(fields[1]) != 2 || recordType == '2' && i+1 == len(records) {
			return workTreeStatus{}, git.NewParseError(record)
		}
		var oldPath string
		if recordType == '2' {
			i++
			oldPath = records[i]
		}
		status.addRecord(recordType, fields, oldPath)
	}
	return status, nil
}

func (s *workTreeStatus) addRecord(recordType byte, fields []string, oldPath string) {
	path := fields[len(fields)-1]
	switch {
	case recordType == '?' && strings.HasSuffix(path, "/"):
		s.nestedPaths = append(s.nestedPaths, strings.TrimSuffix(path, "/"))
	case recordType == '?':
		s.unstaged = append(s.unstaged, entry{path: path, status: statusUntracked, stage: Unstaged, before: absentVersion})
	case recordType == 'u': // compares the current branch's version with the file that has conflict markers
		s.unstaged = append(s.unstaged, entry{
			path: path, status: statusConflicted, stage: Unstaged, before: newStoredVersion(fields[4], fields[8]), after: version{mode: fields[6]},
		})
	default:
		head, index, workTree := newStoredVersion(fields[3], fields[6]), newStoredVersion(fields[4], fields[7]), version{mode: fields[5]}
		if code := fields[1][0]; code != '.' {
			s.staged = append(s.staged, newEntry(Staged, code, path, oldPath, head, index))
		}
		if code := fields[1][1]; code != '.' {
			s.unstaged = append(s.unstaged, newEntry(Unstaged, code, path, oldPath, index, workTree))
		}
	}
}

func (e entry) getPreviousPath() string {
	if e.status == statusRenamed {
		return e.oldPath
	}
	return e.path
}

// mergeStages combines each file's entries, which must be ordered by stage, into one. Entries
// stay separate if one does not start at the other's result, as when the staged changes are not selected.
func mergeStages(entries []entry) (merged []entry) {
	indexByPath := map[string]int{}
	for _, e := range entries {
		i, hasEarlier := indexByPath[e.getPreviousPath()]
		if hasEarlier && merged[i].stage != e.stage && merged[i].after == e.before {
			delete(indexByPath, merged[i].path)
			merged[i] = mergeEntries(merged[i], e)
		} else {
			i = len(merged)
			merged = append(merged, e)
		}
		indexByPath[e.path] = i
	}
	return merged
}

func mergeEntries(earlier, later entry) entry {
	originalPath := earlier.getPreviousPath()
	net := later
	net.before, net.oldPath, net.stage = earlier.before, "", earlier.stage+"+"+later.stage
	_, lastStage, _ := strings.CutLast(earlier.stage, "+")
	net.intermediates = append(slices.Clip(earlier.intermediates), intermediateVersion{earlier.after, earlier.path, cmp.Or(lastStage, earlier.stage)})
	switch {
	case later.status == statusConflicted:
	case net.after == absentVersion:
		net.status, net.path = statusDeleted, originalPath
	case net.before == absentVersion:
		net.status = statusAdded
	case originalPath != net.path:
		net.status, net.oldPath = statusRenamed, originalPath
	case net.after.mode == git.ModeSubmodule:
		net.status = statusSubmoduleChanged
	default:
		net.status = statusModified
	}
	return net
}
