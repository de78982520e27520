package openaicompat_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestEachParameterIsSentOrNoted(t *testing.T) {
	runForVendors(t, allVendors, func(t *testing.T, vendor providertest.Vendor) {
		simulator := providertest.NewSimulator(t, vendor, providertest.WithScript(providertest.Replies(providertest.Call("read", ""))))
		request := newRequest()
		request.TopP, request.Seed, request.Stop = new(0.5), new(int64(7)), []string{"a", "b"}
		request.Tools, request.RequiredTool = []provider.Tool{{Name: "other"}, readTool}, "read"
		response, err := streamRequest(t, newAdapter(vendor, simulator), request)
		if err != nil || simulator.Stats().Rejected > 0 || response.ID == "" || response.FinishReason != "tool_calls" {
			t.Fatalf("actual %+v, %v and %+v", response, err, simulator.Stats())
		}
		received := simulator.Requests()[0]
		for parameter, isSent := range map[string]bool{
			"top_p": received.TopP != nil, "seed": received.Seed != nil, "stop": len(received.Stop) == 2,
			"tool_choice": received.RequiredTool == "read" || received.RequiredTool == provider.AnyTool && len(received.Tools) == 1,
		} {
			if isSent == strings.Contains(fmt.Sprint(response.Notes), parameter) {
				t.Errorf("%s: sent %t, notes %q", parameter, isSent, response.Notes)
			}
		}
		request.RequiredTool = "absent"
		if _, err := streamRequest(t, newAdapter(vendor, simulator), request); err == nil || !errors.Is(err, provider.ErrBadRequest) {
			t.Errorf("an undefined required tool: actual %v", err)
		}
	})
}

func TestHeadersAndExtraBodyReplaceDefaults(t *testing.T) {
	simulator := providertest.NewSimulator(t, providertest.OpenRouter)
	client := newAdapter(providertest.OpenRouter, simulator, openaicompat.WithHeader("x-client", "client"), openaicompat.WithHeader("X-Shared", "client"),
		openaicompat.WithExtraBody(map[string]any{"client": 1, "shared": 1, "plugins": []string{}}))
	request := newRequest()
	request.Headers, request.ExtraBody = map[string]string{"x-shared": "request"}, map[string]any{"shared": 2, "max_tokens": 77}
	_, err := provider.Complete(t.Context(), client, request)
	assert.NoError(t, err)
	exchange := simulator.Exchanges()[0]
	assert.Contains(t, string(exchange.Body), `"client":1`, `"shared":2`, `"plugins":[]`, `"max_tokens":77`, `"Why?"`)
	if exchange.Header.Get("X-Client") != "client" || exchange.Header.Get("X-Shared") != "request" || strings.Count(string(exchange.Body), "max_tokens") != 1 {
		t.Errorf("sent %v and %s", exchange.Header, exchange.Body)
	}
}
