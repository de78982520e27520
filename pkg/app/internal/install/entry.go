package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// An entryKind classifies the existing entry named serverName.
type entryKind int

const (
	noEntry entryKind = iota
	ownEntry
	otherEntry
)

// addEntry returns config with the server's entry, and the kind of the previous entry. It preserves
// the other members of its own entry, such as the environment, and none of another server's.
func (f configFormat) addEntry(config []byte, options Options) (_ []byte, previous entryKind, err error) {
	if len(bytes.TrimSpace(config)) == 0 {
		config = []byte("{}\n")
	}
	standardJSON, err := validateJSON(config, f.isOpencode)
	if err != nil {
		return nil, noEntry, err
	}
	entryPath := []string{f.serversKey, serverName}
	// opencode 2 reads both mcp.NAME and mcp.servers.NAME.
	if servers := getMember(standardJSON, f.serversKey, "servers"); f.isOpencode && servers != nil &&
		getMember(servers, "type") == nil && getMember(standardJSON, entryPath...) == nil {
		entryPath = []string{f.serversKey, "servers", serverName}
	}
	setValue := func(value string, keys ...string) {
		if err == nil {
			config, err = setMember(config, slices.Concat(entryPath, keys), []byte(value), 0)
		}
	}

	if previous = classifyEntry(getMember(standardJSON, entryPath...), options.ProgramPath); previous == otherEntry {
		if !options.Force {
			return nil, previous, fmt.Errorf("has an entry named %q that starts another server; rename that entry, or replace it with --force", serverName)
		}
		setValue("{}")
	}
	if f.isOpencode {
		setValue(`"local"`, "type")
		setValue(`[`+quoteJSON(options.ProgramPath)+`, "serve"]`, "command")
	} else {
		setValue(quoteJSON(options.ProgramPath), "command")
		setValue(`["serve"]`, "args")
	}
	if options.EnvFile != "" {
		setValue(quoteJSON(options.EnvFile), f.environmentKey, "ENV_FILE")
	}
	return config, previous, err
}

// classifyEntry compares executable names, so an entry of this program at another path is ownEntry.
func classifyEntry(entry json.RawMessage, programPath string) entryKind {
	command := getMember(entry, "command")
	if command == nil {
		if getMember(entry, "url") != nil {
			return otherEntry
		}
		return noEntry
	}
	commandLine := make([]string, 1)
	if json.Unmarshal(command, &commandLine[0]) != nil && json.Unmarshal(command, &commandLine) != nil || len(commandLine) == 0 {
		return otherEntry
	}
	if name := getExecutableName(commandLine[0]); name == getExecutableName(programPath) || name == "ex-mcp-server" {
		return ownEntry
	}
	return otherEntry
}

func getExecutableName(path string) string {
	return strings.TrimSuffix(strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:]), ".exe")
}
