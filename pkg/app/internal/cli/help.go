package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/render"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
	"github.com/ex-mcp/ex-mcp-server/pkg/router"
)

// describeTool returns a built-in tool, or the zero value if name is unknown.
// It needs no settings, so help works even if they are invalid.
func describeTool(name string) mcptools.ToolInfo {
	// The settings are not loaded yet, and they determine the backends of clink.
	tool, _ := mcptools.New(router.New(nil), mcptools.WithClink(map[string]string{"claude": "", "codex": ""})).Describe(name)
	return tool
}

// An argumentSchema contains the JSON Schema keywords that the command line uses.
type argumentSchema struct {
	Type string
	Enum []string
}

// getSchema returns the schema of tool's argument name, or the zero value if there is no such argument.
func getSchema(tool mcptools.ToolInfo, name string) (schema argumentSchema) {
	for _, argument := range tool.Arguments {
		if argument.Name == name {
			_ = json.Unmarshal(argument.Schema, &schema) // a keyword of another JSON type stays empty
		}
	}
	return schema
}

// listDocumentedArguments returns the arguments that tools/list shows, sorted by name.
func listDocumentedArguments(tool mcptools.ToolInfo) []mcptools.ArgumentInfo {
	arguments := lists.Filter(tool.Arguments, func(argument mcptools.ArgumentInfo) bool { return argument.Listed })
	slices.SortFunc(arguments, func(a, b mcptools.ArgumentInfo) int { return strings.Compare(a.Name, b.Name) })
	return arguments
}

func writeToolHelp(output io.Writer, tool mcptools.ToolInfo) error {
	fmt.Fprintf(output, "%s\n\nUsage:\n  ex-mcp-server run %s [flags]\n\nFlags, in addition to those in run --help:\n", tool.Description, tool.Name)
	placeholders := map[string]string{"string": " TEXT", "array": " ITEM...", "integer": " N", "number": " N", "boolean": " [false]"}
	var rows [][]string
	for _, argument := range listDocumentedArguments(tool) {
		schema := getSchema(tool, argument.Name)
		description := textfmt.JoinNonEmpty(" ", argument.Description, strings.Join(schema.Enum, "|"))
		rows = append(rows, []string{"  " + formatFlag(argument.Name) + placeholders[schema.Type], description})
	}
	return render.WriteTable(output, rows)
}

// completeFreeForm completes tool names, flags and flag values, and otherwise file names.
func completeFreeForm(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var completions []string
	if len(args) > 0 {
		completions = completeFlag(describeTool(args[0]), args[len(args)-1], prefix)
	} else if cmd.Name() != "audit" {
		completions = mcptools.ToolNames()
	}
	if len(completions) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return lists.Filter(completions, func(completion string) bool { return strings.HasPrefix(completion, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(tool mcptools.ToolInfo, previousArg, prefix string) []string {
	switch {
	case strings.HasPrefix(prefix, "-"):
		return lists.Map(listDocumentedArguments(tool), func(argument mcptools.ArgumentInfo) string { return formatFlag(argument.Name) })
	case previousArg == "--fail-on":
		return []string{"critical", "high", "medium", "low"}
	case previousArg == "--format":
		return resultFormats
	case isFlag(previousArg):
		return getSchema(tool, parseFlagName(previousArg)).Enum
	}
	return nil
}
