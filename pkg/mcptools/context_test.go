package mcptools_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const refundSource = "package billing\n\nfunc ComputeRefund(invoice Invoice) int {\n\treturn invoice.Total * 2\n}\n"

// newLargeFixture has about 90,000 tokens in big/, whose last file is about refunds.
func newLargeFixture(t *testing.T, window int, script providertest.Script, options ...mcptools.Option) *fixture {
	f := newFixtureWithWindow(t, window, script, options...)
	f.writePackage("big", 60, 100)
	f.writeFile("big/zz/billing.go", refundSource)
	return f
}

func buildFakeToken() string { return "ghp_" + strings.Repeat("aB3dE6gH9", 4) }

func TestDirectoryIsRankedOnlyIfItExceedsALimit(t *testing.T) {
	for name, testCase := range map[string]struct {
		window, fileCount, maxTokens int
		tool                         string
		arguments                    object
		isRanked                     bool
	}{
		"fits":           {200_000, 60, 200_000, "chat", nil, false},
		"exceeds window": {20_000, 60, 17_500, "chat", nil, true},
		"context_tokens": {200_000, 60, 4000, "chat", object{"context_tokens": 3000}, true},
		"large analyze":  {1_000_000, 120, 1_000_000, "analyze", nil, false},
		"large debug":    {1_000_000, 120, 43_000, "debug", nil, true},
		"review":         {200_000, 60, 200_000, "codereview", object{"context_tokens": 3000}, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLargeFixture(t, testCase.window, providertest.Say(cleanResponse))
			f.writePackage("big", testCase.fileCount, 100)
			coverage := f.mustCall(testCase.tool, mergeObjects(object{"prompt": "Why are refunds doubled?", "files": "big"}, testCase.arguments)).Coverage
			assert.Contains(t, f.getLastRequestText(), "invoice.Total * 2")
			assertEqual(t, coverage.Complete, !testCase.isRanked)
			assertEqual(t, strings.Contains(f.getLastRequestText(), `text="repository map"`), testCase.isRanked)
			assertEqual(t, coverage.FilesSent+coverage.FilesInPart+coverage.FilesRankedOut, testCase.fileCount+1)
			if tokens := provider.EstimateRequest(f.fake.Requests()[0]); tokens > testCase.maxTokens {
				t.Errorf("the request has %d tokens, expected at most %d", tokens, testCase.maxTokens)
			}
		})
	}
}

// For any sizes, a request fits its limits, and the coverage lists exactly the lines that it contains.
func TestRankedCoverageMatchesRequestForRandomSizes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 25 {
		f := newFixtureWithWindow(t, 4000+random.IntN(20_000), providertest.Say(cleanResponse))
		lineCounts := map[string]int{}
		for fileIndex := range 1 + random.IntN(20) {
			name := fmt.Sprintf("src/f%d.py", fileIndex)
			lineCounts[name] = 1 + random.IntN(1+random.IntN(600))
			var text strings.Builder
			for number := 1; number <= lineCounts[name]; number++ {
				fmt.Fprintf(&text, "%s%s <%s:%d>\n", strings.Repeat(" ", random.IntN(3)), []string{"refund", "世界", "other words"}[random.IntN(3)], name, number)
			}
			f.writeFile(name, text.String())
		}
		coverage := f.mustCall([]string{"chat", "debug"}[random.IntN(2)], object{"prompt": "refund", "files": "src", "context_tokens": 500 + random.IntN(20_000)}).Coverage
		if tokens, limit := provider.EstimateRequest(f.fake.Requests()[0]), f.fake.Known[0].InputLimit(); tokens > limit {
			t.Fatalf("%d tokens exceed the input limit of %d", tokens, limit)
		}
		requestText := f.getLastRequestText()
		expected := report.Coverage{}
		for name, lineCount := range lineCounts {
			switch sentCount := strings.Count(requestText, "<"+name+":"); sentCount {
			case lineCount:
				expected.FilesSent++
			case 0:
				expected.FilesRankedOut++
			default:
				expected.FilesInPart++
			}
		}
		assertEqual(t, [3]int{coverage.FilesSent, coverage.FilesInPart, coverage.FilesRankedOut}, [3]int{expected.FilesSent, expected.FilesInPart, expected.FilesRankedOut})
		assertEqual(t, coverage.Complete, expected.FilesSent == len(lineCounts))
		for _, entry := range coverage.Ranges {
			assertRangesWereSent(t, requestText, entry)
		}
	}
}

