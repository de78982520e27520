package provider_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/glm"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/kimi"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/openaicompat"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
)

func TestUnenforcedJSONFormatIsNotedUnlessOptional(t *testing.T) {
	for _, testCase := range []struct {
		vendor   providertest.Vendor
		tools    []provider.Tool
		expected string
	}{
		{providertest.GLM, nil, "Schema"},
		{providertest.Kimi, []provider.Tool{newWeatherTool()}, "JSON mode"},
		{providertest.Kimi, nil, ""},
	} {
		simulator := providertest.NewSimulator(t, testCase.vendor, providertest.WithScript(providertest.Say("{}")))
		p := kimi.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL))
		if testCase.vendor == providertest.GLM {
			p = glm.New(simulator.Key, openaicompat.WithBaseURL(simulator.URL))
		}
		for isOptional, expected := range map[bool]string{false: testCase.expected, true: ""} {
			response, err := provider.Complete(t.Context(), p, &provider.Request{
				Messages: []provider.Message{provider.User("Respond in JSON.")}, Tools: testCase.tools,
				JSON: &provider.JSONFormat{Name: "response", Schema: json.RawMessage(`{"type":"object","properties":{}}`), Optional: isOptional},
			})
			if err != nil {
				t.Fatal(err)
			}
			if notes := strings.Join(response.Notes, "\n"); !strings.Contains(notes, expected) || expected == "" && notes != "" {
				t.Errorf("%s with %d tools and Optional %v: actual notes %q, expected %q", testCase.vendor, len(testCase.tools), isOptional, notes, expected)
			}
		}
	}
}
