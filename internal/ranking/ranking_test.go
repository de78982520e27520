package ranking_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/ranking"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// newCorpus returns the corpus of textByPath, and the counter of its reads.
func newCorpus(textByPath map[string]string) (ranking.Corpus, *atomic.Int64) {
	paths, readCount := slices.Sorted(maps.Keys(textByPath)), new(atomic.Int64)
	corpus := ranking.Corpus{Read: func(index int) (string, string, error) {
		readCount.Add(1)
		return textByPath[paths[index]], "", nil
	}}
	for _, path := range paths {
		corpus.Files = append(corpus.Files, ranking.File{Path: "/repo/" + path, Size: int64(len(textByPath[path]))})
	}
	return corpus, readCount
}

// findBestRange returns the path and the range that rank highest.
func findBestRange(t *testing.T, corpus ranking.Corpus, prompt, cacheDirectory string) (string, ranking.Range) {
	t.Helper()
	result, err := ranking.Rank(t.Context(), corpus, prompt, ranking.Options{CacheDirectory: cacheDirectory})
	assert.NoError(t, err)
	return strings.TrimPrefix(corpus.Files[result.Ranges[0].FileIndex].Path, "/repo/"), result.Ranges[0]
}

func TestPromptSelectsTheExpectedFile(t *testing.T) {
	corpus, _ := newCorpus(map[string]string{
		"a/main.go":          "func main() { connection(); was(); reset(); peer() }\n",
		"a/header.go":        "func parseHTTPHeader() {}\n",
		"a/header_test.go":   "func TestParseHTTPHeader() { parseHTTPHeader() }\n",
		"b/errors.c":         "fail(\"peer was reset\"); other(); words(); that(); dilute();\n",
		"b/orders.py":        "def cancel_order(): pass\n",
		"b/stock.py":         "# 盘点仓位\ndef f(): pass\n",
		"docs/deployment.md": "Start it behind a header proxy.\n",
	})
	for prompt, expected := range map[string]string{
		"parsing of http headers":            "a/header.go",
		"PARSE_HTTP_HEADER":                  "a/header.go",
		"which test covers parseHTTPHeader?": "a/header_test.go",
		"what do the docs say of a proxy?":   "docs/deployment.md",
		`it prints "peer was reset"`:         "b/errors.c",
		"如何取消订单？":                            "b/orders.py",
		"盘点的逻辑在哪里":                           "b/stock.py",
		"为什么parseHTTPHeader很慢":               "a/header.go",
	} {
		if actual, _ := findBestRange(t, corpus, prompt, ""); actual != expected {
			t.Errorf("%q: expected %s, actual %s", prompt, expected, actual)
		}
	}
}

func TestStackFrameSelectsItsLine(t *testing.T) {
	frames := map[string]string{
		"pkg/db/conn.go":                 "main.run()\n\t/home/ci/go/src/x/pkg/db/conn.go:150 +0x1d",
		"app/db/conn.py":                 `File "C:\Users\me\proj\app\db\conn.py", line 150, in run`,
		"web/db/conn.js":                 "at run (file:///srv/web/db/conn.js:150:7)",
		"web/[id]/conn.ts":               "web/[id]/conn.ts(150,3): error TS2345",
		"src/main/java/com/db/Conn.java": "at com.db.Conn$Pool.run(Conn.java:150)",
		"src/db/conn.rs":                 "thread 'main' panicked at src/db/conn.rs:150:9:",
		"lib/db/conn.c":                  "#1 0x55 in run /build/lib/db/conn.c:150:3",
	}
	textByPath := map[string]string{}
	for path := range frames {
		textByPath[path] = strings.Repeat("statement\n", 300)
		textByPath["other/"+filepath.Base(path)] = strings.Repeat("run main conn db\n", 300)
	}
	corpus, _ := newCorpus(textByPath)
	for expected, frame := range frames {
		actual, best := findBestRange(t, corpus, frame, "")
		if actual != expected || best.StartLine > 150 || best.EndLine < 150 || best.Reason != ranking.ReasonLocation {
			t.Errorf("%q: expected %s:150, actual %s %+v", frame, expected, actual, best)
		}
	}
	if _, best := findBestRange(t, corpus, `File "/usr/lib/python3/ssl/conn.py", line 150`, ""); best.Reason == ranking.ReasonLocation {
		t.Errorf("the frame of a library matched %+v", best)
	}
}

func TestRangeFollowsAMethodAndIncludesItsClass(t *testing.T) {
	text := "class Store:\n"
	for _, name := range []string{"load", "evict", "save"} {
		text += "    # A comment.\n    def " + name + "(self):\n" + strings.Repeat("        step()\n", 20) + "\n"
	}
	corpus, _ := newCorpus(map[string]string{"store.py": text})
	if _, best := findBestRange(t, corpus, "evict", ""); best.StartLine != 25 || best.EndLine != 47 || !slices.Equal(best.HeaderLines, []int{1}) {
		t.Errorf("expected lines 25-47 and header 1, actual %+v", best)
	}
}

func TestRangesCoverEachLineOnceForRandomText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fragments := []string{"\n", "\n", "\n\n", "\t", "  ", "}", "{", "//", "_", "readFile", "é", "世界", "\xff", "a:", strings.Repeat("x", 3000)}
	for range 200 {
		var text strings.Builder
		for range random.IntN(600) {
			text.WriteString(fragments[random.IntN(len(fragments))])
		}
		corpus, _ := newCorpus(map[string]string{"a.go": text.String()})
		result, err := ranking.Rank(t.Context(), corpus, text.String()[:min(text.Len(), 200)], ranking.Options{})
		assert.NoError(t, err)
		slices.SortFunc(result.Ranges, func(a, b ranking.Range) int { return a.StartLine - b.StartLine })
		nextLine, byteCount := 1, 0
		for _, next := range result.Ranges {
			if next.StartLine != nextLine || next.EndLine < next.StartLine {
				t.Fatalf("expected a range that starts at %d, actual %+v", nextLine, next)
			}
			nextLine, byteCount = next.EndLine+1, byteCount+next.ByteCount
		}
		if byteCount != text.Len() {
			t.Fatalf("expected %d bytes, actual %d", text.Len(), byteCount)
		}
	}
}

func TestCacheAvoidsReadsAndDetectsChanges(t *testing.T) {
	const fileCount = 300
	textByPath, directory := map[string]string{}, t.TempDir()
	for index := range fileCount {
		textByPath[fmt.Sprintf("f%03d.go", index)] = strings.Repeat("confidential filler text\n", 200)
	}
	assertRanking := func(expectedPath string, expectsCacheHit bool) {
		t.Helper()
		corpus, readCount := newCorpus(textByPath)
		if actual, _ := findBestRange(t, corpus, "refund", directory); actual != expectedPath || (readCount.Load() < fileCount) != expectsCacheHit {
			t.Errorf("expected %s and cache hit %t, actual %s after %d reads", expectedPath, expectsCacheHit, actual, readCount.Load())
		}
	}
	assertRanking("f000.go", false)
	textByPath["f299.go"] = "refund()\n"
	assertRanking("f299.go", true)

	paths, _ := filepath.Glob(filepath.Join(directory, "*"))
	data, err := os.ReadFile(paths[0])
	assert.NoError(t, err)
	assert.NotContains(t, string(data), "confidential", "f000.go")
	data[len(data)/2]++
	assert.NoError(t, os.WriteFile(paths[0], data, 0o600))
	assertRanking("f299.go", false)
}
