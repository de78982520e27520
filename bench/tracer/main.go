// Command tracer measures the tracer's accuracy against compilers and type
// checkers, and its time and memory. See README.md.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const usage = `usage:
  tracer                                     time and accuracy on Go's standard library
  tracer compare [-list] DIRECTORY EDGE_FILE precision and recall against an edge file
  tracer go-oracle DIRECTORY PACKAGE...      print the edge file of Go packages
  tracer time DIRECTORY TARGET [EXCLUDED...] time one callers query, without subdirectories named EXCLUDED`

// standardPackages are the packages of Go's standard library that the default run compares.
var standardPackages = []string{
	"net/http", "encoding/json", "go/types", "text/template", "crypto/tls",
	"database/sql", "archive/zip", "log/slog", "regexp/syntax", "os",
}

func main() {
	log.SetFlags(0)
	if err := runCommand(os.Stdout, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func runCommand(output io.Writer, args []string) error {
	switch {
	case len(args) == 0:
		return measureStandardLibrary(output)
	case args[0] == "compare":
		return runCompare(output, args[1:])
	case args[0] == "go-oracle" && len(args) >= 3:
		return writeGoEdges(output, args[1], args[2:])
	case args[0] == "time" && len(args) >= 3:
		return timeQuery(output, args[1], args[2], args[3:])
	}
	return errors.New(usage)
}

func measureStandardLibrary(output io.Writer) error {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("go env GOROOT: %w", err)
	}
	sourceDirectory := filepath.Join(strings.TrimSpace(string(goRoot)), "src")
	// Timing runs first, because a child process inherits its parent's peak memory.
	if err := printTimingTable(output, sourceDirectory); err != nil {
		return err
	}
	var edgeText strings.Builder
	if err := writeGoEdges(&edgeText, sourceDirectory, standardPackages); err != nil {
		return err
	}
	return compareProject(output, sourceDirectory, edgeText.String(), false)
}
