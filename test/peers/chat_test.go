//go:build peers

package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = harness.Object

// callWithRetry retries once if the random response is empty, which occurs in about 1 of 1,000 calls.
func callWithRetry(t *testing.T, client *Client, tool string, arguments object) harness.Result {
	t.Helper()
	result := client.Call(t, tool, arguments)
	if strings.Contains(result.Text, provider.ErrEmptyAnswer.Error()) {
		return client.Call(t, tool, arguments)
	}
	return result
}

func connectToServer(t *testing.T, url string, roots ...string) (*harness.Env, *Client) {
	env := harness.New(t).Set("CUSTOM_API_URL", url)
	return env, Connect(t, env, Launch{Command: harness.Binary(t), Roots: roots})
}

func forEachServer(t *testing.T, window int, test func(t *testing.T, url string)) {
	t.Run("llama.cpp", func(t *testing.T) { test(t, LlamaCpp(t, window)) })
	t.Run("Ollama", func(t *testing.T) { test(t, Ollama(t, window, map[string]string{"tiny": ""})) })
}

func TestChatAboutDirectory(t *testing.T) {
	// The space and the accent must be preserved in the root's file URL.
	root := filepath.Join(t.TempDir(), "café project")
	if err := os.CopyFS(filepath.Join(root, "textfile"), os.DirFS("../../internal/textfile")); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(filepath.Join(root, "textfile"))
	size := 0
	for _, entry := range entries {
		info, _ := entry.Info()
		size += int(info.Size())
	}

	forEachServer(t, 16384, func(t *testing.T, url string) {
		_, client := connectToServer(t, url, root)
		first := callWithRetry(t, client, "chat", object{"prompt": "What does this package do?", "files": []string{"textfile"}})
		if first.IsError || first.Content == "" || !strings.HasPrefix(first.Metadata.ModelUsed, "tiny") || first.Metadata.ProviderUsed != "custom" {
			t.Fatalf("unexpected result %s", first.Text)
		}
		usage := first.Metadata.Usage
		if !first.Coverage.Complete || first.Coverage.FilesSent != len(entries) || usage.Estimated || usage.InputTokens < size {
			t.Errorf("%d files of %d bytes: unexpected result %s", len(entries), size, first.Text)
		}
		if len(client.Progress) == 0 {
			t.Error("no progress arrived")
		}

		second := callWithRetry(t, client, "chat", object{"prompt": "And why?", "continuation_id": first.ContinuationID})
		if second.IsError || second.Metadata.Usage.InputTokens <= usage.InputTokens {
			t.Errorf("the next turn: unexpected result %s", second.Text)
		}
	})
}

// Ollama returns 200 after it truncates the input. The test model has one token per byte,
// so the server underestimates the token count, and the medium sizes appear to fit.
func TestInputOverContextWindowIsNeverReportedComplete(t *testing.T) {
	const window = 4096
	forEachServer(t, window, func(t *testing.T, url string) {
		for _, size := range []int{6_000, window + 1, 20_000, 400_000} {
			text := strings.Repeat("one more plain line\n", size/20+1)
			env, client := connectToServer(t, url)
			env.WriteFile("single.txt", text)
			for i := range 10 {
				env.WriteFile(fmt.Sprintf("parts/%d.txt", i), fmt.Sprintln(i)+text[:size/10])
			}
			for name, arguments := range map[string]object{
				"prompt":     {"prompt": text},
				"file":       {"prompt": "Sum up.", "files": []string{"single.txt"}},
				"directory":  {"prompt": "Sum up.", "files": []string{"parts"}},
				"attachment": {"prompt": "Sum up.", "attachments": []object{{"name": "a.txt", "content": text}}},
			} {
				result := callWithRetry(t, client, "chat", arguments)
				rejected := result.IsError && strings.Contains(result.Content, "window")
				partial := !result.IsError && result.Coverage != nil && !result.Coverage.Complete && len(result.Coverage.Skipped) > 0
				if !rejected && !partial {
					t.Errorf("a %s of %d bytes: unexpected result %s", name, size, result.Text)
				}
			}
		}
	})
}

func TestReviewOverContextWindowIsSplit(t *testing.T) {
	forEachServer(t, 6144, func(t *testing.T, url string) {
		env, client := connectToServer(t, url)
		size := 0
		for i := range 12 {
			text := strings.Repeat(fmt.Sprintf("print('a line of file %d')\n", i), 25)
			env.WriteFile(fmt.Sprintf("src/f%d.py", i), text)
			size += len(text)
		}
		result := callWithRetry(t, client, "codereview", object{"files": []string{"src"}, "explore": false})
		if c := result.Coverage; result.IsError || !c.Complete || c.FilesSent != 12 || c.Parts < 2 || result.Metadata.Usage.InputTokens < size {
			t.Errorf("%d bytes: unexpected result %s", size, result.Text)
		}
	})
}
