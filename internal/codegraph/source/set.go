package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
)

// A Set contains the files of one tree, and loads them on demand. It serves
// one query at a time, between BeginQuery and EndQuery.
type Set struct {
	Files []*File // sorted by Location
	Notes *Notes  // of the current query

	// IsInvalid is set after an error that makes cached results unfit for another query.
	IsInvalid bool
	// DerivedSize estimates the bytes that resolvers have cached.
	DerivedSize int
	// WorkCount counts the calls and candidates that the current query has examined.
	WorkCount int

	store       *store
	revision    string
	byLocation  map[string]*File
	byDirectory map[string][]*File
	byFamily    map[string][]*File
	searches    map[searchKey][]*Definition

	wordsRestored bool
	scanCount     atomic.Int64 // files scanned since the word filters were saved

	ctx  context.Context
	read func(Entry) ([]byte, error)
}

// NewSet returns the set of files. revision is empty for files on disk.
func (l *Loader) NewSet(files []*File, revision string) *Set {
	slices.SortFunc(files, func(a, b *File) int { return cmp.Compare(a.Location, b.Location) })
	set := &Set{
		Files: files, store: l.store, revision: revision, byLocation: make(map[string]*File, len(files)),
		byDirectory: map[string][]*File{}, byFamily: map[string][]*File{}, searches: map[searchKey][]*Definition{},
	}
	for _, file := range files {
		set.byLocation[file.Location] = file
		set.byDirectory[file.Directory] = append(set.byDirectory[file.Directory], file)
		set.byFamily[file.Language.Family] = append(set.byFamily[file.Language.Family], file)
	}
	return set
}

// BeginQuery starts a query that reads files with read until ctx is cancelled.
func (s *Set) BeginQuery(ctx context.Context, read func(Entry) ([]byte, error)) {
	s.ctx, s.read, s.Notes, s.WorkCount = ctx, read, newNotes(), 0
}

// EndQuery updates the persistent index and releases the state of the query.
func (s *Set) EndQuery() {
	if s.scanCount.Swap(0) > 0 {
		s.store.saveWordFilters(s)
	}
	s.store.evictEntries()
	s.ctx, s.read, s.Notes = nil, nil, nil
}

// IsCancelled reports whether the current query was cancelled.
func (s *Set) IsCancelled() bool { return s.ctx.Err() != nil }

// GetFile returns the file at location, or nil.
func (s *Set) GetFile(location string) *File { return s.byLocation[location] }

// ListDirectory returns the files directly in directory.
func (s *Set) ListDirectory(directory string) []*File { return s.byDirectory[directory] }

// ListFamily returns the files of a family of languages.
func (s *Set) ListFamily(family string) []*File { return s.byFamily[family] }

// ListByBaseName returns the files whose last path element is name.
func (s *Set) ListByBaseName(name string) []*File {
	return lists.Filter(s.Files, func(file *File) bool { return path.Base(file.Location) == name })
}

// RunConcurrently calls run for 0 to count-1 on every core, until the query is cancelled.
func (s *Set) RunConcurrently(count int, run func(index int)) {
	_ = parallel.ForEach(s.ctx, count, func(index int) error { run(index); return nil }) // the caller of BeginQuery reports a cancellation
}

var errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxFileBytes>>20)

// ReadFile returns the text of file. On error it returns nil and records the error in file.
func (s *Set) ReadFile(file *File) (text []byte) {
	err := errTooLarge
	if file.Size <= MaxFileBytes {
		text, err = s.read(file.Entry)
	}
	if err != nil && (file.Format != FormatWords || !errors.Is(err, ErrNotText)) {
		file.readErr = err
	}
	return text
}

// Reread returns the text of a file that is already loaded. It is safe for concurrent use.
func (s *Set) Reread(file *File) ([]byte, error) { return s.read(file.Entry) }

