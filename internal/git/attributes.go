package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Attributes contains the git attributes of one path that affect how it is read.
type Attributes struct {
	Filter    string // the name of the filter driver
	Encoding  string // working-tree-encoding
	Vendored  bool   // linguist-vendored
	Generated bool   // linguist-generated
}

var attributeNames = []string{"filter", "working-tree-encoding", "linguist-vendored", "linguist-generated"}

var encryptingFilterPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)crypt|cipher|secret|sops|vault|gpg|pgp|openssl|strongbox|redact|seal|\b(r?age|enc|aes)\b`)
})

// IsEncrypted reports whether the name of the filter driver identifies an encryption tool.
func (a Attributes) IsEncrypted() bool {
	return a.Filter != "" && encryptingFilterPattern().MatchString(a.Filter)
}

// MentionsAttributes reports whether the text of an attributes file can set a field of [Attributes].
func MentionsAttributes(text string) bool {
	return slices.ContainsFunc(attributeNames, func(name string) bool { return strings.Contains(text, name) })
}

// MentionsEncryption reports whether the text of an attributes file assigns an encrypting filter.
func MentionsEncryption(text string) bool {
	for field := range strings.FieldsSeq(text) {
		if driver, isFilter := strings.CutPrefix(field, "filter="); isFilter && (Attributes{Filter: driver}).IsEncrypted() {
			return true
		}
	}
	return false
}

// FindLocalAttributesFile returns the path of the repository's info/attributes file, which may not exist.
func (r Repository) FindLocalAttributesFile() string {
	directory := findGitDirectory(r.Root)
	if content, err := os.ReadFile(filepath.Join(directory, "commondir")); err == nil {
		directory = filepath.Join(directory, strings.TrimSpace(string(content)))
	}
	return filepath.Join(directory, "info", "attributes")
}

// ReadAttributes returns the work tree's attributes for each of paths, which are
// slash-separated and relative to the root.
func (r Repository) ReadAttributes(ctx context.Context, paths []string) (map[string]Attributes, error) {
	return r.checkAttributes(ctx, paths)
}

// ReadAttributesAt is like [Repository.ReadAttributes], with the .gitattributes files of
// revision, or of the index if revision is empty.
func (r Repository) ReadAttributesAt(ctx context.Context, revision string, paths []string) (map[string]Attributes, error) {
	if revision == "" {
		return r.checkAttributes(ctx, paths, "--cached")
	}
	// check-attr accepts a revision only since git 2.40, so it is given a temporary index.
	directory, err := os.MkdirTemp("", "ex-index")
	if err != nil {
		return nil, fmt.Errorf("cannot create a temporary git index: %w", err)
	}
	defer os.RemoveAll(directory)
	r.indexFile = filepath.Join(directory, "index")
	r.configArguments = slices.Concat(r.configArguments, []string{"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"})
	if _, err := r.ReadOutput(ctx, nil, "read-tree", "--no-recurse-submodules", revision); err != nil {
		return nil, err
	}
	return r.checkAttributes(ctx, paths, "--cached")
}

func (r Repository) checkAttributes(ctx context.Context, paths []string, flags ...string) (map[string]Attributes, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// --all omits unspecified attributes, so the output is empty for most paths.
	arguments := append([]string{"check-attr", "-z", "--stdin", "--all"}, flags...)
	output, err := r.ReadOutput(ctx, strings.NewReader(strings.Join(paths, "\x00")+"\x00"), arguments...)
	if err != nil {
		return nil, err
	}
	attributesByPath := map[string]Attributes{}
	for record := range slices.Chunk(splitRecords(output), 3) {
		if len(record) < 3 {
			return nil, NewParseError(record[0])
		}
		path, name, value := record[0], record[1], record[2]
		if value == "unset" || value == "false" || !slices.Contains(attributeNames, name) {
			continue
		}
		attributes := attributesByPath[path]
		switch name {
		case "filter":
			attributes.Filter = value
		case "working-tree-encoding":
			attributes.Encoding = value
		case "linguist-vendored":
			attributes.Vendored = true
		case "linguist-generated":
			attributes.Generated = true
		}
		attributesByPath[path] = attributes
	}
	return attributesByPath, nil
}
