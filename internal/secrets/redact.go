// Package secrets replaces keys and passwords in text with a marker, and
// identifies credential files. docs/privacy.md describes the method.
package secrets

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// minKnownLength prevents a short configured key from matching parts of ordinary words.
	minKnownLength = 8
	// maxScanCount bounds the rescans for secrets that an adjacent secret had masked.
	maxScanCount = 8
)

// Hit describes one redacted value. Threads store it, so the JSON names are fixed.
type Hit struct {
	Kind string `json:"Kind"`
	Line int    `json:"Line"` // 1-based
	More int    `json:"More"` // number of additional lines, as in a private key
	// Uncertain means that the value was redacted as a precaution and must not be reported as a finding.
	Uncertain bool `json:"Uncertain,omitempty"`
}

// A Redactor is safe for concurrent use. A nil Redactor has no known values.
type Redactor struct{ knownValues []string }

// New returns a Redactor that also replaces every occurrence of knownValues, plain
// or escaped. Values shorter than 8 bytes and dummy keys such as "not-needed" are ignored.
func New(knownValues ...string) *Redactor {
	r := &Redactor{}
	for _, value := range knownValues {
		if value = strings.TrimSpace(value); len(value) >= minKnownLength && !isDummyKey(value) {
			quoted := strconv.Quote(value)
			r.knownValues = append(r.knownValues, value, quoted[1:len(quoted)-1], url.QueryEscape(value))
		}
	}
	slices.Sort(r.knownValues)
	r.knownValues = slices.Compact(r.knownValues)
	return r
}

// Redact replaces each secret in text with [REDACTED:kind]. Line numbers are preserved,
// valid JSON stays valid, and text without a secret is returned without allocation.
func (r *Redactor) Redact(text string) (string, []Hit) { return r.redactText(text, scanOptions{}) }

// RedactFile is Redact for the content of a file. filePath determines whether an unquoted word
// is a variable or a literal, and whether the file contains translations, examples or a single secret.
func (r *Redactor) RedactFile(filePath, content string) (string, []Hit) {
	return r.redactText(content, selectScanOptions(filePath))
}

// RedactKeys replaces only the known values and the keys in a vendor's format.
// It is for file names and for model output, in which passwords are examples.
func (r *Redactor) RedactKeys(text string) string {
	redacted, _ := r.redactText(text, scanOptions{keysOnly: true})
	return redacted
}

// scanOptions describes the origin of a text.
type scanOptions struct {
	keysOnly      bool
	isConfig      bool   // an unquoted word is a literal
	isSource      bool   // an unquoted word is an identifier
	isTranslation bool   // a plain word beside "password" is a label
	isExample     bool   // a test or documentation file, in which a human-chosen password is not a finding
	isSingleValue bool   // the path names a secret, so a lone word is that secret
	separator     string // the field separator, if the text is a table
}

func (r *Redactor) redactText(text string, options scanOptions) (string, []Hit) {
	var hits []Hit
	for range maxScanCount {
		s := scanner{source: source{options, text}}
		if r != nil {
			s.findKnownValues(r.knownValues)
		}
		s.findTokens()
		if !options.keysOnly {
			s.findPatches()
			s.findKeywords()
			s.findSymbolPasswords()
			s.findSingleValue()
			s.findTableColumns()
		}
		if len(s.spans) == 0 {
			break
		}
		text, hits = s.replaceSpans(hits)
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return a.Line - b.Line })
	return text, hits
}
