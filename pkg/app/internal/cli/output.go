package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/assemble"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/patch"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/render"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools"
)

const (
	formatText     = "text"
	formatJSON     = "json"
	formatSARIF    = "sarif"
	formatMarkdown = "markdown"
	formatRDJSON   = "rdjson"
	formatPatch    = "patch"
)

var resultFormats = []string{formatText, formatJSON, formatSARIF, formatMarkdown, formatRDJSON, formatPatch}

func validateFormat(format string, choices ...string) error {
	if !slices.Contains(choices, format) {
		return fmt.Errorf("--format must be one of %s", strings.Join(choices, ", "))
	}
	return nil
}

func getDefaultFormat() string {
	if terminal.IsTerminal(os.Stdout) {
		return formatText
	}
	return formatJSON
}

// outputOptions specifies how a result is printed, and which findings fail the command.
type outputOptions struct {
	format  string
	files   []outputFile
	failOn  mcptools.Severity // empty for no gate
	isQuiet bool
}

// An outputFile is one value of --output.
type outputFile struct{ format, path string }

// declareOutputFlags adds the flags of takeOutputOptions to the help.
func declareOutputFlags(cmd *cobra.Command, defaultFormat string) {
	cmd.Flags().String("fail-on", "", "exit 1 for findings of this `SEVERITY` or higher: critical, high, medium or low")
	cmd.Flags().String("format", "", "`FORMAT` of stdout: "+strings.Join(resultFormats, ", ")+" (default "+defaultFormat+")")
	cmd.Flags().String("output", "", "also write the result to files, each specified as `FORMAT=PATH`")
	cmd.Flags().Bool("quiet", false, "show no progress")
}

func takeOutputOptions(line commandLine, defaultFormat string) (outputOptions, error) {
	format, formatErr := line.takeValue("format")
	files, filesErr := takeOutputFiles(line)
	severity, err := line.takeValue("fail_on")
	o := outputOptions{format: strings.ToLower(cmp.Or(format, defaultFormat)), files: files, isQuiet: line.hasFlag("quiet")}
	if len(line.takeValues("quiet")) > 0 {
		return o, errors.New("--quiet takes no value; put the prompt before the flags")
	}
	if severity != "" {
		o.failOn, err = mcptools.ParseSeverity(severity)
	}
	// A tool only adds a note for an unknown argument, so a typo would disable the gate.
	for name := range line.flags {
		if resemblesGateFlag(name) {
			return o, fmt.Errorf("unknown flag %s; did you mean --fail-on?", formatFlag(name))
		}
	}
	return o, errors.Join(formatErr, filesErr, err, validateFormat(o.format, resultFormats...))
}

// takeOutputFiles validates --output before a paid request. It creates no file, which the review could include.
func takeOutputFiles(line commandLine) (files []outputFile, err error) {
	if line.hasFlag("output") && len(line.flags["output"]) == 0 {
		return nil, errors.New("--output needs a value, such as patch=fixes.patch")
	}
	for _, value := range line.takeValues("output") {
		format, path, _ := strings.Cut(value, "=")
		file := outputFile{strings.ToLower(format), filepath.Clean(path)}
		switch {
		case path == "" || !slices.Contains(resultFormats, file.format):
			return nil, fmt.Errorf("--output %s is not of the form FORMAT=PATH, where FORMAT is one of %s", value, strings.Join(resultFormats, ", "))
		case isDirectory(file.path) || !isDirectory(filepath.Dir(file.path)):
			return nil, fmt.Errorf("--output %s: PATH must be a file in an existing directory", value)
		case slices.ContainsFunc(files, func(other outputFile) bool { return other.path == file.path }):
			return nil, fmt.Errorf("--output specifies %s twice; use one path for each format", path)
		}
		files = append(files, file)
	}
	return files, nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// requiresReview reports whether o has a gate, or a format that consists of findings.
func (o outputOptions) requiresReview() bool {
	isReviewFormat := func(format string) bool { return format != formatText && format != formatJSON }
	return o.failOn != "" || isReviewFormat(o.format) || slices.ContainsFunc(o.files, func(file outputFile) bool { return isReviewFormat(file.format) })
}

// runWithProgress runs call and displays its progress on stderr.
func (o outputOptions) runWithProgress(call func(progress func(string)) *mcptools.Result) *mcptools.Result {
	if o.isQuiet {
		return call(nil)
	}
	progress := terminal.StartProgress(os.Stderr)
	defer progress.Stop()
	return call(progress.Update)
}

// writeResult prints result, and returns the error that determines the exit code.
func (o outputOptions) writeResult(ctx context.Context, app *assemble.App, tool string, result *mcptools.Result) error {
	isFirstOccurrence := lists.NewDuplicateFilter[string]() // several formats can report the same warning
	review := render.Review{
		Result: result, Tool: tool, Version: app.Version, Threshold: cmp.Or(o.failOn, mcptools.Low),
		Resolver: patch.NewResolver(app.OpenWorkspace()),
		Warn: func(message string) {
			if isFirstOccurrence(message) {
				printStatus("%s", message)
			}
		},
	}
	err := writeStdout(ctx, o.format, review)
	for _, file := range o.files {
		var content bytes.Buffer
		if formatErr := writeFormat(ctx, &content, terminal.Styler{}, file.format, review); formatErr != nil {
			return errors.Join(err, formatErr)
		}
		err = errors.Join(err, os.WriteFile(file.path, content.Bytes(), 0o666))
	}
	if err != nil {
		return err
	}
	return o.checkGate(result)
}

func writeStdout(ctx context.Context, format string, review render.Review) error {
	if format != formatPatch || !terminal.IsTerminal(os.Stdout) {
		return writeFormat(ctx, os.Stdout, terminal.NewStyler(os.Stdout), format, review)
	}
	// A patch is the only format that is not already escaped.
	var content strings.Builder
	err := render.WritePatch(ctx, &content, review)
	_, writeErr := io.WriteString(os.Stdout, terminal.EscapeText(content.String()))
	return errors.Join(err, writeErr)
}

func writeFormat(ctx context.Context, output io.Writer, styler terminal.Styler, format string, review render.Review) error {
	switch {
	case format == formatSARIF:
		return render.WriteSARIF(ctx, output, review)
	case format == formatMarkdown:
		return render.WriteMarkdown(output, review)
	case format == formatRDJSON:
		return render.WriteRDJSON(ctx, output, review)
	case format == formatPatch:
		return render.WritePatch(ctx, output, review)
	case format == formatJSON && review.Tool == "audit":
		return render.WriteAudit(output, review.Result)
	case format == formatJSON:
		return render.WriteJSON(output, review.Result)
	case review.IsError && review.Analysis == nil:
		return nil // the error is printed to stderr
	}
	return render.WriteText(output, styler, review.Result)
}

func (o outputOptions) checkGate(result *mcptools.Result) error {
	switch {
	case result.IsError:
		return errors.New(result.Content)
	case o.failOn == "":
		return nil
	}
	switch result.VerdictAt(o.failOn) {
	case mcptools.VerdictClean, mcptools.VerdictNothingToReview:
		return nil
	case mcptools.VerdictFindings:
		printStatus("There are findings of severity %s or higher.", o.failOn)
		return errCheckFailed
	}
	return errors.New("the review is inconclusive, so it does not pass --fail-on; the result lists the gaps")
}
