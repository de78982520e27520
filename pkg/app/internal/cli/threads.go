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
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/thread"
	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
)

// A storeAction reads or changes the store, and writes text or JSON.
type storeAction func(ctx context.Context, store thread.Store, args []string, asJSON bool) error

// setStoreAction adds the --format flag to cmd, and makes it run action.
func setStoreAction(build assemble.Build, cmd *cobra.Command, action storeAction) *cobra.Command {
	format := cmd.Flags().String("format", formatText, "`FORMAT` of stdout: text or json")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := validateFormat(*format, formatText, formatJSON); err != nil {
			return err
		}
		return loadAndRun(build, assemble.Command, func(ctx context.Context, app *assemble.App) error {
			return action(ctx, app.Store, args, *format == formatJSON)
		})
	}
	return cmd
}

func newThreadsCommand(build assemble.Build) *cobra.Command {
	threads := newListThreadsCommand(build, "threads", "List, show and delete stored conversations")
	threads.Example = "  ex-mcp-server threads\n  ex-mcp-server threads show ID\n  ex-mcp-server threads delete ID"
	threads.AddCommand(
		newListThreadsCommand(build, "list", "List threads, the most recently used first"),
		setStoreAction(build, &cobra.Command{Use: "show ID", Short: "Show every request and response of a thread", Args: cobra.ExactArgs(1)}, showThread),
		setStoreAction(build, &cobra.Command{Use: "delete ID...", Short: "Delete threads permanently", Args: cobra.MinimumNArgs(1)}, deleteThreads),
	)
	return threads
}

func newListThreadsCommand(build assemble.Build, use, short string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	limit := cmd.Flags().Uint16("limit", 20, "list at most `N` threads")
	return setStoreAction(build, cmd, func(ctx context.Context, store thread.Store, _ []string, asJSON bool) error {
		summaries, err := store.List(ctx, int(*limit)+1)
		if err != nil {
			return err
		}
		if len(summaries) > int(*limit) {
			summaries = summaries[:*limit]
			defer fmt.Fprintln(os.Stderr, "There are more threads; raise --limit to see them.")
		}
		if asJSON {
			return render.WriteJSON(os.Stdout, append([]thread.Summary{}, summaries...))
		}
		rows := [][]string{{"ID", "LAST USED", "TURNS", "TOOL", "MODEL", "TITLE"}}
		for _, summary := range summaries {
			rows = append(rows, []string{summary.ID, summary.Updated.Local().Format("2006-01-02 15:04"), strconv.Itoa(summary.Turns), summary.Tool, summary.Model, summary.Title})
		}
		return render.WriteTable(os.Stdout, rows)
	})
}

func showThread(ctx context.Context, store thread.Store, args []string, asJSON bool) error {
	turns, err := store.Load(ctx, args[0])
	if err != nil {
		return wrapThreadError(args[0], err)
	}
	if asJSON {
		return render.WriteJSON(os.Stdout, turns)
	}
	styler := terminal.NewStyler(os.Stdout)
	for index, turn := range turns {
		fmt.Println(styler.FormatLine(terminal.Bold, fmt.Sprintf("Turn %d  %s  %s  %s",
			index+1, turn.At.Local().Format(time.DateTime), turn.Tool, turn.Model)))
		for _, message := range turn.Messages {
			if message.Role == provider.RoleSystem {
				continue
			}
			text := message.Text
			for _, call := range message.ToolCalls {
				text += fmt.Sprintf("\n(calls %s %s)", call.Name, call.Arguments)
			}
			for _, image := range message.Images {
				text += fmt.Sprintf("\n(%s, %d bytes)", image.MIME, len(image.Data))
			}
			fmt.Printf("%s\n%s\n\n", styler.FormatLine(terminal.Cyan, string(message.Role)+":"), terminal.EscapeText(text))
		}
		if len(turn.Messages) == 0 {
			fmt.Printf("%s\n\n", terminal.EscapeText(string(turn.State)))
		}
	}
	return nil
}

func deleteThreads(ctx context.Context, store thread.Store, ids []string, _ bool) (errs error) {
	for _, id := range ids {
		errs = errors.Join(errs, wrapThreadError(id, store.Delete(ctx, id)))
	}
	return errs
}

func wrapThreadError(id string, err error) error {
	if errors.Is(err, thread.ErrNotFound) {
		return fmt.Errorf("thread %s does not exist or has expired; ex-mcp-server threads lists them", id)
	}
	return err
}
