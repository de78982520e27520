// Command mock is a model server with minimal overhead: it parses no JSON, and
// streams precomputed bytes. It prints its URL, and exits when stdin reaches EOF.
//
// Under /instant it responds immediately, and under /slow after one second. A small
// request may contain "Say N words" or "Search first", and the model "invalid-quotes"
// reports findings. GET /counters returns and resets the request and byte counts.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// report is a response that every tool accepts.
const report = `{"completed":true,"summary":"No issues found.","answer":"No issues found.","findings":[],"hypotheses":[],"tests":[],"edits":[]}`

const smallRequestBytes = 16 << 10

func formatChunk(delta string) string {
	return `data: {"choices":[{"index":0,"delta":` + delta + "}]}\n\n"
}

func formatStreamEnd(reason string) string {
	return `data: {"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}],"usage":{"prompt_tokens":9,"completion_tokens":9}}` + "\n\ndata: [DONE]\n\n"
}

var (
	reportStream     = []byte(formatChunk(fmt.Sprintf(`{"content":%q}`, report)) + formatStreamEnd("stop"))
	wordChunk        = []byte(formatChunk(`{"content":"a word or two, "}`))
	searchCallStream = []byte(formatChunk(`{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":"search","arguments":"{\"pattern\":\"Needle\"}"}}]}`) + formatStreamEnd("tool_calls"))
)

// invalidQuotesStream cites code that does not exist, so that each quote is searched for in every file.
var invalidQuotesStream = func() []byte {
	var findings []string
	for i := range 30 {
		findings = append(findings, fmt.Sprintf(`{"severity":"low","title":"Bug %d","file":"a.go","line":7,"quote":"return total / count%[1]d"}`, i))
	}
	report := `{"completed":true,"summary":"No issues found.","findings":[` + strings.Join(findings, ",") + "]}"
	return []byte(formatChunk(fmt.Sprintf(`{"content":%q}`, report)) + formatStreamEnd("stop"))
}()

// selectResponse receives the complete body of a small request, or a prefix of a large one.
func selectResponse(request []byte, isComplete bool) []byte {
	switch {
	case bytes.Contains(request, []byte(`"model":"invalid-quotes"`)):
		return invalidQuotesStream
	case !isComplete:
		return reportStream
	}
	var words int
	if _, rest, found := bytes.Cut(request, []byte("Say ")); found {
		_, _ = fmt.Fscan(bytes.NewReader(rest), &words) // words stays zero on error
	}
	switch {
	case words > 0:
		return append(bytes.Repeat(wordChunk, words), formatStreamEnd("stop")...)
	case bytes.Contains(request, []byte("Search first")) && !bytes.Contains(request, []byte("matching line")):
		return searchCallStream
	}
	return reportStream
}

func main() {
	var requests, size atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{speed}/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(io.LimitReader(r.Body, smallRequestBytes))
		unread, _ := io.Copy(io.Discard, r.Body)
		requests.Add(1)
		size.Add(int64(len(request)) + unread)
		if r.PathValue("speed") == "slow" {
			time.Sleep(time.Second)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(selectResponse(request, unread == 0))
	})
	mux.HandleFunc("GET /counters", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, requests.Swap(0), size.Swap(0))
	})
	fmt.Println(httptest.NewServer(mux).URL)
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
}