func assertRangesWereSent(t *testing.T, requestText, entry string) {
	t.Helper()
	name, ranges, _ := strings.Cut(entry, ":")
	lineCount := 0
	for item := range strings.SplitSeq(ranges, ",") {
		bounds := strings.Split(item, "-")
		start, _ := strconv.Atoi(bounds[0])
		end, _ := strconv.Atoi(bounds[len(bounds)-1])
		assert.Contains(t, requestText, fmt.Sprintf("<%s:%d>", name, start), fmt.Sprintf("<%s:%d>", name, end))
		lineCount += end - start + 1
	}
	assertEqual(t, strings.Count(requestText, "<"+name+":"), lineCount)
}

func TestCallWithoutFilesRanksTheProject(t *testing.T) {
	const trace = "panic: boom\n\t/home/ci/build/big/f041.go:77 +0x1d"
	const frameLine = `41, "at line", 77)`
	for name, testCase := range map[string]struct {
		tool      string
		arguments object
		defaults  mcptools.Defaults
		isSent    bool
	}{
		"debug":              {"debug", nil, mcptools.Defaults{}, true},
		"attached trace":     {"debug", object{"prompt": "Why?", "attachments": []object{{"name": "out.txt", "content": trace}}}, mcptools.Defaults{}, true},
		"explore false":      {"debug", object{"explore": false}, mcptools.Defaults{}, false},
		"default false":      {"debug", nil, mcptools.Defaults{Explore: new(false)}, false},
		"chat":               {"chat", nil, mcptools.Defaults{}, false},
		"chat with explore":  {"chat", object{"explore": true}, mcptools.Defaults{}, true},
		"tool needing files": {"testgen", object{"explore": true}, mcptools.Defaults{}, true},
	} {
		t.Run(name, func(t *testing.T) {
			testCase.defaults.ContextTokens = 2000
			f := newLargeFixture(t, 200_000, providertest.Say(cleanResponse), mcptools.WithDefaults(testCase.defaults))
			f.mustCall(testCase.tool, mergeObjects(object{"prompt": trace}, testCase.arguments))
			assertEqual(t, strings.Contains(f.getLastRequestText(), frameLine), testCase.isSent)
			assertEqual(t, len(f.fake.Requests()[0].Tools) > 0, testCase.isSent)
			assertEqual(t, len(f.getLastRequestText()) < 15_000, true)
		})
	}
}

func TestRankingAppliesFileRulesAndRedaction(t *testing.T) {
	f := newLargeFixture(t, 200_000, providertest.Say(cleanResponse))
	f.writeFile("refund.go", "package refund\n\nconst refundToken = \""+buildFakeToken()+"\"\n")
	f.writeFile(".gitignore", "ignored/\n")
	for _, name := range []string{".env", "ignored/refund.go", "private/refund.go", "node_modules/refund/index.js"} {
		f.writeFile(name, "refund=FORBIDDEN\n")
	}
	coverage := f.mustCall("debug", object{"prompt": "refund token", "exclude": "private", "context_tokens": 3000}).Coverage
	assert.Contains(t, f.getLastRequestText(), "refundToken")
	assert.NotContains(t, f.getLastRequestText(), "FORBIDDEN", buildFakeToken(), "private/")
	assertEqual(t, [2]int{coverage.Redactions, coverage.FilesExcluded}, [2]int{1, 1})
}

func TestRankedChatReadsOnlyTheSpecifiedPaths(t *testing.T) {
	for path, isReadable := range map[string]bool{"big/f059.go": true, "pay.go": false, "big/f058.go": false} {
		f := newLargeFixture(t, 20_000, providertest.Replies(providertest.Call("read_file", encodeJSON(object{"path": path})), providertest.Reply{Text: "Done."}))
		f.commitAll()
		coverage := f.mustCall("chat", object{"prompt": "refund", "files": "big", "exclude": "f058.go"}).Coverage
		assertEqual(t, slices.Contains(coverage.FilesRead, path), isReadable)
	}
}

func TestFollowUpRanksAgainAndSendsOnlyNewRanges(t *testing.T) {
	f := newLargeFixture(t, 200_000, nil, mcptools.WithDefaults(mcptools.Defaults{ContextTokens: 4000}))
	f.writeFile("big/zz/mail.go", "package billing\n\nfunc SendReminder() { dial(\"smtp\") }\n")
	first := f.mustCall("chat", object{"prompt": "Why are refunds doubled?", "explore": true})
	assert.NotContains(t, f.getLastRequestText(), "SendReminder")

	coverage := f.mustCall("chat", object{"prompt": "And reminders of refunds?", "continuation_id": first.ContinuationID}).Coverage
	assert.Contains(t, f.getLastMessageText(), "SendReminder")
	assert.NotContains(t, f.getLastMessageText(), "ComputeRefund")
	assertEqual(t, coverage.Complete, false)
	assertEqual(t, coverage.FilesSent+coverage.FilesInThread+coverage.FilesInPart+coverage.FilesRankedOut, 63)

	assertNote(t, f.mustCall("chat", object{"prompt": "More?", "continuation_id": first.ContinuationID, "explore": false}), report.NoteInputNotInThread)
}

