package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/eval"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/render"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

type evalCommand struct {
	config eval.Config
	mining eval.MineOptions

	repositories, caseFiles, arms               []string
	cloneDirectory, savePath, exchangeDirectory string
	arguments, minSeverity, format              string
	isConfirmed, isDryRun                       bool
}

func newEvalCommand(build assemble.Build) *cobra.Command {
	var c evalCommand
	cmd := &cobra.Command{
		Use:   "eval --models MODEL,...",
		Short: "Measure which models find the defects that a repository later fixed",
		Long: `Review past commits that a later commit fixed, and others that were never fixed, with
precommit and with a plain diff. Print the defects found, the cost and the time.
Finished reviews are stored, so the same command resumes a run.`,
		Example: `  ex-mcp-server eval --models glm-5.3,kimi-k3.1-pro --judge kimi-k3.1-pro
  ex-mcp-server eval --repo ../api --repo ../web --save-cases cases.json
  ex-mcp-server eval --cases cases.json --exchange /tmp/exchange`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(c.validateMining(cmd), c.selectModels(), c.parseRunFlags()); err != nil {
				return err
			}
			return loadAndRun(build, assemble.Command, func(ctx context.Context, app *assemble.App) error { return c.runEvaluation(ctx, build, app) })
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.config.Models, "models", nil, "the `MODELS` to measure, separated by commas")
	flags.StringVar(&c.config.Judge, "judge", "", "the `MODEL` that scores the findings (default: score by location)")
	flags.StringArrayVar(&c.repositories, "repo", nil, "a `DIRECTORY` to mine; may be repeated (default the current repository)")
	flags.StringVar(&c.mining.Since, "since", "", "mine only commits from this `YYYY-MM-DD` on")
	flags.IntVar(&c.mining.DefectCount, "defects", 20, "the maximum `COUNT` of defect cases from each repository")
	flags.IntVar(&c.mining.ControlCount, "controls", 10, "the maximum `COUNT` of controls from each repository")
	flags.IntVar(&c.mining.MaxLines, "max-lines", 300, "the maximum `COUNT` of changed lines in a mined case")
	flags.StringArrayVar(&c.caseFiles, "cases", nil, "load a case `FILE` or an AACR-Bench data set instead of mining; may be repeated")
	flags.StringVar(&c.cloneDirectory, "clones", "", "the `DIRECTORY` that contains the repositories of --cases (default that of the file)")
	flags.StringVar(&c.savePath, "save-cases", "", "write the cases to a new `FILE`")
	flags.StringSliceVar(&c.arms, "arms", []string{string(eval.ArmPrecommit), string(eval.ArmBaseline)}, "the `ARMS` to run")
	flags.IntVar(&c.config.SampleCount, "samples", 0, "the `COUNT` of samples in the precommit arm (default that of precommit)")
	flags.StringVar(&c.arguments, "arguments", "{}", "more arguments of precommit, as a JSON `OBJECT`")
	flags.StringVar(&c.minSeverity, "min-severity", string(mcptools.Low), "score only findings of this `SEVERITY` or higher")
	flags.StringVar(&c.exchangeDirectory, "exchange", "", "the `DIRECTORY` of the requests and responses of the model \"files\"")
	flags.StringVar(&c.config.ResultDirectory, "results", "", "the `DIRECTORY` that stores finished reviews (default eval in the state directory)")
	flags.Float64Var(&c.config.MaxUSD, "max-usd", 20, "the maximum `AMOUNT` that this run may spend")
	flags.IntVar(&c.config.Concurrency, "jobs", 4, "the `COUNT` of concurrent reviews")
	flags.BoolVar(&c.isConfirmed, "yes", false, "start without a confirmation of the price")
	flags.BoolVar(&c.isDryRun, "dry-run", false, "show the price, and send no request")
	flags.StringVar(&c.format, "format", "", "`FORMAT` of stdout: text or json (default text on a terminal, else json)")
	return cmd
}

