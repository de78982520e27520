package workspace

import (
	"context"
	"hash/fnv"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
)

// EmptyRevision is the ObjectID of a revision with no files, such as the parent of a root commit.
const EmptyRevision = "empty"

// A Revision selects a stored version of the work tree at Root.
type Revision struct {
	Root     string
	ObjectID string // a commit or tree; "" selects the index
}

// WithRevisions returns a copy of w that reads the files of each revision's work
// tree from git. If hasFallback is true, a file that the caller specifies and
// the revision does not contain is read from disk. It does no I/O.
func (w *Workspace) WithRevisions(revisions []Revision, hasFallback bool) *Workspace {
	view := *w
	view.snapshots, view.hasFallback = nil, hasFallback
	for _, revision := range revisions {
		s := &snapshot{Revision: revision, objects: &git.ObjectReader{Repository: git.Repository{Root: revision.Root}}}
		s.getTree = sync.OnceValues(s.loadTree)
		view.snapshots = append(view.snapshots, s)
	}
	return &view
}

// findSnapshot returns the innermost snapshot whose root contains absolutePath, or nil.
func (w *Workspace) findSnapshot(absolutePath string) (innermost *snapshot) {
	for _, s := range w.snapshots {
		if containsPath(s.Root, absolutePath) && (innermost == nil || len(s.Root) > len(innermost.Root)) {
			innermost = s
		}
	}
	return innermost
}

// A snapshot is the file tree of a [Revision], loaded on first use.
type snapshot struct {
	Revision
	objects *git.ObjectReader
	getTree func() (*snapshotTree, error)
}

// The maps of a snapshotTree have the path key of an absolute path as their key.
type snapshotTree struct {
	locations map[string]location
	children  map[string][]directoryEntry
}

// A storedObject is the content of a file in a snapshot.
type storedObject struct {
	reader *git.ObjectReader
	id     string
	size   int64
}

// computeVersionTime returns a time that is a hash of the content, for caches that compare modification times.
func (o *storedObject) computeVersionTime() time.Time {
	hash := fnv.New64a()
	hash.Write([]byte(o.id))
	return time.Unix(0, int64(hash.Sum64()>>1))
}

func (s *snapshot) loadTree() (*snapshotTree, error) {
	var entries []git.TreeEntry
	if s.ObjectID != EmptyRevision {
		// The result is shared by all callers, so only git's command timeout applies.
		var err error
		if entries, err = s.objects.Repository.ListTree(context.Background(), s.ObjectID); err != nil {
			return nil, err
		}
	}
	tree := &snapshotTree{locations: make(map[string]location, len(entries)), children: map[string][]directoryEntry{}}
	tree.locations[makePathKey(s.Root)] = location{path: s.Root, mode: fs.ModeDir}
	for _, entry := range entries {
		if !filepath.IsLocal(entry.Path) {
			continue
		}
		file := location{path: filepath.Join(s.Root, entry.Path), object: &storedObject{s.objects, entry.ObjectID, entry.Size}}
		switch entry.Mode {
		case git.ModeSymlink:
			file.mode = fs.ModeSymlink
		case git.ModeSubmodule:
			file.mode, file.object = fs.ModeDir, nil
		}
		tree.addLocation(file)
	}
	for _, children := range tree.children {
		slices.SortFunc(children, func(a, b directoryEntry) int { return strings.Compare(a.name, b.name) })
	}
	return tree, nil
}

// addLocation adds child and each of its ancestors that t does not contain.
func (t *snapshotTree) addLocation(child location) {
	for {
		if _, exists := t.locations[makePathKey(child.path)]; exists {
			return
		}
		t.locations[makePathKey(child.path)] = child
		parent := filepath.Dir(child.path)
		parentKey := makePathKey(parent)
		t.children[parentKey] = append(t.children[parentKey], directoryEntry{filepath.Base(child.path), child.mode, child.object})
		child = location{path: parent, mode: fs.ModeDir}
	}
}

// findLocation does not return a symbolic link, which is resolved on disk instead.
func (s *snapshot) findLocation(absolutePath string) (resolved location, isFound bool, err error) {
	tree, err := s.getTree()
	if err != nil {
		return location{}, false, err
	}
	resolved, isFound = tree.locations[makePathKey(absolutePath)]
	return resolved, isFound && resolved.mode != fs.ModeSymlink, nil
}

func (s *snapshot) readDirectory(directory string) ([]directoryEntry, error) {
	tree, err := s.getTree()
	if err != nil {
		return nil, err
	}
	return tree.children[makePathKey(directory)], nil
}
