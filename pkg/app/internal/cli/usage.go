package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/render"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

func newUsageCommand(build assemble.Build) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Show tokens and cost by day, model and tool",
		Example: "  ex-mcp-server usage --days 1\n  ex-mcp-server usage --format json",
		Args:    cobra.NoArgs,
	}
	dayCount := cmd.Flags().Uint16("days", 30, "show the last `N` days (UTC), today included")
	return setStoreAction(build, cmd, func(ctx context.Context, store thread.Store, _ []string, asJSON bool) error {
		if *dayCount == 0 {
			return errors.New("--days must be at least 1")
		}
		totals, err := store.Spend(ctx, time.Now().UTC().AddDate(0, 0, 1-int(*dayCount)))
		if err != nil {
			return err
		}
		if asJSON {
			return printUsageJSON(totals)
		}
		return printUsageTable(totals)
	})
}

func printUsageJSON(totals []thread.Spend) error {
	type row struct {
		Day          string  `json:"day"`
		Provider     string  `json:"provider"`
		Model        string  `json:"model"`
		Tool         string  `json:"tool"`
		Calls        int     `json:"calls"`
		InputTokens  int     `json:"input_tokens"`
		CachedTokens int     `json:"cached_tokens"`
		OutputTokens int     `json:"output_tokens"`
		CostUSD      float64 `json:"cost_usd"`
		CostUnknown  bool    `json:"cost_unknown,omitempty"`
	}
	rows := []row{}
	for _, spend := range totals {
		usage := spend.Usage
		rows = append(rows, row{spend.Day, spend.Provider, spend.Model, spend.Tool, spend.Calls, usage.InputTokens, usage.CachedTokens, usage.OutputTokens, usage.CostUSD, usage.Unpriced})
	}
	return render.WriteJSON(os.Stdout, rows)
}

func printUsageTable(totals []thread.Spend) error {
	sum := thread.Spend{Day: "total"}
	for _, spend := range totals {
		sum.Calls, sum.Usage = sum.Calls+spend.Calls, sum.Usage.Add(spend.Usage)
	}
	rows := [][]string{{"DAY", "PROVIDER", "MODEL", "TOOL", "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"}}
	for _, spend := range append(totals, sum) {
		usage := spend.Usage
		rows = append(rows, []string{spend.Day, spend.Provider, spend.Model, spend.Tool, strconv.Itoa(spend.Calls),
			strconv.Itoa(usage.InputTokens), strconv.Itoa(usage.CachedTokens), strconv.Itoa(usage.OutputTokens), formatCost(usage)})
	}
	return render.WriteTable(os.Stdout, rows)
}

func formatCost(usage provider.Usage) string {
	switch {
	case !usage.Unpriced:
		return fmt.Sprintf("$%.4f", usage.CostUSD)
	case usage.CostUSD > 0:
		return fmt.Sprintf("$%.4f + unknown", usage.CostUSD)
	}
	return "unknown"
}