func TestLineRanges(t *testing.T) {
	f := newLargeFixture(t, 200_000, providertest.Say(cleanResponse))
	result := f.mustCall("codereview", object{"files": "big/f001.go:10-12,103-999"})
	assert.Contains(t, f.getLastRequestText(), "\n10|", "\n12|", "\n104|}")
	assert.NotContains(t, f.getLastRequestText(), "\n9|", "\n13|")
	assertEqual(t, encodeJSON(result.Coverage), `{"complete":true,"files_sent":0,"files_in_part":1,"ranges":["big/f001.go:10-12,103-104"]}`)

	f.writeFile("big/f001.go", strings.Repeat("outside\n", 9)+"edited\n")
	f.mustCall("chat", object{"prompt": "And now?", "continuation_id": result.ContinuationID})
	assert.Contains(t, f.getLastMessageText(), "10|edited")
	assert.NotContains(t, f.getLastMessageText(), "outside")

	for path, expected := range map[string]string{"pay.go:9-12": "ends at line 5", "pay.go:4-2": "invalid line range", "pay.go:0": "invalid line range", "big:1-2": "one file", "no.go:1-2": "not found"} {
		f.expectError("chat", object{"prompt": "Look", "files": path}, expected)
	}
}

func TestGeneratedContentIsOmittedUnlessSpecified(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	contents := map[string]string{
		"yarn.lock":  "BULK\ntoken = \"" + buildFakeToken() + "\"\n",
		"api.pb.go":  "// Code generated by protoc. DO NOT EDIT.\npackage BULK\n",
		"app.min.js": strings.Repeat("BULK();", 200),
		"n.ipynb":    "{\"cells\": [{\n\"outputs\": [\n{\"text\": \"BULK\"}\n],\n\"source\": [\"plot()\"]\n}]}\n",
	}
	for name, text := range contents {
		f.writeFile(name, text)
	}
	result := f.mustCall("secaudit", object{"files": "."})
	assert.NotContains(t, f.getLastRequestText(), "BULK")
	assert.Contains(t, f.getLastRequestText(), "yarn.lock: lock file", `5|"source": ["plot()"]`)
	assertEqual(t, result.Coverage.Complete, true)
	assertEqual(t, len(result.Coverage.Skipped), len(contents))
	assertEqual(t, result.Analysis.Findings[0].File, "yarn.lock")

	f.mustCall("debug", object{"prompt": "bulk plot"})
	assert.NotContains(t, f.getLastRequestText(), "BULK")
	assert.Contains(t, f.getLastRequestText(), "plot()")
	for name := range contents {
		f.mustCall("chat", object{"prompt": "Look", "files": name})
		assert.Contains(t, f.getLastRequestText(), "BULK")
	}
}

func TestExcludeAppliesToDiffs(t *testing.T) {
	f := newFixture(t, providertest.Say(cleanResponse))
	f.commitAll()
	f.writeFile("pay.go", paySource+"// included\n")
	f.writeFile("docs/notes.md", "FORBIDDEN\n")
	coverage := f.mustCall("precommit", object{"exclude": "*.md"}).Coverage
	assert.NotContains(t, f.getLastRequestText(), "FORBIDDEN")
	assertEqual(t, encodeJSON(coverage), `{"complete":true,"files_sent":1,"files_excluded":1}`)
	f.expectError("precommit", object{"exclude": "!a"}, "negated")
}

func TestLogThatDoesNotFitIsReduced(t *testing.T) {
	f := newFixtureWithWindow(t, 8000, nil)
	var log strings.Builder
	for index := range 20_000 {
		if fmt.Fprintf(&log, "12:00:%02d INFO served request %d\n", index%60, index); index == 9000 {
			log.WriteString("12:00:00 ERROR disk quota exceeded\n")
		}
	}
	f.writeFile("server.txt", "starting\n"+log.String()+"shutting down\n")
	coverage := f.mustCall("chat", object{"prompt": "What happened?", "files": "server.txt"}).Coverage
	assert.Contains(t, f.getLastRequestText(), "1|starting", "9003|12:00:00 ERROR disk quota exceeded", "20003|shutting down", "similar lines)")
	assertEqual(t, len(f.getLastRequestText()) < 3000, true)
	assertEqual(t, coverage.Complete, false)
	assert.Contains(t, encodeJSON(coverage), "lines around errors")
}

