package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const resultTableHeader = `| Project | Functions | Calls | Precision | Recall | Not approximate: precision | Not approximate: recall |
| --- | --- | --- | --- | --- | --- | --- |`

// runCompare implements the compare command.
func runCompare(output io.Writer, args []string) error {
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	listsErrors := flags.Bool("list", false, "list the false and missed edges with their source lines")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 2 {
		return errors.New(usage)
	}
	text, err := os.ReadFile(flags.Arg(1))
	if err != nil {
		return err
	}
	return compareProject(output, flags.Arg(0), string(text), *listsErrors)
}

// compareProject prints the tracer's precision and recall on directory against the records in edgeText.
func compareProject(output io.Writer, directory, edgeText string, listsErrors bool) error {
	edges, err := parseEdgeFile(edgeText)
	if err != nil {
		return err
	}
	expected, callees := edges.listExpectedEdges(), map[string]bool{}
	for call := range expected {
		callees[call.calleeID] = true
	}
	if len(expected) == 0 {
		return errors.New("the edge file has no calls of non-test functions; check the oracle's error output")
	}
	for file := range edges.compiled {
		if _, err := os.Stat(filepath.Join(directory, file)); err != nil {
			return fmt.Errorf("the edge file does not describe directory %s: %w", directory, err)
		}
	}
	calls, err := traceAllCalls(directory)
	if err != nil {
		return err
	}
	all := edges.scoreCalls(calls)
	exact := edges.scoreCalls(slices.DeleteFunc(calls, func(call tracedCall) bool { return call.isApproximate }))
	if listsErrors {
		approximateEdges := slices.DeleteFunc(slices.Clone(all.falseEdges), func(e edge) bool {
			_, isExact := slices.BinarySearchFunc(exact.falseEdges, e, compareEdges)
			return isExact
		})
		err := errors.Join(
			edges.printEdges(output, directory, "false", exact.falseEdges),
			edges.printEdges(output, directory, "false-approximate", approximateEdges),
			edges.printEdges(output, directory, "missed", all.missedEdges))
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(output, "%s\n| %s | %d | %d | %.1f%% | %.1f%% | %.1f%% | %.1f%% |\n\n", resultTableHeader, filepath.Base(directory),
		len(callees), len(expected), all.getPrecision(), all.getRecall(), exact.getPrecision(), exact.getRecall())
	fmt.Fprintf(output, "Scored edges: %d correct, %d false, %d missed.\n", all.correctCount, len(all.falseEdges), len(all.missedEdges))
	fmt.Fprintf(output, "Unscored edges: %d in uncompiled code, %d to other callees, %d optional or to overrides, %d at unresolved calls.\n",
		all.uncompiledCount, all.uncalledCount, all.permittedCount, all.unresolvedCount)
	return nil
}

// printEdges prints one tab-separated line per edge: label, callee name, callee ID, call site and source line.
func (f *edgeFile) printEdges(output io.Writer, directory, label string, edges []edge) error {
	sourceLines := map[string][]string{}
	for _, e := range edges {
		if sourceLines[e.site.file] == nil {
			source, err := os.ReadFile(filepath.Join(directory, e.site.file))
			if err != nil {
				return err
			}
			sourceLines[e.site.file] = strings.Split(string(source), "\n")
		}
		lines, names := sourceLines[e.site.file], f.names[e.calleeID]
		if e.site.line < 1 || e.site.line > len(lines) || len(names) == 0 {
			return fmt.Errorf("the call of %s at %s has no function record or no source line; regenerate the edge file", e.calleeID, e.site)
		}
		fmt.Fprintf(output, "%s\t%s\t%s\t%s\t%s\n", label, names[0], e.calleeID, e.site, strings.TrimSpace(lines[e.site.line-1]))
	}
	return nil
}
