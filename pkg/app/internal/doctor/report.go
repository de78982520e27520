package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

// A Report prints the results of checks, redacted and escaped, as they complete.
type Report struct {
	output     io.Writer
	styler     terminal.Styler
	redactor   *secrets.Redactor
	hasFailure bool
}

// NewReport returns a Report that writes to output and redacts knownSecrets.
func NewReport(output io.Writer, styler terminal.Styler, knownSecrets []string) *Report {
	return &Report{output: output, styler: styler, redactor: secrets.New(knownSecrets...)}
}

// HasFailure reports whether any check failed.
func (r *Report) HasFailure() bool { return r.hasFailure }

// AddError records each line of err as a failed check.
func (r *Report) AddError(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		r.addFailure("%s", line)
	}
}

func (r *Report) startSection(title string) {
	fmt.Fprintf(r.output, "\n%s\n", r.styler.FormatLine(terminal.Bold, title))
}

func (r *Report) writeLine(style terminal.Style, status, text string) {
	text, _ = r.redactor.Redact(text)
	fmt.Fprintf(r.output, "  %s  %s\n", r.styler.FormatLine(style, status), terminal.EscapeLine(text))
}

func (r *Report) addSuccess(format string, values ...any) {
	r.writeLine(terminal.Green, "ok  ", fmt.Sprintf(format, values...))
}

func (r *Report) addWarning(format string, values ...any) {
	r.writeLine(terminal.Yellow, "warn", fmt.Sprintf(format, values...))
}

func (r *Report) addFailure(format string, values ...any) {
	r.hasFailure = true
	r.writeLine(terminal.BoldRed, "FAIL", fmt.Sprintf(format, values...))
}
