package mcptools_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func newFakeToken() string { return "ghp_" + strings.Repeat("aB3xY7", 6) }

func TestChatSendsFilesAndReportsOmissions(t *testing.T) {
	f := newFixture(t, providertest.Say("It divides by zero."))
	f.writeFile("conf.py", "token = '"+newFakeToken()+"'\n")
	f.writeFile(".env", "PLAIN=visible-only-here\n")
	result := f.mustCall("chat", object{
		"prompt": "Why? " + newFakeToken(), "files": []string{"pay.go", "gone.go", ".env"}, "absolute_file_paths": "conf.py", "colour": "red",
		"attachments": []object{{"name": "notes.txt", "content": "\ufeffone\r\ntwo"}, {"name": "prod.env", "content": "PLAIN=visible-only-here"}},
	})
	assertEqual(t, result.Status+": "+result.Content, "continuation_available: It divides by zero.")
	assert.Contains(t, f.getLastRequestText(), paySource, ">\none\ntwo", "token = '[REDACTED")
	assert.NotContains(t, f.getLastRequestText(), newFakeToken(), "visible-only-here")
	assert.Contains(t, encodeJSON(result), `"complete":false,"files_sent":3,"redactions":2`, `"path":"gone.go"`, `"path":".env"`, `"path":"prod.env"`,
		`"continuation_offer":{"continuation_id":"`+result.ContinuationID, "unknown arguments were ignored: colour", `"cost_unknown":true`)
	assertEqual(t, len(f.fake.Requests()[0].Tools), 0)
}

func TestInvalidCallSendsNoRequest(t *testing.T) {
	f := newFixtureWithWindow(t, 2000, nil)
	f.expectError("chat", object{"prompt": "Why?", "files": "gone.go"}, "no model was called", "gone.go: not found")
	f.expectError("chat", object{"files": "pay.go"}, "prompt is required")
	f.expectError("chat", object{"prompt": "Why?", "thinking_mode": "hard"}, "thinking_mode must be one of minimal")
	f.expectError("chat", object{"prompt": "Why?", "images": "pay.go"}, "image 1")
	f.expectError("chat", object{"prompt": "Why?", "continuation_id": "nope"}, "unknown or has expired")
	f.expectError("chat", object{"prompt": strings.Repeat("word ", 3000)}, "the prompt alone")
	f.expectError("chat", object{"prompt": " "}, "needs a prompt")
	assert.Contains(t, joinNotes(f.expectError("codereview", object{"attachments": object{"name": "x.py", "text": "eval(x)"}}, "content is required")), "ignored: text")
	f.expectError("codereview", object{"prompt": "Review"}, "needs files")
	f.expectError("thinkdeep", object{}, "needs a prompt")
	f.expectError("chta", object{}, "Unknown tool: chta. Did you mean chat?")
	f.assertRequestCount(0)
}

func TestLibraryReadsNoFileWithoutRoots(t *testing.T) {
	f := newFixture(t, nil)
	f.Toolset = mcptools.New(f.fake)
	f.expectError("chat", object{"prompt": "Why?", "files": f.directory + "/pay.go"}, "attachments")
	f.expectError("tracer", object{"target": "Charge", "files": f.directory}, "attachments")
	f.expectError("precommit", object{"path": f.directory}, "attachments")
	f.assertRequestCount(0)
}

func Test128kModelAccepts300KB(t *testing.T) {
	f := newFixture(t, nil)
	f.writePackage("big", 32, 210)
	result := f.mustCall("chat", object{"prompt": "Summarise", "files": "big"})
	if !result.Coverage.Complete || len(f.getLastRequestText()) < 300*1024 {
		t.Errorf("sent %d bytes: %s", len(f.getLastRequestText()), encodeJSON(result.Coverage))
	}
}

// listPackageFiles returns the paths that writePackage writes. Files that are specified individually are not ranked.
func listPackageFiles(directory string, fileCount int) (paths []string) {
	for index := range fileCount {
		paths = append(paths, fmt.Sprintf("%s/f%03d.go", directory, index))
	}
	return paths
}

func TestOversizedFilesAreSentAsOutlines(t *testing.T) {
	f := newFixtureWithWindow(t, 20_000, nil)
	f.writePackage("big", 30, 100)
	result := f.mustCall("chat", object{"prompt": "Summarise", "files": append([]string{"pay.go"}, listPackageFiles("big", 30)...)})
	assertEqual(t, result.Coverage.Complete, false)
	assertEqual(t, result.Coverage.FilesSent+len(result.Coverage.Skipped), 31)
	assert.Contains(t, f.getLastRequestText(), paySource, `outline="big/f029.go">`+"\n3|func Work29() {")
	assert.Contains(t, encodeJSON(result.Coverage), "its outline was sent")
}

func TestSkippedFilesAreGroupedByDirectory(t *testing.T) {
	f := newFixtureWithWindow(t, 4000, nil)
	f.writePackage("big", 400, 5)
	coverage := f.mustCall("chat", object{"prompt": "Summarise", "files": listPackageFiles("big", 400)}).Coverage
	total := coverage.FilesSent
	for _, skipped := range coverage.Skipped {
		total += max(skipped.Files, 1)
	}
	if total != 400 || len(coverage.Skipped) > 3 {
		t.Errorf("actual %s", encodeJSON(coverage))
	}
}

