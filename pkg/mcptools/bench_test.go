package mcptools_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread/sqlite"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

// newBenchmarkToolset has SQLite, 200 files of 10 KB under "src", and a model that responds immediately.
func newBenchmarkToolset(b *testing.B, answer string) *mcptools.Toolset {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		_, _ = io.Copy(io.Discard, httpRequest.Body)
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}],"usage":{"prompt_tokens":9}}`, answer)
	}))
	b.Cleanup(model.Close)
	store := sqlite.New(filepath.Join(b.TempDir(), "threads.db"))
	b.Cleanup(func() { _ = store.Close() })

	project := b.TempDir()
	if err := os.Mkdir(filepath.Join(project, "src"), 0o700); err != nil {
		b.Fatal(err)
	}
	for fileIndex := range 200 {
		var text strings.Builder
		for line := 1; text.Len() < 10_000; line++ {
			fmt.Fprintf(&text, "\tprocess(\"item\", %d, %d)\n", fileIndex, line)
		}
		if err := os.WriteFile(filepath.Join(project, "src", fmt.Sprintf("f%d.go", fileIndex)), []byte(text.String()), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	p := router.New([]provider.Provider{glm.New("key", openaicompat.WithBaseURL(model.URL))})
	return mcptools.New(p, mcptools.WithRoots(project), mcptools.WithStore(store))
}

func runBenchmarkCall(b *testing.B, tools *mcptools.Toolset, tool string, arguments object) *mcptools.Result {
	result := tools.Call(b.Context(), tool, []byte(encodeJSON(arguments)), nil)
	if result.IsError || result.Coverage != nil && !result.Coverage.Complete {
		b.Fatal(encodeJSON(result))
	}
	return result
}

func BenchmarkCall(b *testing.B) {
	// A third of the quotes each are at the cited location, in another file, and nowhere.
	var findings []object
	for i := range 30 {
		quote := fmt.Sprintf(`process("item", %d, 7)`, []int{i, 199 - i, -1}[i%3])
		findings = append(findings, object{"severity": "low", "title": fmt.Sprint(i), "file": fmt.Sprintf("src/f%d.go", i), "line": 7, "quote": quote})
	}
	directory := object{"prompt": "Why?", "files": "src"}
	review := mergeObjects(directory, object{"no_cache": true})
	for _, testCase := range []struct {
		name, tool, answer string
		arguments          object
	}{
		{"chat", "chat", "Because.", object{"prompt": "Why?"}},
		{"chat/2MB", "chat", "Because.", directory},
		{"codereview/2MB", "codereview", cleanResponse, review},
		{"codereview/2MB/30 findings", "codereview", encodeJSON(object{"summary": "Defects.", "completed": true, "findings": findings}), review},
	} {
		b.Run(testCase.name, func(b *testing.B) {
			tools := newBenchmarkToolset(b, testCase.answer)
			b.ReportAllocs()
			for b.Loop() {
				runBenchmarkCall(b, tools, testCase.tool, testCase.arguments)
			}
		})
	}
}

func BenchmarkFollowUp(b *testing.B) {
	for name, first := range map[string]object{"2MB": {"prompt": "Why?", "files": "src"}, "200 turns": {"prompt": "Why?"}} {
		b.Run(name, func(b *testing.B) {
			tools := newBenchmarkToolset(b, strings.Repeat("Because. ", 50))
			next := object{"prompt": strings.Repeat("And why? ", 50), "continuation_id": runBenchmarkCall(b, tools, "chat", first).ContinuationID}
			for i := 0; first["files"] == nil && i < 200; i++ {
				runBenchmarkCall(b, tools, "chat", next)
			}
			b.ReportAllocs()
			for b.Loop() { // the thread grows, so compare runs with the same -benchtime=Nx
				runBenchmarkCall(b, tools, "chat", next)
			}
		})
	}
}
