package gitreview

import (
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

// scriptToolCalls makes the model call tools, given as pairs of a name and arguments, and then send response.
func (f *fixture) scriptToolCalls(response string, namesAndArguments ...string) {
	var reply providertest.Reply
	for i := 0; i < len(namesAndArguments); i += 2 {
		reply.ToolCalls = append(reply.ToolCalls, provider.ToolCall{Name: namesAndArguments[i], Arguments: namesAndArguments[i+1]})
	}
	f.model.SetScript(providertest.Replies(reply, providertest.Reply{Text: response}))
}

func TestDefinitionThatTheModelReadCanBeQuoted(t *testing.T) {
	f := newFixture(t, shopFiles)
	f.writeFiles(fileMap{"notes.txt": "a change\n"})
	f.scriptToolCalls(`{"completed":true,"summary":"Reviewed.","findings":[{"title":"Rounding","severity":"high","file":"fee.go","line":5,"quote":"return amount / 33","fix":"Round up."}]}`,
		"read_symbol", `{"target":"ComputeFee"}`, "read_symbol", `{"target":"ComputeFees"}`, "search", `{"pattern":"Charge\\(7"}`)
	f.runReview("precommit").assertExitCode(exitFindings).assertOutputContains(`"citation": "matched"`, `"files_read"`, `"cart.go"`).
		assertSent("3|// ComputeFee rounds down.\n4|func ComputeFee(amount int) int {\n5|\treturn amount / 33\n6|}\n</data-").
		assertSent("note=\"in: shop.Checkout 3-5\">\n4|\tCharge(7)\n").assertNotSent("func Unused")
}

func TestLongDefinitionIsTruncatedWithItsNextLine(t *testing.T) {
	f := newFixture(t, fileMap{"a.go": "package a\n\nfunc Huge() {\n" + formatLines("\tprocess(%d)", 1, 5000) + "}\n"})
	f.writeFiles(fileMap{"notes.txt": "a change\n"})
	f.scriptToolCalls(cleanReview, "read_symbol", `{"target":"Huge"}`, "read_file", `{"path":"a.go","start_line":4003,"end_line":4004}`)
	f.runReview("precommit").assertSent("process(1)", "Continue with start_line", "4003|\tprocess(4000)\n4004|\tprocess(4001)\n</data-").assertNotSent("process(3000)")
}

func TestReadToolsEndAtTheReviewedCommit(t *testing.T) {
	f := newFixture(t, shopFiles)
	f.replaceInFiles(fileMap{"fee.go": shopFiles["fee.go"]}, "33", "44")
	f.runGit("commit", "-am", "Lower the fee\n\nThe contract changed.")
	f.commitFiles(fileMap{"notes.txt": "the reviewed change\n"})
	f.replaceInFiles(fileMap{"fee.go": shopFiles["fee.go"]}, "33", "55")
	f.runGit("commit", "-am", "Later subject")
	f.scriptToolCalls(cleanReview, "history", `{"path":"fee.go","start_line":4,"end_line":6}`, "read_symbol", `{"target":"ComputeFee"}`)
	f.runReview("precommit", "--commit", "HEAD~").assertExitCode(exitClean).assertOutputContains(`"fee.go"`).
		assertSent("5|\treturn amount / 44", "\n5-5 "+f.runGit("rev-parse", "HEAD~2")[:10], "The contract changed.").assertNotSent("amount / 55", "Later subject")
}

func TestFileRulesApplyToSymbolsAndHistory(t *testing.T) {
	key := generateKey()
	f := newFixture(t, fileMap{".ex-review.json": `{"exclude":["closed.go"]}`})
	f.writeFiles(fileMap{
		".env": "VALUE=private_value\n", "closed.go": "package a\n\nfunc Closed() { private_value() }\n",
		"open.go": "package a\n\nfunc Open() string { return \"" + key + "\" }\n",
	})
	f.runGit("add", ".")
	f.runGit("commit", "-m", "Use "+key)
	f.writeFiles(fileMap{"notes.txt": "a change\n"})
	f.scriptToolCalls(cleanReview, "read_symbol", `{"target":"Closed"}`, "read_symbol", `{"target":".env:1"}`, "read_symbol", `{"target":"Open"}`,
		"history", `{"path":".env"}`, "history", `{"path":"closed.go"}`, "history", `{"path":"open.go"}`, "search", `{"pattern":"private"}`)
	f.runReview("precommit").assertExitCode(exitClean).assertSent(`func Open() string { return "[REDACTED`, "Use [REDACTED").assertNotSent(key, "private_value")
}
