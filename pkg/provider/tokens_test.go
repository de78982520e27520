package provider_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

const (
	proseSample = "The quick brown fox jumps over the lazy dog, and then it runs away. "
	codeSample  = "if err := run(ctx, args[1:]); err != nil {\n\treturn fmt.Errorf(\"run: %w\", err)\n}\n"
	dataSample  = "[1024,3.14159,271828,42],"
)

func TestBytesPerTokenByKindOfText(t *testing.T) {
	for sample, expected := range map[string]float64{proseSample: 4, codeSample: 3.3, dataSample: 2, "今天天气很好，我们去公园。": 3.7} {
		for _, copies := range []int{10, 10_000} {
			text := strings.Repeat(sample, copies)
			if actual := float64(len(text)) / float64(provider.EstimateTokens(text)); math.Abs(actual-expected) > 0.2 {
				t.Errorf("%d of %q: %.2f bytes per token, expected about %g", copies, sample, actual, expected)
			}
		}
	}
	if provider.EstimateTokens("") != 0 || provider.EstimateTokens("a") != 1 {
		t.Error("the estimates for 0 and 1 bytes are not 0 and 1")
	}
}

func TestSampledEstimateMatchesSumOfParts(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var combined strings.Builder
		sum := 0
		for range 100 {
			part := strings.Repeat([]string{proseSample, codeSample, dataSample}[random.IntN(3)], 1+random.IntN(300))
			combined.WriteString(part)
			sum += provider.EstimateTokens(part)
		}
		if actual := provider.EstimateTokens(combined.String()); math.Abs(float64(actual-sum)) > 0.05*float64(sum) {
			t.Errorf("seed %d: %d by sampling, %d in parts", seed, actual, sum)
		}
	}
}

func TestEstimateIncludesEveryRequestField(t *testing.T) {
	for part, request := range map[string]*provider.Request{
		"text":      {Messages: []provider.Message{provider.User(proseSample)}},
		"image":     {Messages: []provider.Message{provider.User("", provider.Image{})}},
		"reasoning": {Messages: []provider.Message{{Reasoning: proseSample}}},
		"call":      {Messages: []provider.Message{{ToolCalls: []provider.ToolCall{{Arguments: proseSample}}}}},
		"tool":      {Tools: []provider.Tool{{Parameters: []byte(proseSample)}}},
		"schema":    {JSON: &provider.JSONFormat{Schema: []byte(proseSample)}},
	} {
		if actual := provider.EstimateRequest(request); actual < provider.EstimateTokens(proseSample) {
			t.Errorf("a request with only a %s is %d tokens", part, actual)
		}
	}
}

func TestOutputCap(t *testing.T) {
	for _, testCase := range []struct {
		request  provider.Request
		model    provider.Model
		expected int
	}{
		{provider.Request{}, provider.Model{}, 32768},
		{provider.Request{Effort: provider.EffortHigh}, provider.Model{Window: 1e6}, 65536},
		{provider.Request{}, provider.Model{Window: 4096}, 2048},
		{provider.Request{MaxTokens: 100}, provider.Model{Window: 4096}, 100},
		{provider.Request{MaxTokens: 9000}, provider.Model{MaxOutput: 8000}, 8000},
	} {
		if actual := testCase.request.OutputCap(testCase.model); actual != testCase.expected {
			t.Errorf("%+v to %+v: %d, expected %d", testCase.request, testCase.model, actual, testCase.expected)
		}
	}
}

func TestInputLimitPlusDefaultOutputFitsWindow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		model := provider.Model{Window: 512 + random.IntN(300_000)}
		request := &provider.Request{Effort: provider.EffortMax, Messages: []provider.Message{provider.User(strings.Repeat("word", random.IntN(model.InputLimit()-4)))}}
		if cost := request.Cost(model); cost.Tokens > model.Window {
			t.Fatalf("%d tokens in a window of %d", cost.Tokens, model.Window)
		}
	}
}

func BenchmarkEstimateTokens(b *testing.B) {
	text := strings.Repeat(codeSample, 2<<20/len(codeSample))
	for b.Loop() {
		provider.EstimateTokens(text)
	}
}
