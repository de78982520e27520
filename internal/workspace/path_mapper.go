package workspace

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Mapping associates a directory's path on the client with its path on the server.
type Mapping struct{ Client, Server string }

func isWindowsPath(path string) bool {
	return strings.HasPrefix(path, `\\`) ||
		len(path) >= 2 && path[1] == ':' && unicode.IsLetter(rune(path[0])) && (len(path) == 2 || path[2] == '\\' || path[2] == '/')
}

// A pathMapper converts between the caller's paths and the server's.
type pathMapper struct {
	config Config
	// getServerDirectories returns the resolved Server path of each mapping.
	getServerDirectories func() []string
}

func newPathMapper(config Config) *pathMapper {
	m := &pathMapper{config: config}
	m.getServerDirectories = sync.OnceValue(func() (directories []string) {
		for _, mapping := range config.PathMap {
			directories = append(directories, resolveSymlinks(m.expandHome(mapping.Server)))
		}
		return directories
	})
	return m
}

// isKnownShare reports whether the configuration refers to the network share of a Windows path.
func (m *pathMapper) isKnownShare(path string) bool {
	directories := slices.Concat(m.config.Roots, m.config.ClientRoots, []string{m.config.ProjectDir, m.config.WorkDir, m.config.Home})
	for _, mapping := range m.config.PathMap {
		directories = append(directories, mapping.Server)
	}
	return slices.ContainsFunc(directories, func(directory string) bool {
		return strings.EqualFold(filepath.VolumeName(directory), filepath.VolumeName(path))
	})
}

// convertToServerPath reverses [QuotePath], applies the longest matching mapping, and expands "~".
func (m *pathMapper) convertToServerPath(path string) string {
	if unquoted, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		path = unquoted
	}
	mappedPath, longestMatch := "", -1
	for _, mapping := range m.config.PathMap {
		prefix, candidate, isWindows := mapping.Client, path, isWindowsPath(mapping.Client)
		if isWindows {
			prefix, candidate = strings.ReplaceAll(prefix, `\`, "/"), strings.ReplaceAll(candidate, `\`, "/")
			if !isWindowsPath(path) {
				path = candidate
			}
		}
		prefix = strings.TrimSuffix(prefix, "/")
		length := len(prefix)
		if length > longestMatch && len(candidate) >= length && (len(candidate) == length || candidate[length] == '/') &&
			(candidate[:length] == prefix || isWindows && strings.EqualFold(candidate[:length], prefix)) {
			mappedPath, longestMatch = filepath.Join(m.expandHome(mapping.Server), candidate[length:]), length
		}
	}
	if longestMatch >= 0 && path != "" {
		return mappedPath
	}
	return filepath.FromSlash(m.expandHome(path))
}

func (m *pathMapper) convertToClientPath(absolutePath string) (clientPath string, isMapped bool) {
	longestMatch := -1
	for i, mapping := range m.config.PathMap {
		directory := m.getServerDirectories()[i]
		relativePath, isInside := makeRelative(directory, absolutePath)
		if !isInside || len(directory) <= longestMatch {
			continue
		}
		clientPath, longestMatch = mapping.Client, len(directory)
		if relativePath != "." {
			clientPath = strings.TrimRight(clientPath, `/\`) + "/" + filepath.ToSlash(relativePath)
		}
		if strings.Contains(mapping.Client, `\`) {
			clientPath = strings.ReplaceAll(clientPath, "/", `\`)
		}
	}
	return clientPath, longestMatch >= 0
}

// ExpandHome replaces a leading "~" component of path with home, unless home is empty.
func ExpandHome(path, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}

func (m *pathMapper) expandHome(path string) string { return ExpandHome(path, m.config.Home) }

func (m *pathMapper) resolveConfiguredPaths(paths []string) (resolvedPaths []string) {
	for _, path := range paths {
		if path != "" {
			resolvedPaths = append(resolvedPaths, resolveSymlinks(m.expandHome(path)))
		}
	}
	return resolvedPaths
}

func (m *pathMapper) formatRelative(project, absolutePath string) string {
	relativePath, isInside := makeRelative(project, absolutePath)
	if _, isMapped := m.convertToClientPath(absolutePath); isMapped || !isInside {
		return m.formatAbsolute(absolutePath)
	}
	if relativePath = filepath.ToSlash(relativePath); relativePath[0] == '~' || relativePath[0] == '"' || isWindowsPath(relativePath) {
		relativePath = "./" + relativePath
	}
	return m.sanitizePath(relativePath)
}

func (m *pathMapper) formatAbsolute(absolutePath string) string {
	if clientPath, isMapped := m.convertToClientPath(absolutePath); isMapped {
		return m.sanitizePath(clientPath)
	}
	return m.sanitizePath(filepath.ToSlash(absolutePath))
}

func (m *pathMapper) sanitizePath(path string) string {
	return QuotePath(m.config.Redactor.RedactKeys(path))
}
