package eval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	// FileModel is the model whose requests and responses are files.
	FileModel = "files"

	fileModelWindow   = 200_000
	requestNameLength = 16
)

var errPending = errors.New("a request has no response file yet")

// An Exchange is a directory with requests/NAME.txt, responses/NAME.txt, and
// pending.txt, which lists the requests that have no response.
type Exchange struct {
	Directory string

	mu           sync.Mutex
	pendingNames []string
}

func (e *Exchange) createDirectories() error {
	return errors.Join(os.MkdirAll(filepath.Join(e.Directory, "requests"), 0o700), os.MkdirAll(filepath.Join(e.Directory, "responses"), 0o700))
}

// readResponse returns "" if the response file is missing or blank.
func (e *Exchange) readResponse(name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(e.Directory, "responses", name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(textfile.Decode(content))), err
}

func (e *Exchange) writeRequest(name, text string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pendingNames = append(e.pendingNames, name)
	return privatefile.Replace(filepath.Join(e.Directory, "requests", name), []byte(text))
}

// writePendingList sorts the names, because their order of creation would reveal the arms and the controls.
func (e *Exchange) writePendingList() (pendingCount int, err error) {
	names := lists.Distinct(slices.Sorted(slices.Values(e.pendingNames)))
	lines := lists.Map(names, func(name string) string { return name + "\n" })
	return len(names), privatefile.Replace(filepath.Join(e.Directory, "pending.txt"), []byte(strings.Join(lines, "")))
}

// A fileProvider serves the requests of one session from an [Exchange].
type fileProvider struct {
	exchange *Exchange

	mu sync.Mutex
	// occurrences counts the requests by their text, so that identical samples get different names.
	occurrences map[string]int
	// responseHashes has the hash of each response that was read, by its name.
	responseHashes map[string]string
}

func newFileProvider(exchange *Exchange) *fileProvider {
	return &fileProvider{exchange: exchange, occurrences: map[string]int{}, responseHashes: map[string]string{}}
}

func (p *fileProvider) Name() string { return FileModel }

func (p *fileProvider) Models(context.Context) ([]provider.Model, error) {
	return []provider.Model{{ID: FileModel, Provider: FileModel, Window: fileModelWindow, NoTools: true}}, nil
}

func (p *fileProvider) Stream(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
	return func(yield func(provider.Event, error) bool) {
		text, err := p.exchangeRequest(formatRequest(request))
		if err != nil {
			yield(provider.Event{}, err)
			return
		}
		models, _ := p.Models(ctx)
		yield(provider.Event{Kind: provider.EventDone, Response: &provider.Response{
			Message: provider.Message{Role: provider.RoleAssistant, Text: text}, Model: models[0], FinishReason: "stop",
			Usage: provider.Usage{InputTokens: provider.EstimateMessages(request.Messages...), OutputTokens: provider.EstimateTokens(text), Estimated: true, Unpriced: true},
		}}, nil)
	}
}

func (p *fileProvider) exchangeRequest(requestText string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.occurrences[requestText]++
	name := computeHash(requestText, p.occurrences[requestText])[:requestNameLength] + ".txt"
	response, err := p.exchange.readResponse(name)
	if err != nil {
		return "", err
	}
	if response == "" {
		if err := p.exchange.writeRequest(name, requestText); err != nil {
			return "", err
		}
		return "", errPending
	}
	p.responseHashes[name] = computeHash(response)
	return response, nil
}

func formatRequest(request *provider.Request) string {
	return strings.Join(lists.Map(request.Messages, func(message provider.Message) string {
		return fmt.Sprintf("===== %s =====\n%s\n", message.Role, strings.TrimRight(message.Text, "\n"))
	}), "\n")
}