// For any file sizes, each request fits the input limit, and a file counts as sent if and only if it was sent.
func TestCoverageMatchesRequestsForRandomSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		f := newFixtureWithWindow(t, 3000+random.IntN(20_000), providertest.Say(cleanResponse))
		ends := map[string]string{}
		for fileIndex := range 1 + random.IntN(12) {
			name, line := fmt.Sprintf("src/f%d.txt", fileIndex), []string{"some words here\n", "1,2,3,", "世界\n"}[random.IntN(3)]
			ends[name] = fmt.Sprintf("END%d;", fileIndex)
			f.writeFile(name, strings.Repeat(line, random.IntN(1+random.IntN(4000)))+"\n"+ends[name])
		}
		tool := []string{"chat", "analyze", "codereview"}[random.IntN(3)]
		result := f.mustCall(tool, object{"prompt": "Look", "files": slices.Sorted(maps.Keys(ends))})
		var sent string
		for _, request := range f.fake.Requests() {
			sent += joinMessageTexts(request)
			if size, inputLimit := provider.EstimateRequest(request), f.fake.Known[0].InputLimit(); size > inputLimit {
				t.Fatalf("%s: %d tokens exceed the input limit of %d", tool, size, inputLimit)
			}
		}
		for name, end := range ends {
			if skipped := strings.Contains(encodeJSON(result.Coverage), `"`+name+`"`); skipped == strings.Contains(sent, end) || skipped && tool == "codereview" {
				t.Fatalf("%s: %s is misreported in %s", tool, name, encodeJSON(result.Coverage))
			}
		}
		assertEqual(t, result.Coverage.FilesSent+len(result.Coverage.Skipped), len(ends))
		assertEqual(t, result.Coverage.Complete, len(result.Coverage.Skipped) == 0)
	}
}

func TestOverflowIsRepacked(t *testing.T) {
	const window = 30_000 // of a model whose tokens are single bytes
	byteModel := func(request *provider.Request) providertest.Reply {
		if size := len(joinMessageTexts(request)); size > window {
			return providertest.Reply{Err: &provider.Error{Kind: provider.ErrOverflow, Tokens: size, Window: window}}
		}
		return providertest.Reply{Text: cleanResponse}
	}
	f := newFixtureWithWindow(t, window, byteModel)
	f.writePackage("big", 12, 100)
	assertEqual(t, f.mustCall("chat", object{"prompt": "Look", "files": "big"}).Coverage.Complete, false)
	review := f.mustCall("codereview", object{"files": "big"})
	if review.Analysis.Verdict != mcptools.VerdictClean || review.Coverage.FilesSent != 12 || review.Coverage.Parts < 2 {
		t.Errorf("actual %s", encodeJSON(review))
	}
}

func TestTruncationAndModelSubstitutionAreReported(t *testing.T) {
	f := newFixtureWithWindow(t, 8000, providertest.Replies(providertest.Reply{Text: "Half", Truncated: true, ServedBy: "other"}))
	result := f.mustCall("chat", object{"prompt": "Why?", "use_websearch": "true"})
	assert.Contains(t, joinNotes(result), "is incomplete", "reports that other responded", "no web search ran")
	assertEqual(t, result.Metadata.ModelUsed, "other")
}

func TestResponseRedactionRemovesKeysButNotExamplePasswords(t *testing.T) {
	const example = `password = "Tr0ub4dor&3xK9"`
	result := newFixture(t, providertest.Say(example+" "+newFakeToken())).mustCall("chat", object{"prompt": "Write a test"})
	assertEqual(t, result.Content, example+" [REDACTED:github-token]")
	assertNote(t, result, report.NoteResponseRedacted)
}

func TestDefaultsTakeEffect(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse), mcptools.WithDefaults(mcptools.Defaults{Locale: "fr-FR", Activity: true, Explore: new(true), NoProgress: true}))
	result := f.Call(context.Background(), "chat", []byte(`{"prompt":"Why?","files":"pay.go"}`), func(text string) { t.Errorf("progress: %s", text) })
	assert.Contains(t, f.getLastRequestText(), "fr-FR")
	assertEqual(t, strings.HasPrefix(encodeJSON(result), `{"activity":"chat: continuation_available`), true)
	assertEqual(t, len(f.fake.Requests()[0].Tools), 6)
	f.mustCall("codereview", object{"files": "pay.go", "explore": false})
	assertEqual(t, len(f.fake.Requests()[1].Tools), 0)
}

func TestStreamDemoReportsTheFirstChunk(t *testing.T) {
	f := newFixture(t, providertest.Replies(providertest.Reply{Text: "abcdef", ChunkSize: 2}))
	assert.Contains(t, encodeJSON(f.mustCall("stream_demo", object{"prompt": "Hi"})), `"content":"abcdef"`, `"first_chunk":"ab"`, `"chunks":3`)
	f.mustCall("stream_demo", object{"prompt": "Hi", "stream": false})
	assertEqual(t, f.fake.Requests()[1].NoStream, true)
	f.expectError("stream_demo", object{"prompt": "Hi", "provider": "zai"}, "glm", "not configured")
}

func TestStatusListsThreadsOnlyForLocalUser(t *testing.T) {
	for _, local := range []bool{true, false} {
		var options []mcptools.Option
		if local {
			options = append(options, mcptools.WithLocalUser(mcptools.LocalUser{}))
		}
		f := newFixture(t, nil, options...)
		id := f.mustCall("chat", object{"prompt": "A private matter"}).ContinuationID
		f.expectError("chat", object{"prompt": "Why?", "files": "private.go"})
		status := encodeJSON(f.mustCall("status", object{"probe": true}))
		assert.Contains(t, status, `"providers_configured":["fake"]`, `"models_available":["fake-model"]`, "The probe was answered")
		for _, private := range []string{id, "A private matter", "private.go"} {
			assertEqual(t, strings.Contains(status, private), local)
		}
	}
}
