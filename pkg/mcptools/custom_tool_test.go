package mcptools_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

type translateInput struct {
	mcptools.Input
	Languages []string `json:"languages" jsonschema:"The target languages"`
	MaxWords  int      `json:"max_words,omitzero"`
	Glossary  any      `json:"glossary,omitzero"`
}

// translateConcurrently sends one prompt for each language.
func translateConcurrently(ctx context.Context, call *mcptools.CallContext, input translateInput) ([]string, error) {
	texts, errs := make([]string, len(input.Languages)), make([]error, len(input.Languages))
	var group sync.WaitGroup
	for i, language := range input.Languages {
		group.Go(func() {
			var result *mcptools.Result
			if result, errs[i] = call.SendPrompt(ctx, fmt.Sprintf("Translate into %s in %d words.", language, input.MaxWords), input.Input); errs[i] == nil {
				texts[i] = result.Content
			}
		})
	}
	group.Wait()
	return texts, errors.Join(errs...)
}

func capturePanic(run func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	run()
	return ""
}

func TestCustomToolReusesFilesRedactionAndThreads(t *testing.T) {
	secret := strings.Repeat("s3", 12)
	script := providertest.Replies(providertest.Reply{Text: "Bonjour", Usage: provider.Usage{InputTokens: 100, OutputTokens: 10}})
	f := newFixtureWithWindow(t, 100_000, script, mcptools.WithSecrets(secret), mcptools.WithTool("translate", "Translates.", translateConcurrently))
	first := f.mustCall("translate", object{"prompt": "Uses " + secret, "files": []string{"pay.go"}, "languages": `["French"]`, "max_words": "7"})
	assertEqual(t, string(first.Details()), `{"output":["Bonjour"]}`)
	assertEqual(t, first.Coverage.FilesSent, 1)
	assert.Contains(t, f.getLastRequestText(), "Translate into French in 7 words.", "amount / 0")
	assert.NotContains(t, f.getLastRequestText(), secret)

	f.mustCall("chat", object{"prompt": "Shorter", "continuation_id": first.ContinuationID})
	assert.Contains(t, f.getLastRequestText(), "Bonjour", "amount / 0")

	both := f.mustCall("translate", object{"prompt": "This", "files": []string{"pay.go"}, "languages": []string{"French", "Greek"}})
	assertEqual(t, both.Metadata.Usage.InputTokens, 200)
	assert.Contains(t, string(both.Details()), `"coverages":[{`)
}

func TestPromptsOfACustomToolShareOneSpendingCap(t *testing.T) {
	sendUntilError := func(ctx context.Context, call *mcptools.CallContext, _ struct{}) (bool, error) {
		for range 20 {
			if _, err := call.SendPrompt(ctx, "", mcptools.Input{Prompt: "Why?"}); err != nil {
				return errors.Is(err, mcptools.ErrSpendingCap), nil
			}
		}
		return false, nil
	}
	script := providertest.Replies(providertest.Reply{Text: "Because.", Usage: provider.Usage{InputTokens: 10, OutputTokens: 20_000}})
	f := newFixtureWithWindow(t, 100_000, script, mcptools.WithTool("repeat", "", sendUntilError), mcptools.WithLimits(mcptools.Limits{Call: provider.Cost{USD: 0.1}}))
	result := f.mustCall("repeat", nil)
	assertEqual(t, string(result.Details()), `{"output":true}`)
	if requestCount := len(f.fake.Requests()); requestCount < 2 || requestCount > 5 {
		t.Errorf("actual %d requests of $0.02 under a cap of $0.10, expected 2 to 5", requestCount)
	}
}

func TestCustomToolReadsFilesUnderTheAccessRules(t *testing.T) {
	secret := strings.Repeat("s3", 12)
	readFile := func(ctx context.Context, call *mcptools.CallContext, input struct{ Path string }) (string, error) {
		return call.ReadFile(ctx, input.Path)
	}
	f, other := newFixture(t, nil, mcptools.WithSecrets(secret), mcptools.WithTool("read", "", readFile)), newFixture(t, nil)
	f.writeFile("notes.txt", "The value is "+secret)
	content := f.mustCall("read", object{"Path": "notes.txt"}).Content
	assert.Contains(t, content, "The value is")
	assert.NotContains(t, content, secret)
	f.expectError("read", object{"Path": filepath.Join(other.directory, "pay.go")}, "outside")
}

func TestCustomToolDeclaresAndValidatesItsArguments(t *testing.T) {
	f := newFixture(t, nil, mcptools.WithTools(), mcptools.WithTool("translate", "Translates.", translateConcurrently))
	assert.Contains(t, encodeJSON(f.Definitions()[0]), `"required":["languages"]`, `"description":"The target languages"`, `"continuation_id"`)
	assert.NotContains(t, encodeJSON(f.Definitions()[0]), "readOnlyHint")
	assertEqual(t, f.Definitions()[1].Name, "result")
	f.expectError("translate", object{}, "languages is required")
	f.expectError("translate", object{"languages": []string{"French"}, "max_words": "many"}, "max_words", "integer")
	assert.Contains(t, joinNotes(f.mustCall("translate", object{"languages": []string{}, "tone": "formal"})), "tone")
}

func TestCustomToolPanicFailsOnlyItsCall(t *testing.T) {
	f := newFixture(t, nil, mcptools.WithTool("fail", "", func(context.Context, *mcptools.CallContext, struct{}) (string, error) { panic("defect") }))
	f.expectError("fail", nil, "internal error")
}

func TestNewRejectsInvalidToolOptions(t *testing.T) {
	for expected, option := range map[string]mcptools.Option{
		"must consist of":  mcptools.WithTool("two words", "", translateConcurrently),
		"reserved":         mcptools.WithTool("result", "", translateConcurrently),
		"run is nil":       mcptools.WithTool[struct{}, string]("empty", "", nil),
		"must be a struct": mcptools.WithTool("echo", "", func(_ context.Context, _ *mcptools.CallContext, text string) (string, error) { return text, nil }),
		"WithToolPrefix":   mcptools.WithToolPrefix("ex$1/"),
	} {
		assert.Contains(t, capturePanic(func() { mcptools.New(&providertest.Fake{}, option) }), expected)
	}
}
