// Package eval measures how many known defects a model finds in past commits, with the
// precommit tool and with a plain diff.
package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
)

const caseFileVersion = 1

// A Case is one change to review. A case without defects is a control.
type Case struct {
	Repository string `json:"repository"`
	// Base, if set, makes the change the range Base..Commit.
	Base    string   `json:"base,omitempty"`
	Commit  string   `json:"commit"`
	Defects []Defect `json:"defects,omitempty"`
}

// A Defect is a known fault that the change of a [Case] introduced.
type Defect struct {
	Description string `json:"description"`
	// Fix is the commit that repaired the defect, if there is one.
	Fix       string     `json:"fix,omitempty"`
	Source    string     `json:"source,omitempty"`
	Locations []Location `json:"locations"`
}

// The values of [Defect.Source].
const (
	sourceReference = "reference"
	sourceBlame     = "blame"
	sourceAACR      = "aacr-bench"
)

// A Location is an inclusive range of lines in the reviewed version of a file.
type Location struct {
	File      string `json:"file"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
}

type caseFile struct {
	Version int    `json:"version"`
	Cases   []Case `json:"cases"`
}

// IsControl reports whether c has no known defect.
func (c Case) IsControl() bool { return len(c.Defects) == 0 }

// formatRevision returns the commit argument of precommit.
func (c Case) formatRevision() string {
	if c.Base == "" {
		return c.Commit
	}
	return c.Base + ".." + c.Commit
}

func (c Case) String() string { return fmt.Sprintf("%s@%.10s", c.Repository, c.Commit) }

// SaveCases writes cases to a new file at path.
func SaveCases(path string, cases []Case) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("the case file %s already exists; delete it or specify another path", path)
	}
	encoded, err := json.MarshalIndent(caseFile{caseFileVersion, cases}, "", "  ")
	if err != nil {
		return err
	}
	return privatefile.Create(path, append(encoded, '\n'))
}

// LoadCases reads a file that [SaveCases] wrote, or an AACR-Bench data set. Relative repository
// paths start at cloneDirectory, or at the file's directory if that is empty.
func LoadCases(ctx context.Context, path, cloneDirectory string, warn func(string)) ([]Case, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if cloneDirectory == "" {
		cloneDirectory = filepath.Dir(path)
	}
	if cloneDirectory, err = filepath.Abs(cloneDirectory); err != nil {
		return nil, err
	}
	var cases []Case
	if content = bytes.TrimSpace(textfile.Decode(content)); bytes.HasPrefix(content, []byte("[")) {
		cases, err = parseAACR(ctx, content, cloneDirectory, warn)
	} else {
		cases, err = parseCaseFile(ctx, content, cloneDirectory)
	}
	if err != nil {
		return nil, fmt.Errorf("case file %s: %w", path, err)
	}
	return cases, nil
}

func parseCaseFile(ctx context.Context, content []byte, cloneDirectory string) ([]Case, error) {
	var file caseFile
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields() // a misspelled "defects" would turn a case into a control
	if err := decoder.Decode(&file); err != nil {
		return nil, err
	}
	if decoder.More() {
		return nil, errors.New("there is text after the JSON object; specify --cases once for each file")
	}
	if file.Version != caseFileVersion {
		return nil, fmt.Errorf("version is %d; expected %d", file.Version, caseFileVersion)
	}
	for i := range file.Cases {
		loaded := &file.Cases[i]
		if !filepath.IsAbs(loaded.Repository) {
			loaded.Repository = filepath.Join(cloneDirectory, loaded.Repository)
		}
		if err := errors.Join(loaded.validateDefects(), loaded.resolveCommits(ctx)); err != nil {
			return nil, fmt.Errorf("case %d: %w", i+1, err)
		}
	}
	return file.Cases, nil
}

func (c Case) validateDefects() error {
	for i, defect := range c.Defects {
		if len(defect.Locations) == 0 || slices.ContainsFunc(defect.Locations, func(location Location) bool {
			return location.File == "" || location.StartLine < 1 || location.EndLine < location.StartLine
		}) {
			return fmt.Errorf("defect %d requires locations, each with a file and 1 <= start_line <= end_line", i+1)
		}
	}
	return nil
}

// resolveCommits replaces each revision of c with its full commit ID.
func (c *Case) resolveCommits(ctx context.Context) error {
	revisions := []*string{&c.Commit}
	if c.Base != "" {
		revisions = append(revisions, &c.Base)
	}
	for i := range c.Defects {
		if c.Defects[i].Fix != "" {
			revisions = append(revisions, &c.Defects[i].Fix)
		}
	}
	for _, revision := range revisions {
		commitID, err := resolveCommit(ctx, c.Repository, *revision)
		if err != nil {
			return err
		}
		*revision = commitID
	}
	return nil
}

// CheckDistinct returns an error if cases contains a change twice, which would count it twice.
func CheckDistinct(cases []Case) error {
	isFirst := lists.NewDuplicateFilter[string]()
	for _, evalCase := range cases {
		if !isFirst(evalCase.formatRevision()) {
			return fmt.Errorf("the case %s occurs twice; list all defects of a commit in one case", evalCase)
		}
	}
	return nil
}