func (c *evalCommand) validateMining(cmd *cobra.Command) error {
	for _, name := range []string{"repo", "since", "defects", "controls", "max-lines"} {
		if len(c.caseFiles) > 0 && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s applies only to mining, which --cases replaces", name)
		}
	}
	if _, err := time.Parse(time.DateOnly, c.mining.Since); c.mining.Since != "" && err != nil {
		return fmt.Errorf("--since %q is not a date in the form YYYY-MM-DD", c.mining.Since)
	}
	if c.mining.DefectCount < 1 || c.mining.MaxLines < 1 || c.mining.ControlCount < 0 {
		return errors.New("--defects and --max-lines must be at least 1, and --controls at least 0")
	}
	return nil
}

func (c *evalCommand) selectModels() error {
	config := &c.config
	if c.exchangeDirectory != "" {
		config.Exchange = &eval.Exchange{Directory: c.exchangeDirectory}
		if len(config.Models) == 0 {
			config.Models = []string{eval.FileModel}
		}
	}
	config.Models = lists.Distinct(lists.Map(config.Models, strings.TrimSpace))
	usesFiles := config.Judge == eval.FileModel || slices.Contains(config.Models, eval.FileModel)
	switch {
	case len(config.Models) == 0 && c.savePath == "":
		return errors.New("specify --models, --exchange or --save-cases; see eval --help")
	case slices.ContainsFunc(config.Models, provider.IsAuto):
		return errors.New("--models requires model names, because auto could select a different model in each arm")
	case usesFiles != (config.Exchange != nil):
		return fmt.Errorf("--exchange DIRECTORY and the model %q, in --models or --judge, require each other", eval.FileModel)
	}
	return nil
}

func (c *evalCommand) parseRunFlags() (err error) {
	config := &c.config
	config.Arms = lists.Map(lists.Distinct(c.arms), func(name string) eval.Arm { return eval.Arm(name) })
	if len(config.Arms) == 0 || len(lists.Difference(config.Arms, []eval.Arm{eval.ArmPrecommit, eval.ArmBaseline})) > 0 {
		return fmt.Errorf("--arms %q is not %s, %s or both", strings.Join(c.arms, ","), eval.ArmPrecommit, eval.ArmBaseline)
	}
	if isPositive := config.MaxUSD > 0; !isPositive || config.Concurrency < 1 || config.SampleCount < 0 {
		return errors.New("--max-usd, --jobs and --samples must be positive")
	}
	if config.Arguments, err = eval.ParseArguments(c.arguments); err != nil {
		return fmt.Errorf("--arguments: %w", err)
	}
	if config.MinSeverity, err = mcptools.ParseSeverity(c.minSeverity); err != nil {
		return fmt.Errorf("--min-severity: %w", err)
	}
	c.format = cmp.Or(c.format, getDefaultFormat())
	return validateFormat(c.format, formatText, formatJSON)
}

func (c *evalCommand) runEvaluation(ctx context.Context, build assemble.Build, app *assemble.App) (err error) {
	config := &c.config
	if config.Cases, err = c.collectCases(ctx); err != nil {
		return err
	}
	controlCount := len(lists.Filter(config.Cases, eval.Case.IsControl))
	printStatus("%s and %s", textfmt.FormatCount(len(config.Cases)-controlCount, "defect case"), textfmt.FormatCount(controlCount, "control"))
	if c.savePath != "" {
		if err := eval.SaveCases(c.savePath, config.Cases); err != nil || len(config.Models) == 0 {
			return err
		}
	}
	config.Provider, config.Redactor = app.Router, app.Redactor
	config.ResultDirectory = cmp.Or(config.ResultDirectory, filepath.Join(app.Settings.Storage.StateDirectory, "eval"))
	config.NewToolset = func(p provider.Provider, root string, isBilled bool) *mcptools.Toolset {
		return app.NewIsolatedToolset(build, p, root, isBilled)
	}
	if config.BuildID, err = computeBuildID(app); err != nil {
		return err
	}
	if err := c.confirmPrice(ctx); err != nil || c.isDryRun {
		return err
	}
	progress := terminal.StartProgress(os.Stderr)
	report, runErr := eval.Run(ctx, config, progress.Update)
	progress.Stop()
	if report == nil {
		return runErr
	}
	return cmp.Or(runErr, c.printReport(report))
}