func TestImageInFilesIsSentAsAnImage(t *testing.T) {
	f := newFixture(t, nil)
	f.fake.Known = []provider.Model{{ID: "vision", Images: true}}
	var encoded bytes.Buffer
	assert.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 8, 8))))
	f.writeFile("screenshot.png", encoded.String())
	assertEqual(t, f.mustCall("chat", object{"prompt": "Look", "files": []string{"screenshot.png", "pay.go"}}).Coverage.Complete, true)
	assertEqual(t, f.fake.Requests()[0].Messages[1].Images[0].MIME, "image/png")
}

func TestExplainMatchesTheRequestAndSendsNothing(t *testing.T) {
	f := newLargeFixture(t, 20_000, nil)
	arguments := object{"prompt": "Why are refunds doubled?", "files": "big"}
	explanation, err := f.Explain(t.Context(), "chat", []byte(encodeJSON(arguments)))
	assert.NoError(t, err)
	f.assertRequestCount(0)
	assertEqual(t, explanation.Inputs[0].Path+" "+explanation.Inputs[0].Reason, "big/zz/billing.go ranked: matching words")
	assertEqual(t, encodeJSON(explanation.Coverage), encodeJSON(f.mustCall("chat", arguments).Coverage))
	assertEqual(t, explanation.InputTokens, provider.EstimateRequest(f.fake.Requests()[0]))
	assertEqual(t, int(*explanation.InputUSD*1e6+0.5), explanation.InputTokens)
}

// newGoSourceCall returns a function that sends a question about the source of Go to a 128k model.
func newGoSourceCall(tb testing.TB) func(indexDirectory, prompt string) (*mcptools.Result, string) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	directory := filepath.Join(strings.TrimSpace(string(root)), "src")
	if _, statErr := os.Stat(filepath.Join(directory, "archive", "zip", "reader.go")); err != nil || statErr != nil {
		tb.Skip("GOROOT/src is absent")
	}
	return func(indexDirectory, prompt string) (*mcptools.Result, string) {
		fake := &providertest.Fake{Known: []provider.Model{{ID: "model", Window: 128_000}}}
		tools := mcptools.New(fake, mcptools.WithRoots(directory), mcptools.WithIndexDirectory(indexDirectory))
		result := tools.Call(tb.Context(), "chat", []byte(encodeJSON(object{"prompt": prompt, "files": directory})), nil)
		if result.IsError {
			tb.Fatal(result.Content)
		}
		return result, joinMessageTexts(fake.Requests()[0])
	}
}

const zipQuestion = "how does the zip reader find the end of the central directory?"

func TestZipReaderQuestionOverGoSource(t *testing.T) {
	sendQuestion, indexDirectory := newGoSourceCall(t), t.TempDir()
	for _, prompt := range []string{zipQuestion, "zip 读取器如何找到中央目录的末尾？"} {
		result, requestText := sendQuestion(indexDirectory, prompt)
		assert.Contains(t, requestText, "func readDirectoryEnd(", "func findSignatureInBlock(", "func findDirectory64End(")
		if size := len(encodeJSON(result.Coverage)); size > 6000 {
			t.Errorf("the coverage has %d bytes, expected at most 6000", size)
		}
	}
}

func BenchmarkRankGoSource(b *testing.B) {
	sendQuestion := newGoSourceCall(b)
	b.Run("uncached", func(b *testing.B) {
		for b.Loop() {
			sendQuestion(b.TempDir(), zipQuestion)
		}
	})
	b.Run("cached", func(b *testing.B) {
		indexDirectory := b.TempDir()
		sendQuestion(indexDirectory, zipQuestion)
		for b.Loop() {
			sendQuestion(indexDirectory, zipQuestion)
		}
	})
}

func TestSpecifiedFileThatDoesNotFitIsSentAsMatchingRanges(t *testing.T) {
	f := newFixtureWithWindow(t, 8000, nil)
	f.writePackage("big", 1, 3000)
	coverage := f.mustCall("chat", object{"prompt": "It panics at /srv/big/f000.go:2500", "files": "big/f000.go"}).Coverage
	assert.Contains(t, f.getLastRequestText(), `"at line", 2500)`)
	assert.Contains(t, encodeJSON(coverage), `"complete":false`, "ranges that match the prompt")
}

func TestRepackingKeepsTheMostRelevantFiles(t *testing.T) {
	f := newLargeFixture(t, 200_000, providertest.Replies(providertest.Reply{Err: &provider.Error{Kind: provider.ErrOverflow}}, providertest.Reply{Text: "Done."}))
	f.writeFile("big/zz/billing.go", refundSource+strings.Repeat("// padding that makes this the largest file\n", 300))
	assertEqual(t, f.mustCall("chat", object{"prompt": "Why are refunds doubled?", "files": "big"}).Coverage.Complete, false)
	assert.Contains(t, f.getLastRequestText(), refundSource)
}
