// Package reviewconfig parses and updates a repository's .ex-review.json.
package reviewconfig

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
)

// FileName is the name of the file, which is in the root directory of a repository.
const FileName = ".ex-review.json"

// IDLength is the number of hexadecimal digits in a finding's id.
const IDLength = 12

// Config is the content of the file. It cannot set a provider, URL, model or limit,
// because the author of the repository is not necessarily the user.
type Config struct {
	// Exclude lists globs, relative to the repository's root, of files that are not reviewed.
	Exclude   []string    `json:"exclude,omitempty"`
	Dismissed []Dismissal `json:"dismissed,omitempty"`
}

// A Dismissal keeps one finding from counting toward the verdict.
type Dismissal struct {
	ID string `json:"id"`
	// Severity is the highest severity that is dismissed. If it is empty, every severity is.
	Severity string `json:"severity,omitempty"`
	// File and Title identify the finding to a reader. They are not compared.
	File   string `json:"file,omitempty"`
	Title  string `json:"title,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Parse decodes the bytes of the file. An empty file is an empty Config.
func Parse(data []byte) (config Config, err error) {
	text := textfile.Decode(data)
	if len(bytes.TrimSpace(text)) == 0 {
		return config, nil
	}
	err = json.Unmarshal(text, &config, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		return Config{}, fmt.Errorf(`%s has the unknown key %q; remove it: the file accepts only "exclude" and "dismissed" `+
			`(entries with id, severity, file, title and reason), and cannot set a provider, URL, model or limit`, FileName, semantic.JSONPointer.LastToken())
	}
	if err != nil {
		return Config{}, fmt.Errorf(`%s is invalid: %w; the format is {"exclude": ["glob"], "dismissed": [{"id": "…", "reason": "…"}]}`, FileName, err)
	}
	for i := range config.Dismissed {
		if err := config.Dismissed[i].normalize(); err != nil {
			return Config{}, fmt.Errorf("%s: entry %d of dismissed: %w", FileName, i+1, err)
		}
	}
	return config, nil
}

// ParseID returns id in lower case, or an error if it is not in the format of a finding's id.
func ParseID(id string) (string, error) {
	normalized := strings.ToLower(strings.TrimSpace(id))
	if len(normalized) != IDLength || strings.Trim(normalized, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%.40q is not a finding id; copy the %d hexadecimal digits from a review", id, IDLength)
	}
	return normalized, nil
}

func (d *Dismissal) normalize() (err error) {
	d.Severity = strings.ToLower(strings.TrimSpace(d.Severity))
	if !slices.Contains([]string{"", "critical", "high", "medium", "low"}, d.Severity) {
		return fmt.Errorf("%.40q is not a severity; use critical, high, medium or low", d.Severity)
	}
	d.ID, err = ParseID(d.ID)
	return err
}
