package install

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// A Client describes how one MCP client is configured. It has a
// findConfig function, an addCommand, or a manualInstruction.
type Client struct {
	name   string
	format configFormat

	// findConfig returns the path of the configuration file to edit.
	findConfig func() (string, error)
	// addCommand registers a server, and commandSeparator precedes the server's command line.
	addCommand, commandSeparator string
	// manualInstruction tells the user where to paste the entry.
	manualInstruction string
}

// A configFormat describes the JSON of a client's configuration file.
type configFormat struct {
	serversKey, environmentKey string
	// isOpencode selects opencode's format, which allows comments and has the command line as one array.
	isOpencode bool
}

var standardFormat = configFormat{serversKey: "mcpServers", environmentKey: "env"}

var clients = []Client{
	{name: "claude-desktop", format: standardFormat, findConfig: findClaudeDesktopConfig},
	{name: "cursor", format: standardFormat, findConfig: findCursorConfig},
	{name: "opencode", format: configFormat{serversKey: "mcp", environmentKey: "environment", isOpencode: true}, findConfig: findOpencodeConfig},
	{name: "claude-code", addCommand: "claude mcp add --scope user", commandSeparator: "--"},
	{name: "codex", addCommand: "codex mcp add", commandSeparator: "--"},
	{name: "gemini", addCommand: "gemini mcp add --scope user"},
	{
		name: "vscode", format: configFormat{serversKey: "servers", environmentKey: "env"},
		manualInstruction: `In VS Code, run "MCP: Open User Configuration" and merge this into mcp.json:`,
	},
}

// ListClientNames returns the names of the supported clients.
func ListClientNames() []string {
	return lists.Map(clients, func(client Client) string { return client.name })
}

// FindClient returns the client with the specified name.
func FindClient(name string) (client Client, isFound bool) {
	if index := slices.Index(ListClientNames(), name); index >= 0 {
		return clients[index], true
	}
	return Client{}, false
}

func findClaudeDesktopConfig() (string, error) {
	directory, err := os.UserConfigDir()
	if runtime.GOOS == "windows" {
		// The MSIX package reads a private copy of the roaming directory.
		if copies, _ := filepath.Glob(filepath.Join(os.Getenv("LOCALAPPDATA"), `Packages\Claude_*\LocalCache\Roaming\Claude`)); len(copies) > 0 {
			directory = filepath.Dir(copies[0])
		}
	}
	return filepath.Join(directory, "Claude", "claude_desktop_config.json"), err
}

func findCursorConfig() (string, error) {
	homeDirectory, err := os.UserHomeDir()
	return filepath.Join(homeDirectory, ".cursor", "mcp.json"), err
}

// findOpencodeConfig uses the XDG location, as opencode does on every operating system.
func findOpencodeConfig() (string, error) {
	homeDirectory, err := os.UserHomeDir()
	path := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(homeDirectory, ".config")), "opencode", "opencode.json")
	if _, statErr := os.Stat(path + "c"); statErr == nil {
		path += "c" // opencode.jsonc overrides opencode.json
	}
	return path, err
}