// HasRecoveredFile reports whether read now succeeds for a file that was unreadable.
func (s *Set) HasRecoveredFile(read func(Entry) ([]byte, error)) bool {
	return slices.ContainsFunc(s.Files, func(file *File) bool {
		if file.readErr == nil || file.Size > MaxFileBytes {
			return false
		}
		_, err := read(file.Entry)
		return err == nil
	})
}

// SelectAll is the predicate that accepts every file.
func SelectAll(*File) bool { return true }

// loadFile scans file, and parses it if isSelected accepts its words.
func (s *Set) loadFile(file *File, isSelected func(*File) bool) bool {
	file.mutex.Lock()
	defer file.mutex.Unlock()
	var text []byte
	needsScan := file.words == nil
	if needsScan {
		file.scanTime = time.Now()
		text = s.ReadFile(file)
		file.words = scanWords(text)
		s.scanCount.Add(1)
	}
	if !isSelected(file) {
		return false
	}
	if file.Root == nil {
		if !needsScan {
			text = s.ReadFile(file)
		}
		file.Parse(text)
	}
	return true
}

// Load scans files, then parses and returns those that isSelected accepts.
// isSelected is called concurrently.
func (s *Set) Load(files []*File, isSelected func(*File) bool) (parsed []*File) {
	if !s.wordsRestored {
		s.wordsRestored = true
		s.store.restoreWordFilters(s)
	}
	selected := make([]bool, len(files))
	var pending []int
	for index, file := range files {
		switch {
		case file.Format == FormatNone:
		case file.words != nil && !isSelected(file):
		case file.Root != nil:
			selected[index] = true
		default:
			pending = append(pending, index)
		}
	}
	if len(pending) > 0 {
		s.RunConcurrently(len(pending), func(index int) { selected[pending[index]] = s.loadFile(files[pending[index]], isSelected) })
	}
	for index, file := range files {
		if selected[index] {
			parsed = append(parsed, file)
		}
	}
	return parsed
}

// LoadAndReport is Load for files whose errors would make the result of the query incomplete.
func (s *Set) LoadAndReport(files []*File, isSelected func(*File) bool) []*File {
	parsed := s.Load(files, isSelected)
	for _, file := range parsed {
		if file.parseError != "" {
			s.Notes.AddAnalysisError(file, file.parseError)
		}
	}
	for _, file := range files {
		if file.readErr != nil {
			s.Notes.fileErrors[file] = "was not read: " + Truncate(file.readErr.Error())
		}
	}
	return parsed
}

// FindTargets returns the traceable definitions of name in files.
func (s *Set) FindTargets(files []*File, name string) (definitions []*Definition) {
	word := HashName(name)
	for _, file := range s.LoadAndReport(files, func(file *File) bool { return file.MayDefine(word) }) {
		definitions = append(definitions, lists.Filter(file.ByName[name], (*Definition).IsTarget)...)
	}
	return definitions
}

type searchKey struct{ family, name string }

// FindCandidates returns the definitions of name in a family of languages, restricted to targets unless that is nil.
func (s *Set) FindCandidates(family, name string, targets *Targets) []*Definition {
	if targets != nil {
		return lists.Filter(targets.ByName[name], func(target *Definition) bool {
			return target.File.Language.Family == family && target.Kind != KindRemoved
		})
	}
	key := searchKey{family, name}
	definitions, isCached := s.searches[key]
	if !isCached {
		definitions = slices.Clip(s.FindTargets(s.byFamily[family], name))
		s.searches[key] = definitions
	}
	return definitions
}

// ReadManifestValues returns, by directory, the first value of key in each file called fileName.
func (s *Set) ReadManifestValues(fileName, key string) map[string]string {
	values := map[string]string{}
	for _, file := range s.ListByBaseName(fileName) {
		for line := range strings.Lines(string(s.ReadFile(file))) {
			if words := strings.Fields(strings.Replace(line, "=", " ", 1)); len(words) > 1 && words[0] == key {
				values[file.Directory] = strings.Trim(words[1], "\"'`")
				break
			}
		}
	}
	return values
}

// CountWork adds one to WorkCount.
func (s *Set) CountWork() { s.WorkCount++ }
