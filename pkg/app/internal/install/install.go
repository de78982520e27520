// Package install registers the program with an MCP client.
package install

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
)

// serverName is short because some clients limit the combined length of server and tool names.
const serverName = "ex"

// Options specifies how a client starts the server, and how the entry is added.
type Options struct {
	// ProgramPath is absolute.
	ProgramPath string
	// EnvFile is the value of ENV_FILE, or empty if the server needs none.
	EnvFile string
	// PrintOnly prints the entry instead of editing the client's configuration.
	PrintOnly bool
	// Force replaces an entry with the same name that starts another server.
	Force bool
}

// Register adds the server to the client's configuration file, or prints the command or entry to
// output. It calls saveSettings after validation and before any output or change, so that a client
// is never configured to start the server without the user's restrictions.
func (c Client) Register(output io.Writer, options Options, saveSettings func() error) error {
	if c.findConfig != nil && !options.PrintOnly {
		return c.updateConfig(output, options, saveSettings)
	}
	if err := saveSettings(); err != nil {
		return err
	}
	if c.addCommand != "" {
		return c.printCommand(output, options)
	}
	instruction := c.manualInstruction
	if c.findConfig != nil {
		path, err := c.findConfig()
		if err != nil {
			return err
		}
		instruction = "Merge this into " + path + ":"
	}
	config, _, err := c.format.addEntry(nil, options)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, instruction)
	_, err = output.Write(config)
	return err
}

func (c Client) updateConfig(output io.Writer, options Options, saveSettings func() error) error {
	path, err := c.findConfig()
	if err != nil {
		return err
	}
	file, err := readEditableFile(path)
	if err != nil {
		return fmt.Errorf("%w. Use --print to get the entry and add it manually", err)
	}
	config, previous, err := c.format.addEntry(file.text, options)
	if err != nil {
		return fmt.Errorf("%s was not changed, because it %w. Use --print to get the entry and add it manually", path, err)
	}
	if err := saveSettings(); err != nil {
		return err
	}
	if string(config) == string(file.text) {
		fmt.Fprintf(output, "%s already starts this program as %q.\n", path, serverName)
		return nil
	}
	backupPath, err := file.createBackup()
	if err != nil {
		return err
	}
	if err := file.replaceText(config); err != nil {
		return err
	}
	if backupPath != "" {
		fmt.Fprintf(output, "The previous configuration is in %s.\n", backupPath)
	}
	action := map[entryKind]string{noEntry: "Added the server %q to", ownEntry: "Updated the server %q in", otherEntry: "Replaced the other server named %q in"}[previous]
	fmt.Fprintf(output, action+" %s. Quit and restart the client.\n", serverName, path)
	return nil
}

func (c Client) printCommand(output io.Writer, options Options) error {
	words := []string{c.addCommand, serverName}
	if options.EnvFile != "" { // --env takes several values, so it must follow the name
		words = append(words, "--env", quoteShellWord("ENV_FILE="+options.EnvFile))
	}
	if c.commandSeparator != "" {
		words = append(words, c.commandSeparator)
	}
	fmt.Fprintf(os.Stderr, "Run this command. If the client has another server named %q, change the name first:\n", serverName)
	_, err := fmt.Fprintln(output, strings.Join(words, " "), quoteShellWord(options.ProgramPath), "serve")
	return err
}

func quoteShellWord(word string) string {
	if runtime.GOOS == "windows" {
		return `"` + word + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
