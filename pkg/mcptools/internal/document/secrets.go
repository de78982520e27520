package document

import (
	"cmp"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/block"
	"github.com/ex-mcp/ex-mcp-server/internal/citations"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfmt"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
)

const foundByServer = "server"

// AddSecretFindings adds a finding for each certain hit on a line of content that is not removed.
// A model cannot report these, because it receives only the redaction markers.
func (s *Set) AddSecretFindings(content block.Block, hits []secrets.Hit) {
	if len(hits) == 0 {
		return
	}
	kindByLine := map[int]string{}
	for _, hit := range hits {
		if !hit.Uncertain {
			kindByLine[hit.Line] = cmp.Or(kindByLine[hit.Line], hit.Kind)
		}
	}
	isPatch := strings.Contains(content.Body, "|@@ -")
	for line := range content.Lines {
		isRemoved := line.Mark == '-' || isPatch && strings.HasPrefix(line.Text, "-")
		if kind := kindByLine[line.Number]; kind != "" && !isRemoved && line.Mark != 0 {
			s.AddSecretFinding(content.Path, line.Number, line.Text, "Secret in the source: "+kind)
		}
	}
}

// AddSecretFinding adds the finding for one redacted line.
func (s *Set) AddSecretFinding(path string, line int, redactedText, title string) {
	s.SecretFindings = append(s.SecretFindings, newSecretFinding(path, line, textfmt.Truncate(redactedText, 200), title,
		"Remove the value, read it from the environment or a secret store, and rotate it if it was ever pushed."))
}

func newSecretFinding(path string, line int, quote, title, fix string) report.Finding {
	return report.Finding{
		Severity: report.Critical, Title: title, Fix: fix, FoundBy: []string{foundByServer},
		Evidence: report.Evidence{File: path, Line: line, Quote: quote, Citation: citations.Matched},
	}
}
