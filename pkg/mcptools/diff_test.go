package mcptools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestStoredDiffWithFortyContextLinesIsStillCurrent(t *testing.T) {
	store := thread.NewMemory()
	f := newFixture(t, providertest.Say(cleanResponse), mcptools.WithStore(store))
	var text, body strings.Builder
	body.WriteString("...\n")
	for number := 1; number <= 60; number++ {
		if fmt.Fprintf(&text, "line %d\n", number); number > 20 {
			fmt.Fprintf(&body, "%d|line %d\n", number, number)
		}
	}
	f.writeFile("notes.txt", text.String())
	f.commitAll()
	f.writeFile("notes.txt", text.String()+"added\n")
	body.WriteString("61+added\n")

	stored := block.New(block.Diff, "notes.txt", "unstaged, modified"+body.String())
	stored.Body = body.String()
	assert.NoError(t, store.Create(t.Context(), "old", "title", thread.Turn{
		Tool: "precommit", Messages: []provider.Message{provider.User(block.Join([]block.Block{stored}, "Review.")), {Role: provider.RoleAssistant, Text: cleanResponse}},
		State: []byte(encodeJSON(object{"version": 1, "had_text": true, "change": object{"path": f.directory, "staged": true, "unstaged": true, "context": 40}})),
	}, time.Hour))

	assertEqual(t, f.mustCall("testgen", object{"continuation_id": "old"}).Coverage.FilesInThread, 1)
	assert.NotContains(t, f.getLastRequestText(), "not part of the current change")
	assertEqual(t, f.mustCall("precommit", object{"continuation_id": "old"}).Analysis.Verdict, mcptools.VerdictClean)
}

func TestPartsKeepRelatedFilesWithTheirOwnContext(t *testing.T) {
	f := newFixtureWithWindow(t, 12_000, providertest.Say(cleanResponse))
	f.writeFile("go.mod", "module shop\n")
	f.writeFile("first.go", "package pay\n\nfunc helpFirst() { firstBody() }\n")
	f.writeFile("second.go", "package pay\n\nfunc helpSecond() { secondBody() }\n")
	f.commitAll()
	// In path order, each file is next to an unrelated one. Two files fit a part.
	for name, call := range map[string]string{"a.go": "helpFirst(); In_y()", "b.go": "helpSecond()", "tests/b_test.go": "", "y.go": ""} {
		stem, _, _ := strings.Cut(strings.TrimPrefix(name, "tests/"), ".")
		f.writeFile(name, "package pay\n\nfunc In_"+stem+"() {\n\t"+call+"\n"+strings.Repeat("\tprintln(\"a line of the function\", 1, 2, 3)\n", 160)+"}\n")
	}
	result := f.mustCall("precommit", object{})
	assertEqual(t, result.Analysis.Verdict, mcptools.VerdictClean)
	assertEqual(t, result.Coverage.Parts, 2)
	for _, request := range f.fake.Requests() {
		if text := joinMessageTexts(request); strings.Contains(text, `diff="a.go"`) {
			assert.Contains(t, text, `diff="y.go"`, "firstBody", "other parts\">\nb.go\ntests/b_test.go\n</data-")
			assert.NotContains(t, text, "secondBody")
		} else {
			assert.Contains(t, text, `diff="b.go"`, `diff="tests/b_test.go"`, "secondBody", "other parts\">\na.go\ny.go\n</data-")
			assert.NotContains(t, text, "firstBody")
		}
	}
}

func TestCommitMessageVerifiesNoFinding(t *testing.T) {
	f := newFixture(t, providertest.Say(formatResponse(newFinding("high", "Quoted", "pay.go", 1, "the subject of the commit"))))
	f.commitAll()
	f.writeFile("pay.go", paySource+"\n// A comment.\n")
	f.runGit("commit", "-qam", "the subject of the commit")
	result := f.mustCall("precommit", object{"commit": "HEAD"})
	assert.Contains(t, f.getLastRequestText(), "the subject of the commit")
	assertEqual(t, result.Analysis.Findings[0].Citation, "not_found")
}
