package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

func newRunCommand(build assemble.Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run TOOL [PROMPT] [--ARGUMENT VALUE...]",
		Short: "Run one tool and wait for its result",
		Long: `Run one tool and wait for its complete result. Any argument of the tool is a flag,
and run TOOL --help lists them. A prompt of - is read from stdin.

An error exits with 2. With --fail-on, findings exit with 1, and an inconclusive
review with 2.`,
		Example: `  ex-mcp-server run chat "Why might this deadlock?" --files pool.go worker.go
  ex-mcp-server run precommit --fail-on high
  ex-mcp-server run precommit --format patch | git apply
  ex-mcp-server run secaudit --files api --format sarif > results.sarif
  ex-mcp-server run chat --json '{"prompt":"Hello","model":"auto"}'`,
	}
	declareOutputFlags(cmd, "text on a terminal, else json")
	cmd.Flags().String("json", "", "the arguments as a JSON `OBJECT`, or - to read it from stdin")
	return useFreeFormFlags(cmd, func(line commandLine) error {
		if len(line.words) == 0 {
			return errors.New("specify a tool after run: " + strings.Join(mcptools.ToolNames(), ", "))
		}
		tool := line.words[0]
		line.words = line.words[1:]
		output, err := takeOutputOptions(line, getDefaultFormat())
		if err != nil {
			return err
		}
		toolInfo := describeTool(tool)
		if output.requiresReview() && !toolInfo.IsReview {
			return fmt.Errorf("--fail-on, and every format except text and json, require a review tool, such as codereview, secaudit or precommit, not %s", tool)
		}
		arguments, err := line.buildArguments(toolInfo, output.failOn != "")
		if err != nil {
			return err
		}
		return loadAndRun(build, assemble.Command, func(ctx context.Context, app *assemble.App) error {
			return output.writeResult(ctx, app, tool, output.runWithProgress(func(progress func(string)) *mcptools.Result {
				return app.Tools.Call(ctx, tool, arguments, progress)
			}))
		})
	})
}
