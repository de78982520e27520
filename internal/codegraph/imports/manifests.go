package imports

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/ex-mcp/ex-mcp-server/internal/codegraph/source"
	"github.com/ex-mcp/ex-mcp-server/internal/lists"
)

// packageManifest is a package.json.
type packageManifest struct {
	Name, Source, Types, Module, Main               string
	Exports, Imports                                json.RawMessage
	Dependencies, DevDependencies, PeerDependencies map[string]string

	directory        string
	exports, imports map[string][]string // targets by subpath pattern
}

func newNodeResolver(files *source.Set) *nodeResolver {
	resolver := &nodeResolver{
		files: files, packages: map[string]*packageManifest{}, packagesByName: map[string][]*packageManifest{}, configs: map[string]*compilerConfig{},
	}
	for _, file := range files.ListByBaseName("package.json") {
		manifest := &packageManifest{directory: file.Directory}
		_ = json.Unmarshal(files.ReadFile(file), manifest) // a field of an unexpected type is skipped, and the others are used
		manifest.exports, manifest.imports = parseSubpaths(manifest.Exports), parseSubpaths(manifest.Imports)
		resolver.packages[file.Directory] = manifest
		resolver.packagesByName[manifest.Name] = append(resolver.packagesByName[manifest.Name], manifest)
	}
	return resolver
}

func (m *packageManifest) listEntryPoints() []string {
	return lists.Filter([]string{m.Source, m.Module, m.Main, m.Types}, func(entryPoint string) bool { return entryPoint != "" })
}

func (m *packageManifest) hasDependency(name string) bool {
	return m.Dependencies[name] != "" || m.DevDependencies[name] != "" || m.PeerDependencies[name] != ""
}

// parseSubpaths converts an exports or imports field to the targets of each subpath pattern.
func parseSubpaths(field json.RawMessage) map[string][]string {
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(field, &entries) // a string or an array is the target of "."
	subpaths := map[string][]string{}
	for key, value := range entries {
		if strings.HasPrefix(key, ".") || strings.HasPrefix(key, "#") {
			subpaths[key] = listTargets(value, 0)
		}
	}
	if len(subpaths) == 0 {
		subpaths["."] = listTargets(field, 0)
	}
	return subpaths
}

// listTargets returns the paths of all conditions of an export. Type declarations are last, because they have no bodies.
func listTargets(value json.RawMessage, depth int) (targets []string) {
	const maxDepth = 8
	var target string
	var alternatives []json.RawMessage
	var conditions map[string]json.RawMessage
	switch {
	case depth > maxDepth:
	case json.Unmarshal(value, &target) == nil && target != "":
		return []string{target}
	case json.Unmarshal(value, &conditions) == nil:
		for _, condition := range slices.Sorted(maps.Keys(conditions)) {
			alternatives = append(alternatives, conditions[condition])
		}
	default:
		_ = json.Unmarshal(value, &alternatives) // any other value has no targets
	}
	for _, alternative := range alternatives {
		targets = append(targets, listTargets(alternative, depth+1)...)
	}
	return targets
}

// matchPatterns returns the targets of the pattern that matches name exactly, or
// else with the longest prefix before its *, which is substituted in the targets.
func matchPatterns(patterns map[string][]string, name string) []string {
	if targets, found := patterns[name]; found {
		return slices.Clone(targets)
	}
	best, bestLength, wildcard := "", -1, ""
	for pattern := range patterns {
		prefix, suffix, hasWildcard := strings.Cut(pattern, "*")
		remainder, hasPrefix := strings.CutPrefix(name, prefix)
		remainder, hasSuffix := strings.CutSuffix(remainder, suffix)
		if hasWildcard && hasPrefix && hasSuffix && (len(prefix) > bestLength || len(prefix) == bestLength && len(pattern) > len(best)) {
			best, bestLength, wildcard = pattern, len(prefix), remainder
		}
	}
	return lists.Map(patterns[best], func(target string) string { return strings.ReplaceAll(target, "*", wildcard) })
}

// compilerConfig contains the module settings of a tsconfig.json, including inherited ones.
type compilerConfig struct {
	baseDirectory  string // baseUrl, or empty
	pathsDirectory string // of the file that declares paths
	paths          map[string][]string
}

// loadConfig returns the configuration at location, or nil if there is none.
func (n *nodeResolver) loadConfig(location string) *compilerConfig {
	file := n.files.GetFile(location)
	config, isCached := n.configs[location]
	if isCached || file == nil {
		return config
	}
	config = &compilerConfig{}
	n.configs[location] = config // also ends a cycle of extends
	var content struct {
		Extends         json.RawMessage
		CompilerOptions struct {
			BaseURL string
			Paths   map[string][]string
		}
	}
	text, err := hujson.Standardize(bytes.Clone(n.files.ReadFile(file)))
	if err != nil {
		n.files.Notes.AddAnalysisError(file, "it is not valid JSON, so its paths are ignored")
	}
	_ = json.Unmarshal(text, &content) // a field of an unexpected type is skipped, and the others are used
	for _, extended := range listTargets(content.Extends, 0) {
		if base := n.findBaseConfig(file, extended); base != nil {
			config.inheritFrom(base)
		}
	}
	own := &compilerConfig{pathsDirectory: file.Directory, paths: content.CompilerOptions.Paths}
	if baseURL := content.CompilerOptions.BaseURL; baseURL != "" {
		own.baseDirectory = path.Join(file.Directory, baseURL)
	}
	config.inheritFrom(own)
	return config
}

func (n *nodeResolver) findBaseConfig(file *source.File, extended string) *compilerConfig {
	location := path.Join(file.Directory, extended)
	if name, subpath := splitPackageName(extended); !strings.HasPrefix(extended, ".") {
		if manifest := n.findPackage(file, name); manifest != nil {
			location = path.Join(manifest.directory, subpath)
		}
	}
	for _, suffix := range [...]string{"", ".json", "/tsconfig.json"} {
		if config := n.loadConfig(location + suffix); config != nil {
			return config
		}
	}
	return nil
}

// inheritFrom overwrites the settings of c with those that other has.
func (c *compilerConfig) inheritFrom(other *compilerConfig) {
	if other.baseDirectory != "" {
		c.baseDirectory = other.baseDirectory
	}
	if other.paths != nil {
		c.paths, c.pathsDirectory = other.paths, other.pathsDirectory
	}
}

// listLocations returns the locations that c maps importPath to. c may be nil.
func (c *compilerConfig) listLocations(importPath string) (locations []string) {
	if c == nil {
		return nil
	}
	directory, targets := c.pathsDirectory, matchPatterns(c.paths, importPath)
	if c.baseDirectory != "" {
		directory, targets = c.baseDirectory, append(targets, importPath)
	}
	return lists.Map(targets, func(target string) string { return path.Join(directory, target) })
}
