package codegraph

import (
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/infer"
	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
)

// interoperableExtensions lists the extensions of languages without a parser that call languages with one.
const interoperableExtensions = `.astro .svelte .vue .coffee .clj .groovy .kt .kts .scala .pyx .cu .m .mm .swift .zig .erb .rake`

// callerFilter excludes the files that cannot call any of a set of definitions.
type callerFilter struct {
	hasExportedGo, hasOtherLanguage bool
	goDirectories                   map[string]bool
	conditions                      []callerCondition
}

// callerCondition is a word that a caller must contain.
type callerCondition struct {
	name, packageName source.Word // packageName is required outside the directory of a Go definition
	format            source.Format
	family            string
	directory         string // of a Go definition, or of an index file, which "import x from '..'" does not name
	isExported        bool
}

// newCallerFilter returns the filter for calls of names, each with the definitions that declare it.
func (g *graph) newCallerFilter(names map[string][]*source.Definition) *callerFilter {
	filter := &callerFilter{goDirectories: map[string]bool{}}
	isAdded := map[callerCondition]bool{}
	for name, definitions := range names {
		for _, definition := range definitions {
			file := definition.File
			condition := callerCondition{name: source.HashName(name), format: file.Format, family: file.Language.Family}
			switch {
			case file.Format == source.FormatGo:
				filter.goDirectories[file.Directory] = true
				condition.isExported, condition.packageName = token.IsExported(name), condition.name
				filter.hasExportedGo = filter.hasExportedGo || condition.isExported
				if !condition.isExported || !definition.IsMethod() && definition.Kind != source.KindRemoved {
					condition.directory, condition.packageName = file.Directory, source.HashName(path.Base(g.goResolver.GetImportPath(file.Directory)))
				}
			case name == infer.DefaultExport && file.Language.Family == "JavaScript":
				if condition.name = source.HashName(file.GetModuleName()); file.IsIndex() {
					condition.directory = file.Directory
				}
			}
			filter.hasOtherLanguage = filter.hasOtherLanguage || file.Format != source.FormatGo
			if !isAdded[condition] {
				isAdded[condition] = true
				filter.conditions = append(filter.conditions, condition)
			}
		}
	}
	return filter
}

func (f *callerFilter) acceptsLocation(file *source.File) bool {
	if file.Format == source.FormatGo {
		return f.hasExportedGo || f.goDirectories[file.Directory]
	}
	return f.hasOtherLanguage
}

func (f *callerFilter) acceptsWords(file *source.File) bool {
	return slices.ContainsFunc(f.conditions, func(condition callerCondition) bool {
		switch {
		case !file.MayMention(condition.name):
			return condition.format == source.FormatParsed && condition.directory != "" &&
				file.Language.Family == condition.family && strings.HasPrefix(file.Location, condition.directory+"/")
		case file.Format == source.FormatGo || condition.format == source.FormatGo:
			return file.Format == condition.format && (file.Directory == condition.directory || condition.isExported && file.MayMention(condition.packageName))
		case file.Language.Family == condition.family:
			return true
		}
		return file.Format == source.FormatWords && (condition.format == source.FormatWords || source.ContainsWord(interoperableExtensions, file.Language.Family))
	})
}
