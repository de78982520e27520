package mcptools_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/pdftext"
	"github.com/ex-mcp/ex-mcp-server/internal/pdftext/pdftest"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestPDFIsRedactedAndSupportsFollowUps(t *testing.T) {
	f := newFixture(t, providertest.Say("Read."))
	secret := "ghp_" + strings.Repeat("aZ3kQ9", 6)
	f.writeFile("spec.pdf", pdftest.BuildDocument("Retry three times\ntoken "+secret, ""))
	first := f.mustCall("chat", object{"prompt": "Summarize", "files": "spec.pdf"})
	assert.Contains(t, f.getLastRequestText(), "[page 1]\nRetry three times\ntoken [REDACTED")
	assert.NotContains(t, f.getLastRequestText(), secret)
	assert.Contains(t, encodeJSON(first.Coverage), `"complete":false`, "on page 2", `"redactions":1`)

	followUp := object{"prompt": "How often?", "continuation_id": first.ContinuationID}
	assertEqual(t, joinNotes(f.mustCall("chat", followUp)), "")
	assertEqual(t, strings.Count(f.getLastRequestText(), "Retry three times"), 1)

	f.writeFile("spec.pdf", pdftest.BuildDocument("", "Retry five times"))
	assert.Contains(t, encodeJSON(f.mustCall("chat", followUp).Coverage), `"complete":false`, "on page 1")
	assert.Contains(t, f.getLastRequestText(), "Retry five times")
}

func TestPDFFollowsTheFileRules(t *testing.T) {
	f := newFixture(t, providertest.Say("Read."))
	f.writeFile("spec.pdf", pdftest.BuildDocument("First line\nSecond line"))
	for _, arguments := range []object{{"files": "."}, {"files": []string{"pay.go", "spec.pdf"}, "exclude": "*.pdf"}, {"files": "spec.pdf:3"}} {
		assertEqual(t, f.mustCall("chat", mergeObjects(arguments, object{"prompt": "Summarize"})).Coverage.Complete, true)
		assert.NotContains(t, f.getLastRequestText(), "First line")
	}
	assert.Contains(t, f.getLastRequestText(), "Second line")

	f.writeFile("damaged.pdf", "%PDF-1.7\n")
	f.writeFile("large.pdf", "%PDF-1.7\n")
	if err := os.Truncate(filepath.Join(f.directory, "large.pdf"), pdftext.MaxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	result := f.mustCall("chat", object{"prompt": "Summarize", "files": []string{"pay.go", "damaged.pdf", "large.pdf"}})
	assert.Contains(t, encodeJSON(result.Coverage), `"complete":false`, "damaged or unsupported PDF", "limit of 64 MiB")
}

func TestFindingInAPDFIsFixedByANewVersion(t *testing.T) {
	response := formatResponse(newFinding("high", "No retry limit", "spec.pdf", 2, "Retry without a limit"))
	f := newFixture(t, providertest.Replies(providertest.Reply{Text: response}, providertest.Reply{Text: cleanResponse}))
	f.writeFile("spec.pdf", pdftest.BuildDocument("Retry without a limit"))
	first := f.mustCall("codereview", object{"files": "spec.pdf"})
	f.writeFile("spec.pdf", pdftest.BuildDocument("Stop after three attempts"))
	assert.Contains(t, encodeJSON(f.mustCall("codereview", object{"continuation_id": first.ContinuationID})), `"status":"fixed"`, `"verdict":"clean"`)
}

func TestChallengeChecksQuotesOfAPDF(t *testing.T) {
	f := newFixture(t, providertest.Say(formatResponse(newFinding("high", "Retries are limited", "spec.pdf", 2, "Retry three times"))))
	f.writeFile("spec.pdf", pdftest.BuildDocument("Retry three times"))
	first := f.mustCall("challenge", object{"prompt": "Retries are unlimited", "files": "spec.pdf"})
	assert.Contains(t, encodeJSON(first), `"citation":"matched"`, `"complete":true`)
	assert.Contains(t, f.getLastRequestText(), "Try to refute it", "Retries are unlimited")
	second := f.mustCall("challenge", object{"prompt": "Check again", "continuation_id": first.ContinuationID})
	assert.Contains(t, encodeJSON(second), `"citation":"matched"`, `"verdict":"findings"`)
	f.mustCall("challenge", object{"prompt": "A claim needs no files"})
}
