package source

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// manifestNames lists the files that are not source code but determine how imports resolve.
const manifestNames = "go.mod Cargo.toml package.json"

// A Loader selects the parser of each file. It is safe for concurrent use.
type Loader struct {
	parsers []Parser
	parseGo func(*File, []byte) error
	store   *store // nil without a persistent index
}

// NewLoader returns a Loader that uses parseGo for Go files. Of several parsers for one extension, the last is used.
func NewLoader(parsers []Parser, parseGo func(*File, []byte) error) *Loader {
	loader := &Loader{parsers: slices.Clone(parsers), parseGo: parseGo}
	for index := range loader.parsers {
		language := &loader.parsers[index].Language
		language.Family = cmp.Or(language.Family, language.Name)
	}
	return loader
}

// ListLanguages returns the names of the parsed languages.
func (l *Loader) ListLanguages() []string {
	names := []string{"Go"}
	for _, parser := range l.parsers {
		names = append(names, parser.Language.Name)
	}
	return slices.Compact(names)
}

// NewFile returns the unloaded File of entry.
func (l *Loader) NewFile(entry Entry) *File {
	file := &File{Entry: entry, Location: strings.ReplaceAll(entry.AbsolutePath, `\`, "/")}
	file.Directory = path.Dir(file.Location)
	extension := strings.ToLower(path.Ext(file.Location))
	if extension == ".go" {
		file.Format, file.Language, file.parse = FormatGo, &Language{Family: "Go"}, l.parseGo
		return file
	}
	for index := len(l.parsers) - 1; index >= 0; index-- {
		if parser := &l.parsers[index]; slices.Contains(parser.Language.Extensions, extension) {
			file.Format, file.Language = FormatParsed, &parser.Language
			file.parse = func(file *File, text []byte) error {
				if len(text) == 0 {
					return nil
				}
				return l.store.loadSymbols(parser, text, func(symbols []Symbol) { file.AddSymbols(symbols, text) })
			}
			return file
		}
	}
	file.Language = &Language{}
	if mayBeCode(file.Location) {
		file.Format, file.Language.Family, file.parse = FormatWords, extension, parseWordFile
	}
	return file
}

// IsRelevant reports whether f is source code or a manifest.
func (f *File) IsRelevant() bool {
	name := path.Base(f.Location)
	return f.Format != FormatNone || ContainsWord(manifestNames, name) ||
		strings.HasSuffix(name, ".json") && (strings.Contains(f.Location, "tsconfig") || strings.Contains(f.Location, "typescript-config") || strings.HasPrefix(name, "jsconfig"))
}
