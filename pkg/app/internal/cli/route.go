package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/render"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func newRouteCommand(build assemble.Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "route [TOOL] [PROMPT] [--ARGUMENT VALUE...]",
		Short: "Show which model a call would use, and why",
		Long:  "Show which model a call would use and which providers auto may use, and why,\nwithout sending a request. The arguments are those of run. The default tool is chat.",
		Example: `  ex-mcp-server route "What changed in Go today?"
  ex-mcp-server route codereview --files .
  ex-mcp-server route hello --estimated-tokens 200000
  ex-mcp-server route debug "Why does login time out?" --explain`,
	}
	cmd.Flags().String("format", "", "`FORMAT` of stdout: text or json (default text on a terminal, else json)")
	cmd.Flags().String("json", "", "the arguments as a JSON `OBJECT`, or - to read it from stdin")
	cmd.Flags().Bool("explain", false, "also show what the call would send, why, and the estimated cost")
	return useFreeFormFlags(cmd, func(line commandLine) error {
		shouldExplain := line.hasFlag("explain")
		line.words = append(line.words, line.takeValues("explain")...) // it takes no value, so what follows is the tool or the prompt
		tool := "chat"
		if len(line.words) > 0 && slices.Contains(mcptools.ToolNames(), line.words[0]) {
			tool, line.words = line.words[0], line.words[1:]
		}
		format, formatErr := line.takeValue("format")
		format = cmp.Or(format, getDefaultFormat())
		if tool == "chat" && len(line.words) == 0 && !line.hasFlag("prompt") && !line.hasFlag("json") {
			line.words = []string{"?"} // the files are sufficient to select a route
		}
		arguments, err := line.buildArguments(describeTool(tool), false)
		if err = errors.Join(err, formatErr, validateFormat(format, formatText, formatJSON)); err != nil {
			return err
		}
		return loadAndRun(build, assemble.Command, func(ctx context.Context, app *assemble.App) error {
			plan, err := planRoute(ctx, app.Tools, tool, arguments, shouldExplain)
			if err != nil {
				return err
			}
			autoNames, autoReason := app.FindAutoProviders(ctx)
			return printRoute(format, plan, autoNames, autoReason)
		})
	})
}

// A routePlan is the result of the route command. explanation is set by --explain.
type routePlan struct {
	decision    provider.Decision
	tokenCount  int
	explanation *mcptools.Explanation
}

func planRoute(ctx context.Context, tools *mcptools.Toolset, tool string, arguments json.RawMessage, shouldExplain bool) (plan routePlan, err error) {
	if !shouldExplain {
		plan.decision, plan.tokenCount, err = tools.Route(ctx, tool, arguments)
	} else if plan.explanation, err = tools.Explain(ctx, tool, arguments); err == nil {
		plan.decision, plan.tokenCount = plan.explanation.Decision, plan.explanation.InputTokens
	}
	return plan, err
}

// listExplanationRows returns the rows of the text format for explanation, which may be nil.
func listExplanationRows(explanation *mcptools.Explanation) [][]string {
	if explanation == nil {
		return nil
	}
	cost := "unknown, because the model has no price"
	if explanation.InputUSD != nil {
		cost = fmt.Sprintf("about $%.4f for the input, and at most $%.4f with the output", *explanation.InputUSD, *explanation.MaxUSD)
	}
	rows := [][]string{{"Requests", strconv.Itoa(explanation.RequestCount)}, {"Cost", cost}}
	for _, input := range explanation.Inputs {
		rows = append(rows, []string{"Send", fmt.Sprintf("%s (%d tokens; %s)", textfmt.JoinNonEmpty(":", input.Path, input.Lines), input.Tokens, input.Reason)})
	}
	for _, skipped := range explanation.Coverage.Skipped {
		rows = append(rows, []string{"Omit", skipped.Path + ": " + skipped.Reason})
	}
	if count := explanation.Coverage.FilesExcluded; count > 0 {
		rows = append(rows, []string{"Exclude", textfmt.FormatCount(count, "file")})
	}
	return rows
}

func printRoute(format string, plan routePlan, autoNames []string, autoReason string) error {
	decision, tokenCount := plan.decision, plan.tokenCount
	selected := decision.Models[0]
	var failover []string
	for _, model := range decision.Models[1:] {
		failover = append(failover, model.ID)
	}
	search := ""
	if decision.Search {
		search = "requested, but not allowed"
		if selected.Search {
			search = "on"
		}
	}
	if format == formatJSON {
		return render.WriteJSON(os.Stdout, struct {
			Model         string          `json:"model"`
			Provider      string          `json:"provider"`
			Route         string          `json:"route"`
			Reason        string          `json:"reason,omitempty"`
			Tokens        int             `json:"tokens"`
			Effort        provider.Effort `json:"effort,omitempty"`
			Search        string          `json:"search,omitempty"`
			Failover      []string        `json:"failover,omitempty"`
			AutoProviders []string        `json:"auto_providers"`
			AutoReason    string          `json:"auto_reason"`
			Notes         []string        `json:"notes,omitempty"`
			*mcptools.Explanation
		}{
			selected.ID, selected.Provider, decision.Rule, decision.Reason, tokenCount, decision.Effort, search, failover,
			append([]string{}, autoNames...), autoReason, decision.Notes, plan.explanation,
		})
	}
	rows := [][]string{
		{"Model", selected.ID + " (" + selected.Provider + ")"},
		{"Route", decision.Rule},
		{"Reason", decision.Reason},
		{"Size", fmt.Sprintf("about %d tokens", tokenCount)},
		{"Effort", string(decision.Effort)},
		{"Search", search},
		{"Failover", strings.Join(failover, ", ")},
		{"Auto", "may use " + cmp.Or(strings.Join(autoNames, ", "), "no provider") + ", because " + autoReason},
	}
	for _, note := range decision.Notes {
		rows = append(rows, []string{"Note", note})
	}
	rows = append(rows, listExplanationRows(plan.explanation)...)
	return render.WriteTable(os.Stdout, slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
}
