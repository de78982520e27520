package golang

import (
	"go/scanner"
	"go/token"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// FindFirstUse returns the first line of file that refers to one of targets, which are defined in declaring, or 0.
func (r *Resolver) FindFirstUse(file, declaring *source.File, targets *source.Targets) int {
	prefixes := map[string]bool{"": file.Go.Unit == declaring.Go.Unit}
	for _, imported := range file.Go.Imports {
		if r.getLayout().findDirectory(file.Directory, imported.Path) == declaring.Directory {
			name := declaring.Package
			if imported.IsRenamed {
				name = imported.Name
			}
			prefixes[strings.TrimPrefix(name+".", "..")] = true
		}
	}
	text := r.files.ReadFile(file)
	positions := token.NewFileSet().AddFile("", -1, len(text))
	var tokens scanner.Scanner
	tokens.Init(positions, text, nil, 0)
	prefix, previous := "", ""
	for {
		position, kind, literal := tokens.Scan()
		switch {
		case kind == token.EOF:
			return 0
		case kind == token.IDENT && targets.ByName[literal] != nil && prefixes[prefix]:
			line := positions.PositionFor(position, false).Line
			if !slices.ContainsFunc(file.ByName[literal], func(definition *source.Definition) bool { return definition.Line == line }) {
				return line
			}
		}
		prefix = ""
		if kind == token.PERIOD {
			prefix = previous + "."
		}
		previous = literal
	}
}
