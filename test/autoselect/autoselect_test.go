package autoselect

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func TestRouterSendsOnlyToAllowedProviders(t *testing.T) {
	const scenarioCount = 1500
	largePrompt := strings.Repeat("word ", 120_000)
	requestCount := 0
	for seed := range uint64(scenarioCount) {
		s := newScenario(seed)
		for range 4 { // enough failures to open a circuit breaker
			request := &provider.Request{
				Model: chooseRandom(s.random, "", "auto", s.chooseModelID()), WebSearch: s.random.IntN(4) == 0,
				Messages: []provider.Message{provider.User(largePrompt[:chooseRandom(s.random, 10, 10, 80_000, 250_000, 600_000)])},
				Tools:    chooseRandom(s.random, nil, []provider.Tool{{Name: "read"}}),
			}
			if s.isSingleProvider { // a reservation makes the loop resolve the model, which a fake does not do itself
				reservations, _ := new(provider.Budget).Reserve(t.Context(), provider.Cost{})
				request.Reservation = reservations[0]
			}
			request.Messages[0].Images = chooseRandom(s.random, nil, nil, []provider.Image{{}})
			if s.random.IntN(3) == 0 { // continue a thread that began on any configured provider
				needs, spec := request.Needs(), chooseRandom(s.random, s.configured...)
				needs.Current = &provider.Model{Provider: spec.name, ID: chooseRandom(s.random, spec.modelIDs...)}
				decision, err := provider.Resolve(t.Context(), s.provider, needs)
				if err != nil {
					continue
				}
				request.Decision = &decision
			}
			_, _ = provider.Complete(t.Context(), s.provider, request)
			sent := s.assertOnlyAllowedRequests(t, "Complete", request.Model)
			for i := 1; i < len(sent); i++ {
				if sent[i-1].isLocal && !sent[i].isLocal {
					t.Fatalf("%s: failed over from a local model to a hosted one: %+v", s.description, sent)
				}
			}
			requestCount += len(sent)
		}
	}
	if requestCount < 2*scenarioCount {
		t.Errorf("only %d requests were sent in %d scenarios", requestCount, scenarioCount)
	}
}

func TestToolsSendOnlyToAllowedProviders(t *testing.T) {
	const scenarioCount = 200
	projectDirectory := t.TempDir()
	path := filepath.Join(projectDirectory, "pay.go")
	if err := os.WriteFile(path, []byte("package pay\n\nfunc Split(amount int) int { return amount / 0 }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	multiRequestCounts := map[string]int{}
	for seed := range uint64(scenarioCount) {
		s := newScenario(seed)
		serverDefault := chooseRandom(s.random, "", "", s.chooseModelID())
		tools := mcptools.New(s.provider, mcptools.WithRoots(projectDirectory), mcptools.WithDefaults(mcptools.Defaults{Model: serverDefault}))
		checkRequests := func(operation, model string) {
			if sent := s.assertOnlyAllowedRequests(t, operation, model, serverDefault); len(sent) > 1 {
				multiRequestCounts[operation]++
			}
		}
		for _, tool := range []string{"chat", "consensus", "codereview"} {
			model := chooseRandom(s.random, "", "auto", s.chooseModelID())
			arguments := map[string]any{"prompt": "Is this correct today?", "files": []string{path}}
			if model != "" {
				arguments["model"] = model
			}
			if tool == "codereview" {
				arguments["cross_check"], arguments["samples"] = true, chooseRandom(s.random, 1, 3)
			}
			if tool == "consensus" {
				arguments["rounds"] = chooseRandom(s.random, 1, 2)
			}
			encoded, _ := json.Marshal(arguments)
			result := tools.Call(t.Context(), tool, encoded, nil)
			checkRequests(tool, model)
			if result.ContinuationID != "" {
				encoded, _ = json.Marshal(map[string]any{"prompt": "Why?", "continuation_id": result.ContinuationID})
				tools.Call(t.Context(), "chat", encoded, nil)
				checkRequests("follow-up", model)
			}
		}
		tools.Audit(t.Context(), []string{path}, nil, nil)
		checkRequests("audit", "")
	}
	for _, operation := range []string{"chat", "consensus", "codereview", "audit"} {
		if multiRequestCounts[operation] < scenarioCount/20 {
			t.Errorf("%s sent more than one request in only %d of %d scenarios", operation, multiRequestCounts[operation], scenarioCount)
		}
	}
}
