package eval

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// maxConsecutiveFailures stops a run whose key, balance or daily cap fails every request.
const maxConsecutiveFailures = 8

// Config describes a run.
type Config struct {
	Cases  []Case
	Models []string
	Arms   []Arm
	// Judge is the model that matches findings with defects. If it is empty, their locations are compared.
	Judge string
	// SampleCount, if positive, and Arguments apply to the precommit arm.
	SampleCount int
	Arguments   Arguments
	// MinSeverity is the lowest severity that is scored.
	MinSeverity mcptools.Severity
	MaxUSD      float64
	Concurrency int

	// ResultDirectory stores each finished review and judgment. BuildID identifies
	// the program and its settings, so that a changed prompt invalidates the precommit arm.
	ResultDirectory, BuildID string
	// Exchange is required if a model or the judge is FileModel.
	Exchange *Exchange
	Provider provider.Provider
	Redactor *secrets.Redactor
	// NewToolset returns tools that can read only root. If isBilled is true, they record their spend.
	NewToolset func(p provider.Provider, root string, isBilled bool) *mcptools.Toolset
}

// A Trial is the scored review of one case by one model in one arm.
type Trial struct {
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
	Model      string `json:"model"`
	Arm        Arm    `json:"arm"`
	// Status is one of the Status constants. Error is the cause of StatusFailed.
	Status      Status `json:"status"`
	Error       string `json:"error,omitempty"`
	DefectCount int    `json:"defect_count"`
	Review
	Matches    []Match `json:"matches,omitempty"`
	Usage      Usage   `json:"usage"`
	JudgeUsage Usage   `json:"judge_usage,omitzero"`

	evalCase Case
}

// Status is the state of a [Trial].
type Status string

// The statuses.
const (
	StatusScored  Status = "scored"
	StatusPending Status = "pending" // a response file is missing
	StatusFailed  Status = "failed"
	StatusSkipped Status = "skipped" // the run stopped first
)

// listTrials keeps the trials of a case adjacent, so that a stopped run has complete pairs.
func (c *Config) listTrials() (trials []Trial) {
	for _, evalCase := range c.Cases {
		for _, model := range c.Models {
			for _, arm := range c.Arms {
				trials = append(trials, Trial{
					Repository: evalCase.Repository, Commit: evalCase.formatRevision(), Model: model, Arm: arm,
					Status: StatusSkipped, DefectCount: len(evalCase.Defects), evalCase: evalCase,
				})
			}
		}
	}
	return trials
}

func (c *Config) computeReviewKey(trial *Trial) string {
	if trial.Arm == ArmBaseline {
		return computeHash(trial.Commit, trial.Model, baselinePrompt, c.Arguments["thinking_mode"], c.Arguments["temperature"])
	}
	return computeHash(trial.Commit, trial.Model, c.BuildID, c.SampleCount, c.Arguments)
}

func (c *Config) computeJudgmentKey(trial *Trial, findings []Finding) string {
	return computeHash(trial.Commit, c.Judge, judgePrompt, trial.evalCase.Defects, findings)
}

// Run reviews and scores every case. If it stops early, it returns the partial report with the cause.
func Run(ctx context.Context, config *Config, reportProgress func(string)) (*Report, error) {
	if config.Exchange != nil {
		if err := config.Exchange.createDirectories(); err != nil {
			return nil, err
		}
	}
	trials, budget := config.listTrials(), newRunBudget(config.MaxUSD)
	// Stopping cancels only schedulingCtx, so that the reviews in flight, which are billed, can finish.
	schedulingCtx, stopScheduling := context.WithCancelCause(ctx)
	defer stopScheduling(nil)
	var mu sync.Mutex
	var finishedCount, failureCount int
	var group errgroup.Group
	group.SetLimit(config.Concurrency)
	for i := range trials {
		group.Go(func() error {
			if schedulingCtx.Err() != nil {
				return nil
			}
			trial := &trials[i]
			err := config.runTrial(ctx, trial, budget)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				trial.Status, failureCount = StatusScored, 0
			case errors.Is(err, errPending):
				trial.Status = StatusPending
			case errors.Is(err, errRunCap) || ctx.Err() != nil:
				stopScheduling(err)
			default:
				trial.Status, trial.Error = StatusFailed, config.Redactor.RedactKeys(err.Error())
				if failureCount++; failureCount == maxConsecutiveFailures {
					stopScheduling(fmt.Errorf("%d consecutive reviews failed, the last with: %s", failureCount, trial.Error))
				}
			}
			finishedCount++
			reportProgress(fmt.Sprintf("%d of %d reviews processed", finishedCount, len(trials)))
			return nil
		})
	}
	err := errors.Join(group.Wait(), context.Cause(schedulingCtx))
	report := newReport(config, trials)
	if config.Exchange != nil {
		var writeErr error
		report.PendingRequestCount, writeErr = config.Exchange.writePendingList()
		err = errors.Join(err, writeErr)
	}
	return report, err
}

func (c *Config) runTrial(ctx context.Context, trial *Trial, budget *runBudget) error {
	reviewer := &session{config: c, budget: budget, evalCase: trial.evalCase, model: trial.Model}
	reviewCase := reviewer.reviewWithPrecommit
	if trial.Arm == ArmBaseline {
		reviewCase = reviewer.reviewPlainDiff
	}
	review, err := loadOrCompute(ctx, reviewer, c.computeReviewKey(trial), reviewCase)
	if err != nil {
		return err
	}
	trial.Review, trial.Usage = review.Value, review.Usage
	defects := trial.evalCase.Defects
	if c.Judge == "" || len(defects) == 0 || len(trial.Findings) == 0 {
		trial.Matches = matchByLocation(defects, trial.Findings)
		return nil
	}
	judge := &session{config: c, budget: budget, evalCase: trial.evalCase, model: c.Judge}
	judgment, err := loadOrCompute(ctx, judge, c.computeJudgmentKey(trial, trial.Findings), func(ctx context.Context) ([]Match, error) {
		return judge.matchByJudge(ctx, trial.Findings)
	})
	trial.Matches, trial.JudgeUsage = judgment.Value, judgment.Usage
	return err
}
