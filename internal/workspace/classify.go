package workspace

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Class identifies a file that a program wrote. It is empty for any other file.
type Class string

// The classes of files.
const (
	LockFile      Class = "lock file"
	GeneratedFile Class = "generated file"
	MinifiedFile  Class = "minified file"
)

var lockFileNames = strings.Fields(`package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock deno.lock
	go.sum go.work.sum Cargo.lock Gemfile.lock composer.lock poetry.lock Pipfile.lock uv.lock pdm.lock pixi.lock pylock.toml conda-lock.yml
	Podfile.lock Package.resolved pubspec.lock mix.lock flake.lock packages.lock.json gradle.lockfile .terraform.lock.hcl MODULE.bazel.lock`)

// generatedMarkerPattern matches the text of a header comment that starts with a generator's marker.
var generatedMarkerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(@generated\b|<auto-?generated|this file is automatically @generated|` +
		`(this (file|code) (is|was|has been) |code )?(auto-?|automatically )?generated\b.*\bdo not (edit|modify))`)
})

// ClassifyFile returns the class of the file at path from its name and text.
// hasGeneratedAttribute is true if git gives it the attribute linguist-generated.
func ClassifyFile(path, text string, hasGeneratedAttribute bool) Class {
	name := filepath.Base(path)
	switch {
	case slices.Contains(lockFileNames, name):
		return LockFile
	case hasGeneratedAttribute || hasGeneratedMarker(text):
		return GeneratedFile
	case isMinified(name, text):
		return MinifiedFile
	}
	return ""
}

// hasGeneratedMarker examines only the comments before the first line of code.
func hasGeneratedMarker(text string) bool {
	const maxHeaderBytes = 4096
	for line := range strings.Lines(text[:min(len(text), maxHeaderBytes)]) {
		line = strings.TrimSpace(line)
		comment := strings.TrimLeft(line, "/*#-;%! \t")
		if rest, isMarkupComment := strings.CutPrefix(line, "<!--"); isMarkupComment {
			comment = strings.TrimSpace(rest)
		}
		if comment == line && line != "" && !strings.HasPrefix(line, "<?") {
			return false
		}
		if generatedMarkerPattern().MatchString(comment) {
			return true
		}
	}
	return false
}

// isMinified requires a high average line length, and either a name such as a.min.js or very few
// lines, so that source code with one embedded data string does not qualify.
func isMinified(name, text string) bool {
	const minAverageLineBytes = 500
	extension := filepath.Ext(name)
	isSourceMap := strings.HasSuffix(name, ".js.map") || strings.HasSuffix(name, ".css.map")
	if !isSourceMap && !slices.Contains([]string{".js", ".mjs", ".cjs", ".css"}, extension) {
		return false
	}
	lineCount := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	hasMinifiedName := isSourceMap || strings.HasSuffix(name, ".min"+extension)
	return len(text)/lineCount >= minAverageLineBytes && (hasMinifiedName || lineCount <= 10)
}
