package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lazyregexp"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// An aacrSample is one pull request of AACR-Bench's positive_samples.json.
type aacrSample struct {
	URL          string `json:"githubPrUrl"`
	SourceCommit string `json:"source_commit"`
	TargetCommit string `json:"target_commit"`
	Comments     []struct {
		Note     string `json:"note"`
		Path     string `json:"path"`
		FromLine int    `json:"from_line"`
		ToLine   int    `json:"to_line"`
	} `json:"comments"`
}

var pullRequestURL = lazyregexp.New(`^https://github\.com/([\w-]+)/([\w.-]+)/pull/\d+`)

// parseAACR skips, with a warning, the samples whose repository or commits are not in cloneDirectory.
func parseAACR(ctx context.Context, content []byte, cloneDirectory string, warn func(string)) ([]Case, error) {
	var samples []aacrSample
	if err := json.Unmarshal(content, &samples); err != nil {
		return nil, err
	}
	var cases []Case
	var missingClones []string
	for i, sample := range samples {
		match := pullRequestURL().FindStringSubmatch(sample.URL)
		if match == nil || sample.SourceCommit == "" || sample.TargetCommit == "" {
			return nil, fmt.Errorf("AACR-Bench sample %d requires githubPrUrl, source_commit and target_commit", i+1)
		}
		converted := Case{Repository: findClone(cloneDirectory, match[1], match[2]), Base: sample.SourceCommit, Commit: sample.TargetCommit, Defects: sample.listDefects()}
		if converted.Repository == "" {
			missingClones = append(missingClones, match[1]+"/"+match[2])
		} else if converted.IsControl() {
			warn(sample.URL + " is skipped: it has no reference comment")
		} else if err := converted.resolveCommits(ctx); err != nil {
			warn(sample.URL + " is skipped: " + err.Error())
		} else {
			cases = append(cases, converted)
		}
	}
	if len(missingClones) > 0 {
		warn(fmt.Sprintf("%d of %d samples are skipped, because %s (--clones) contains no clone of %s",
			len(missingClones), len(samples), cloneDirectory, strings.Join(lists.Distinct(missingClones), ", ")))
	}
	return cases, ctx.Err()
}

func (s aacrSample) listDefects() (defects []Defect) {
	for _, comment := range s.Comments {
		if strings.TrimSpace(comment.Note) != "" {
			location := Location{comment.Path, max(1, min(comment.FromLine, comment.ToLine)), max(1, comment.FromLine, comment.ToLine)}
			defects = append(defects, Defect{Description: comment.Note, Source: sourceAACR, Locations: []Location{location}})
		}
	}
	return defects
}

func findClone(cloneDirectory, owner, name string) string {
	for _, relativePath := range []string{filepath.Join(owner, name), owner + "__" + name, name} {
		path := filepath.Join(cloneDirectory, relativePath)
		for _, marker := range []string{".git", "HEAD"} {
			if _, err := os.Stat(filepath.Join(path, marker)); err == nil {
				return path
			}
		}
	}
	return ""
}
