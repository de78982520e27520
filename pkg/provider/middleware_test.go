package provider_test

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func rewriteResponses(rewrite func(*provider.Response)) provider.Middleware {
	return func(next provider.StreamFunc) provider.StreamFunc {
		return func(ctx context.Context, request *provider.Request) iter.Seq2[provider.Event, error] {
			return func(yield func(provider.Event, error) bool) {
				for event, err := range next(ctx, request) {
					if event.Kind == provider.EventDone {
						rewrite(event.Response)
					}
					if !yield(event, err) {
						return
					}
				}
			}
		}
	}
}

func TestFirstMiddlewareIsOutermost(t *testing.T) {
	appendToResponse := func(suffix string) provider.Middleware {
		return rewriteResponses(func(response *provider.Response) { response.Text += suffix })
	}
	appendToResult := func(suffix string) provider.ToolMiddleware {
		return func(next provider.ToolFunc) provider.ToolFunc {
			return func(ctx context.Context, call provider.ToolCall) (provider.ToolResult, error) {
				result, err := next(ctx, call)
				result.Text += suffix
				return result, err
			}
		}
	}
	fake := &providertest.Fake{Script: providertest.Replies(providertest.Call("read", ""), providertest.Reply{Text: "done"})}
	request := newRequest(newConstantTool("read", "content"))
	request.ToolMiddleware = []provider.ToolMiddleware{appendToResult(" outer"), appendToResult(" inner")}
	response := mustComplete(t, provider.ApplyMiddleware(fake, appendToResponse(" outer"), appendToResponse(" inner")), request)
	if response.Text != "done inner outer" || !slices.Equal(collectToolResults(response), []string{"content inner outer"}) {
		t.Errorf("response = %+v", response)
	}
}

// A relayingProvider is a local endpoint that relays the model "relayed".
type relayingProvider struct{ *providertest.Fake }

func (relayingProvider) Hosting(modelID string) provider.Hosting {
	if modelID == "relayed" {
		return provider.HostingVendor
	}
	return provider.HostingLocal
}

func TestLimitPreservesHostingAndResolveSkipsRelayedModel(t *testing.T) {
	p := provider.Limit(relayingProvider{&providertest.Fake{Listed: []provider.Model{{ID: "relayed"}, {ID: "local", Local: true}}}}, provider.Limits{})
	if provider.GetHosting(p, "") != provider.HostingLocal || provider.GetHosting(p, "relayed") != provider.HostingVendor {
		t.Error("Limit changed the hosting")
	}
	for _, needs := range []provider.Needs{{}, {Current: &provider.Model{Provider: "fake", ID: "relayed"}}} {
		if decision, err := provider.Resolve(t.Context(), p, needs); err != nil || len(decision.Models) != 1 || decision.Models[0].ID != "local" {
			t.Errorf("%+v: received %+v and %v", needs, decision.Models, err)
		}
	}
}

func TestLoggingMiddlewareOmitsContent(t *testing.T) {
	const content = "confidential"
	var output strings.Builder
	logger := slog.New(slog.NewTextHandler(&output, nil))
	fake := &providertest.Fake{Script: providertest.Replies(providertest.Call("read", content), providertest.Reply{Err: &provider.Error{Kind: provider.ErrAuth, Message: content}})}
	request := newRequest(newTextTool("read", func(string) (string, error) { return "", errors.New(content) }))
	request.Messages[0].Text, request.ToolMiddleware = content, []provider.ToolMiddleware{provider.LogToolCalls(logger)}
	_, _ = provider.Complete(t.Context(), provider.ApplyMiddleware(fake, provider.LogRequests(logger)), request)
	for _, expected := range []string{`msg="model request" provider=fake model=fake-model`, "tool=read", "failed=true", "error=auth"} {
		if !strings.Contains(output.String(), expected) || strings.Contains(output.String(), content) {
			t.Errorf("expected %q and no content in:\n%s", expected, &output)
		}
	}
}
