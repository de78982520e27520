package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

const maxStdinBytes = 64 << 20

// buildArguments returns the tool's arguments: the object of --json, overridden by
// the remaining flags. The positional words are the prompt.
func (l commandLine) buildArguments(tool mcptools.ToolInfo, hasGate bool) (json.RawMessage, error) {
	object, err := l.takeJSON()
	if err != nil {
		return nil, err
	}
	if len(l.words) > 0 {
		if l.hasFlag("prompt") || object["prompt"] != nil {
			return nil, fmt.Errorf("unexpected argument %q: the prompt is already set", l.words[0])
		}
		l.flags["prompt"] = l.words
	}
	if words := l.flags["prompt"]; len(words) > 0 {
		prompt, err := readValueOrStdin(strings.Join(words, " "))
		if err != nil {
			return nil, err
		}
		l.flags["prompt"] = []string{prompt}
	}
	attachments, err := readAttachments(l.flags["attachments"])
	if err != nil {
		return nil, err
	}
	for name, values := range l.flags {
		switch len(values) { // strings always encode
		case 0:
			if cmp.Or(getSchema(tool, name).Type, "boolean") != "boolean" {
				return nil, fmt.Errorf("%s needs a value", formatFlag(name))
			}
			object[name] = json.RawMessage("true")
		case 1:
			object[name], _ = json.Marshal(values[0])
		default:
			object[name], _ = json.Marshal(values)
		}
	}
	if attachments != nil {
		object["attachments"] = attachments
	}
	if err := validateNames(tool, slices.Sorted(maps.Keys(object)), l, hasGate); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

// validateNames rejects a misspelled flag before a paid request, where the tool would only add a
// note. With a gate it rejects every unknown argument, because the wrong code could be reviewed.
func validateNames(tool mcptools.ToolInfo, names []string, l commandLine, hasGate bool) error {
	knownNames := lists.Map(tool.Arguments, func(argument mcptools.ArgumentInfo) string { return argument.Name })
	for _, name := range names {
		if resemblesGateFlag(name) {
			return fmt.Errorf("%s is not a tool argument; use the flag --fail-on", name)
		}
		if tool.Name == "" || slices.Contains(knownNames, name) {
			continue
		}
		if suggestions := nearest.FindNames(name, knownNames, 1); len(suggestions) > 0 && l.hasFlag(name) {
			return fmt.Errorf("%s has no flag %s; did you mean %s?", tool.Name, formatFlag(name), formatFlag(suggestions[0]))
		}
		if hasGate {
			return fmt.Errorf("%s has no flag %s; see run %s --help", tool.Name, formatFlag(name), tool.Name)
		}
	}
	return nil
}

func (l commandLine) takeJSON() (map[string]json.RawMessage, error) {
	text, err := l.takeValue("json")
	if err != nil {
		return nil, fmt.Errorf("%w, the arguments as a JSON object; --format json selects the output format", err)
	}
	if text, err = readValueOrStdin(cmp.Or(text, "{}")); err != nil {
		return nil, err
	}
	var object map[string]json.RawMessage
	err = json.Unmarshal([]byte(text), &object)
	if _, isMalformed := errors.AsType[*json.SyntaxError](err); isMalformed {
		return nil, fmt.Errorf("--json is not valid JSON (%w); check the shell's quoting, or pass the arguments as flags", err)
	}
	if err != nil || object == nil {
		return nil, errors.New(`--json must be an object, such as {"prompt":"hello"}`)
	}
	return object, nil
}

// readValueOrStdin returns value, or the text on stdin if value is "-".
func readValueOrStdin(value string) (string, error) {
	if value != "-" {
		return value, nil
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, maxStdinBytes+1))
	if len(data) > maxStdinBytes {
		return "", fmt.Errorf("stdin exceeds the limit of %d MiB; use --files instead", maxStdinBytes>>20)
	}
	text := string(bytes.TrimSuffix(textfile.Decode(data), []byte("\n")))
	if err == nil && strings.TrimSpace(text) == "" {
		// If the previous command of a pipeline failed, a gate must not review something else.
		err = errors.New("the argument - reads stdin, but stdin is empty")
	}
	return text, err
}