func (c *evalCommand) collectCases(ctx context.Context) (cases []eval.Case, err error) {
	for _, path := range c.caseFiles {
		loaded, err := eval.LoadCases(ctx, path, c.cloneDirectory, func(warning string) { printStatus("warning: %s", warning) })
		if err != nil {
			return nil, err
		}
		if len(loaded) == 0 {
			return nil, fmt.Errorf("%s contains no usable case", path)
		}
		cases = append(cases, loaded...)
	}
	if len(c.caseFiles) == 0 && len(c.repositories) == 0 {
		c.repositories = []string{"."}
	}
	for _, directory := range c.repositories {
		printStatus("mining the history of %s", directory)
		mined, err := eval.MineCases(ctx, directory, c.mining)
		if err != nil {
			return nil, err
		}
		cases = append(cases, mined...)
	}
	if len(cases) == 0 {
		return nil, errors.New("no commit with a later fix was found; raise --max-lines, use an earlier --since, or fetch more history")
	}
	return cases, eval.CheckDistinct(cases)
}

// computeBuildID hashes the executable, because a development build can change a prompt and keep its version.
func computeBuildID(app *assemble.App) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	explore := app.Settings.Defaults.Explore
	return fmt.Sprintf("%x explore=%t", sha256.Sum256(content), explore == nil || *explore), err
}

func (c *evalCommand) confirmPrice(ctx context.Context) error {
	price, err := eval.EstimatePrice(ctx, &c.config)
	if err != nil {
		return err
	}
	if price.ReviewCount+price.JudgmentCount == 0 {
		printStatus("No request will be sent to a provider.")
		return nil
	}
	printStatus("Estimated price: $%.2f for %s and %s, with %d input tokens, and %d output tokens assumed for each request.", price.USD,
		textfmt.FormatCount(price.ReviewCount, "review"), textfmt.FormatCount(price.JudgmentCount, "judgment"), price.InputTokens, eval.AssumedOutputTokens)
	printStatus("Read tools and cross-checks add to it. The run stops before it exceeds $%g (--max-usd).", c.config.MaxUSD)
	if len(price.UnpricedModels) > 0 {
		printStatus("warning: the estimate and --max-usd omit %s, whose price is unknown", strings.Join(price.UnpricedModels, ", "))
	}
	if c.isConfirmed || c.isDryRun {
		return nil
	}
	if !terminal.IsTerminal(os.Stdin) {
		return errors.New("stdin is not a terminal, so add --yes to accept the price")
	}
	fmt.Fprint(os.Stderr, "Start? [y/N] ")
	input := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // end of input declines
		input <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-input:
		if line == "y" || line == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("cancelled; no request was sent")
}

// printReport returns an error if a review failed, and errCheckFailed if a response file is missing.
func (c *evalCommand) printReport(report *eval.Report) (err error) {
	if c.format == formatJSON {
		err = render.WriteJSON(os.Stdout, report)
	} else {
		err = report.WriteText(os.Stdout)
	}
	if report.PendingRequestCount > 0 {
		printStatus("%s lists %s. Save the response to requests/NAME as responses/NAME, and run this command again.",
			filepath.Join(c.exchangeDirectory, "pending.txt"), textfmt.FormatCount(report.PendingRequestCount, "request"))
	}
	failed := lists.Filter(report.Trials, func(trial eval.Trial) bool { return trial.Status == eval.StatusFailed })
	switch {
	case err != nil:
		return err
	case len(failed) > 0:
		return fmt.Errorf("%s failed, and the same command retries only those; the first error: %s", textfmt.FormatCount(len(failed), "review"), failed[0].Error)
	case report.PendingRequestCount > 0:
		return errCheckFailed
	}
	return nil
}
