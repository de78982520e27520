package eval

import (
	"context"
	"fmt"
	"sync"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/parallel"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// The sizes that a price estimate assumes, because they are unknown until a model has responded.
const (
	AssumedOutputTokens = 4000
	assumedJudgeTokens  = 6000
)

// A Price is the estimated cost of the requests that a run would send to providers.
type Price struct {
	// ReviewCount omits the reviews that are stored or that use files.
	ReviewCount, JudgmentCount int
	InputTokens                int
	USD                        float64
	UnpricedModels             []string
}

func (p *Price) addRequests(model provider.Model, inputTokens, requestCount int) {
	p.InputTokens += inputTokens * requestCount
	p.USD += model.Priced(provider.Usage{InputTokens: inputTokens, OutputTokens: AssumedOutputTokens}).CostUSD * float64(requestCount)
	if model.Price == nil {
		p.UnpricedModels = lists.AppendUnique(p.UnpricedModels, model.ID)
	}
}

// EstimatePrice builds the first request of each review that is not stored, and sends none.
func EstimatePrice(ctx context.Context, config *Config) (price Price, err error) {
	var judge provider.Decision
	if config.Judge != "" && config.Judge != FileModel {
		if judge, err = provider.Resolve(ctx, config.Provider, provider.Needs{Model: config.Judge}); err != nil {
			return price, fmt.Errorf("--judge: %w", err)
		}
	}
	var mu sync.Mutex
	trials := config.listTrials()
	err = parallel.ForEach(ctx, len(trials), func(i int) error {
		trial := &trials[i]
		review, isStored := loadRecord[Review](config, config.computeReviewKey(trial))
		_, isJudged := loadRecord[[]Match](config, config.computeJudgmentKey(trial, review.Value.Findings))
		if len(judge.Models) > 0 && trial.DefectCount > 0 && (!isStored || len(review.Value.Findings) > 0 && !isJudged) {
			mu.Lock()
			price.JudgmentCount++
			price.addRequests(judge.Models[0], assumedJudgeTokens, 1)
			mu.Unlock()
		}
		if isStored || trial.Model == FileModel {
			return nil
		}
		decision, inputTokens, err := config.routeTrial(ctx, trial)
		if err != nil {
			return fmt.Errorf("%s: %w", trial.evalCase, err)
		}
		requestCount := 1
		if trial.Arm == ArmPrecommit {
			requestCount = max(config.SampleCount, 1)
		}
		mu.Lock()
		defer mu.Unlock()
		price.ReviewCount++
		price.addRequests(decision.Models[0], inputTokens, requestCount)
		return nil
	})
	return price, err
}

func (c *Config) routeTrial(ctx context.Context, trial *Trial) (decision provider.Decision, inputTokens int, err error) {
	s := &session{config: c, evalCase: trial.evalCase, model: trial.Model}
	err = s.runInSnapshot(ctx, func() (err error) {
		if trial.Arm == ArmPrecommit {
			decision, inputTokens, err = s.tools.Route(ctx, string(ArmPrecommit), s.encodeArguments(1))
			return err
		}
		changes, err := readChanges(ctx, s.root, trial.Commit, c.Redactor)
		if err != nil {
			return err
		}
		inputTokens = provider.EstimateRequest(newBaselineRequest(changes))
		decision, err = provider.Resolve(ctx, s.provider, provider.Needs{Model: s.model})
		return err
	})
	return decision, inputTokens, err
}
