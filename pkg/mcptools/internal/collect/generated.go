package collect

import (
	"fmt"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/internal/document"
)

const maxListedGeneratedFiles = 100

// omitGeneratedFiles returns files without the lock, generated and minified files that were not specified
// individually. It records those as skipped, reports their secrets, and lists them for the model.
func (c *collection) omitGeneratedFiles(files []workspace.File) (kept []workspace.File) {
	var listing strings.Builder
	omittedCount := 0
	for _, file := range files {
		if file.Class == "" || file.Explicit {
			kept = append(kept, file)
			continue
		}
		c.set.AddSkipped(workspace.NewClassSkip(file.Path, file.Class))
		c.set.AddSecretFindings(block.Block{Kind: block.Plain, Path: file.Path, Body: file.Text}, file.Secrets)
		if omittedCount++; omittedCount <= maxListedGeneratedFiles {
			fmt.Fprintf(&listing, "%s: %s, %d bytes\n", file.Path, file.Class, len(file.Text))
		}
	}
	if omittedCount > maxListedGeneratedFiles {
		fmt.Fprintf(&listing, "and %d more\n", omittedCount-maxListedGeneratedFiles)
	}
	if omittedCount > 0 {
		c.set.Context = append(c.set.Context, document.New(block.New(block.Text, "files whose content is omitted", listing.String())))
	}
	return kept
}
