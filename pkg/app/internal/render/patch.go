package render

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/patch"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

// WritePatch writes the fixes of the counted findings as a patch for git apply, or nothing
// if there is no fix. The patch is not escaped, because it must match the files exactly.
func WritePatch(ctx context.Context, output io.Writer, review Review) error {
	workingDirectory, err := os.Getwd()
	if err == nil {
		workingDirectory, err = filepath.EvalSymlinks(workingDirectory)
	}
	if err != nil {
		return err
	}
	review.warnAboutExclusions()
	fixes := patch.New(review.Resolver, workingDirectory)
	var header strings.Builder // git apply ignores the lines before the first diff
	for _, finding := range review.listCountedFindings() {
		if len(finding.Edits) == 0 {
			review.Warn("Not in the patch: " + formatSummaryLine(finding) + ": it has no checked edit")
		} else if err := fixes.AddFix(ctx, finding); err != nil {
			review.Warn("Not in the patch: " + formatSummaryLine(finding) + ": " + err.Error())
		} else {
			header.WriteString(terminal.EscapeLine("# Fixes "+formatSummaryLine(finding)) + "\n")
		}
	}
	diff, pathsWithSecrets, err := fixes.Format()
	if err != nil {
		return err
	}
	if diff == "" {
		review.Warn("The patch is empty.")
		return nil
	}
	for _, path := range pathsWithSecrets {
		review.Warn("Do not publish the patch: it contains a line of " + path + " with a secret, which git apply requires as context.")
	}
	if directory := fixes.GetRequiredDirectory(); directory != "" {
		review.Warn("Run git apply in " + directory + ", because the patch changes files outside the working directory.")
	}
	_, err = io.WriteString(output, header.String()+diff)
	return err
}
