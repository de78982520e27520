package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph"
)

const warmQueryCount = 5

var timingCases = []struct{ directory, target, excludedName string }{
	{"net/http", "http.NewRequest", ""},
	{"net/http", "http.Header.Get", ""},
	{"net/http", "http.readRequest", ""},
	{".", "http.NewRequest", "cmd"},
	{".", "strings.TrimSpace", "cmd"},
	{".", "fmt.Errorf", "cmd"},
	{".", "os.File.Close", "cmd"},
	{".", "bytes.Buffer.String", "cmd"},
	{".", "bytes.Buffer.String", ""},
}

// printTimingTable runs each of timingCases in a new process, so that it has an empty cache and its own peak memory.
func printTimingTable(output io.Writer, sourceDirectory string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Fprintln(output, "| Directory | Excluded | Callers of | Edges | Cold | Warm | CPU | Peak memory |\n| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, query := range timingCases {
		command := exec.Command(executable, "time", filepath.Join(sourceDirectory, query.directory), query.target, query.excludedName)
		command.Stderr = os.Stderr
		cells, err := command.Output()
		if err != nil {
			return fmt.Errorf("timing the callers of %s: %w", query.target, err)
		}
		state := command.ProcessState
		peakMiB := state.SysUsage().(*syscall.Rusage).Maxrss >> 10
		if runtime.GOOS == "darwin" { // Maxrss is in bytes on macOS, and in KiB elsewhere.
			peakMiB >>= 10
		}
		fmt.Fprintf(output, "| `%s` | %s | `%s` | %s | %d ms | %d MiB |\n", filepath.Join("src", query.directory), query.excludedName,
			query.target, cells, (state.UserTime() + state.SystemTime()).Milliseconds(), peakMiB)
	}
	fmt.Fprintln(output)
	return nil
}

// timeQuery prints the edge count, the duration of the first query including
// the file listing, and the median duration of warmQueryCount more queries.
func timeQuery(output io.Writer, directory, target string, excludedNames []string) error {
	start := time.Now()
	tree, err := listTree(directory, excludedNames...)
	if err != nil {
		return err
	}
	index := newIndex()
	var durations []time.Duration
	var trace *codegraph.Trace
	for range 1 + warmQueryCount {
		if trace, err = index.Trace(context.Background(), tree, codegraph.Query{Target: target, Direction: "callers"}); err != nil {
			return err
		}
		durations, start = append(durations, time.Since(start)), time.Now()
	}
	warmDurations := slices.Sorted(slices.Values(durations[1:]))
	fmt.Fprintf(output, "%d | %d ms | %.1f ms", len(trace.Edges), durations[0].Milliseconds(), warmDurations[warmQueryCount/2].Seconds()*1000)
	return nil
}
