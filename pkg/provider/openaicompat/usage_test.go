package openaicompat_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func TestUsageVariants(t *testing.T) {
	const counts = `"prompt_tokens":100,"completion_tokens":10`
	for fields, expected := range map[string]provider.Usage{
		`"usage":{` + counts + `,"total_tokens":400}`:                                                              {InputTokens: 100, OutputTokens: 300, ReasoningTokens: 290, CostUSD: 700e-6},
		`"usage":{` + counts + `,"total_tokens":110,"completion_tokens_details":{"reasoning_tokens":4}}`:           {InputTokens: 100, OutputTokens: 10, ReasoningTokens: 4, CostUSD: 120e-6},
		`"usage":{` + counts + `,"prompt_cache_hit_tokens":40}`:                                                    {InputTokens: 100, CachedTokens: 40, OutputTokens: 10, CostUSD: 100e-6},
		`"usage":{` + counts + `,"num_cached_tokens":40}`:                                                          {InputTokens: 100, CachedTokens: 40, OutputTokens: 10, CostUSD: 100e-6},
		`"usage":{` + counts + `,"total_tokens":510,"prompt_tokens_details":{"cached_tokens":400}}`:                {InputTokens: 500, CachedTokens: 400, OutputTokens: 10, CostUSD: 320e-6},
		`"x_groq":{"usage":{` + counts + `}}`:                                                                      {InputTokens: 100, OutputTokens: 10, CostUSD: 120e-6},
		`"usage":{` + counts + `,"cost":0,"cost_details":{"upstream_inference_cost":2}}`:                           {InputTokens: 100, OutputTokens: 10, CostUSD: 2},
		`"usage":{` + counts + `,"cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`:          {InputTokens: 100, OutputTokens: 10, CostUSD: 2.1},
		`"usage":{` + counts + `,"cost":2,"is_byok":false,"cost_details":{"upstream_inference_cost":2}}`:           {InputTokens: 100, OutputTokens: 10, CostUSD: 2},
		`"usage":{` + counts + `,"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":null}}`:         {InputTokens: 100, OutputTokens: 10, CostUSD: 120e-6},
		`"usage":{` + counts + `,"cost_in_usd_ticks":5000000000}`:                                                  {InputTokens: 100, OutputTokens: 10, CostUSD: 0.5},
		`"id":7,"usage":{` + counts + `,"cost":{"total_cost":3},"prompt_tokens_details":{"cache_write_tokens":9}}`: {InputTokens: 100, CacheWriteTokens: 9, OutputTokens: 10, CostUSD: 3},
	} {
		response, err := streamRequest(t, newStreamClient("data: {"+fields+"}\n\n"+okStream), newRequest())
		if err != nil {
			t.Errorf("%s: %v", fields, err)
		} else if diff := cmp.Diff(expected, response.Usage, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", fields, diff)
		}
	}
}
