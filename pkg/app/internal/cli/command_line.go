package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

// useFreeFormFlags makes cmd parse its own command line. Its declared flags are only for help and completion.
func useFreeFormFlags(cmd *cobra.Command, run func(commandLine) error) *cobra.Command {
	cmd.DisableFlagParsing = true
	cmd.ValidArgsFunction = completeFreeForm
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		line, err := parseCommandLine(args)
		if err != nil {
			return err
		}
		if !line.hasFlag("help") {
			return run(line)
		}
		if len(line.words) > 0 && slices.Contains(append(mcptools.ToolNames(), mcptools.ClinkToolName), line.words[0]) {
			return writeToolHelp(os.Stdout, describeTool(line.words[0]))
		}
		return cmd.Help()
	}
	return cmd
}

// A commandLine contains the arguments of run, route or audit, which a flag package
// cannot parse: any name is a flag, and its values extend to the next flag.
type commandLine struct {
	words []string            // before the first flag, and after "--"
	flags map[string][]string // by name, with _ for -
}

func parseCommandLine(args []string) (commandLine, error) {
	line := commandLine{flags: map[string][]string{}}
	var currentFlag string
	var isAfterTerminator bool
	for _, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case isGateFlag(name) && (isAfterTerminator || !isFlag(name)):
			// As a prompt or a file name, it would silently disable the gate.
			return line, fmt.Errorf("%s is not parsed as a flag; write --fail-on with two dashes, before any --", name)
		case isAfterTerminator:
			line.words = append(line.words, arg)
		case arg == "--":
			isAfterTerminator = true
		case arg == "-h":
			line.flags["help"] = nil
		case isFlag("-"+name) && unicode.IsLetter(rune(name[1])):
			return line, fmt.Errorf("flags start with two dashes, as in -%s; put -- before a prompt that starts with one", name)
		case isFlag(name):
			currentFlag = parseFlagName(name)
			values := line.flags[currentFlag]
			if hasValue {
				values = append(values, value)
			}
			line.flags[currentFlag] = values
		case currentFlag == "":
			line.words = append(line.words, arg)
		default:
			line.flags[currentFlag] = append(line.flags[currentFlag], arg)
		}
	}
	return line, nil
}

// isFlag distinguishes a flag from other text that starts with dashes, such as a diff.
func isFlag(arg string) bool {
	return len(arg) > 2 && arg[:2] == "--" && arg[2] != '-' && !strings.ContainsAny(arg, " \n")
}

// isGateFlag reports whether arg is --fail-on, with any number and kind of dashes.
func isGateFlag(arg string) bool {
	name := strings.TrimLeftFunc(arg, func(r rune) bool { return unicode.Is(unicode.Dash, r) })
	return name != arg && (strings.EqualFold(name, "fail-on") || strings.EqualFold(name, "fail_on"))
}

// resemblesGateFlag reports whether the argument name is fail_on or a likely misspelling of it.
func resemblesGateFlag(name string) bool {
	edits, _ := nearest.ComputeDistance(name, "fail_on")
	return edits <= 2 || strings.HasPrefix(name, "fail")
}

func (l commandLine) hasFlag(name string) bool {
	_, ok := l.flags[name]
	return ok
}

func (l commandLine) takeValues(name string) []string {
	defer delete(l.flags, name)
	return l.flags[name]
}

// takeValue removes one of the command's own flags, and returns its value.
func (l commandLine) takeValue(name string) (string, error) {
	if !l.hasFlag(name) {
		return "", nil
	}
	values := l.takeValues(name)
	if len(values) != 1 || values[0] == "" {
		return "", fmt.Errorf("%s takes one value", formatFlag(name))
	}
	return values[0], nil
}

// parseFlagName converts a flag such as --fail-on to the argument name fail_on.
func parseFlagName(flag string) string {
	return strings.ToLower(strings.ReplaceAll(flag[2:], "-", "_"))
}

func formatFlag(name string) string { return "--" + strings.ReplaceAll(name, "_", "-") }
