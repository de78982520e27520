package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// Notes collects the limits that a query reached and the files that it could not analyse.
type Notes struct {
	messages    []string
	isNew       func(string) bool
	fileErrors  map[*File]string
	commonNames map[string]bool
}

func newNotes() *Notes {
	return &Notes{isNew: lists.NewDuplicateFilter[string](), fileErrors: map[*File]string{}, commonNames: map[string]bool{}}
}

// Addf adds a message, unless it is a duplicate.
func (n *Notes) Addf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); n.isNew(message) {
		n.messages = append(n.messages, message)
	}
}

// AddAnalysisError records that file could not be parsed or type-checked completely.
func (n *Notes) AddAnalysisError(file *File, cause string) {
	n.fileErrors[file] = "was only partly analysed: " + Truncate(cause)
}

// AddCommonName records that name has too many definitions to list.
func (n *Notes) AddCommonName(name string) { n.commonNames[name] = true }

// List returns the notes, with a limit on each kind.
func (n *Notes) List() []string {
	var fileErrors []string
	for file, message := range n.fileErrors {
		fileErrors = append(fileErrors, file.Path+" "+message)
	}
	slices.Sort(fileErrors)
	notes := slices.Concat(TruncateList(n.messages, 10), TruncateList(fileErrors, 5))
	if len(n.commonNames) > 0 {
		notes = append(notes, "These names match too many definitions, so some approximate edges are omitted: "+
			strings.Join(TruncateList(slices.Sorted(maps.Keys(n.commonNames)), 10), ", "))
	}
	return notes
}

// TruncateList replaces the items after the first limit with their count.
func TruncateList(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}
