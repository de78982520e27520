package collect

import (
	"net/url"
	"path/filepath"
	"strings"
)

// ParseRootURIs returns the directories among an MCP client's roots. The protocol requires
// file URIs, but some clients send plain paths, or URIs that are not percent-encoded.
func ParseRootURIs(uris []string) (directories []string) {
	for _, uri := range uris {
		path, isFileURI := strings.CutPrefix(uri, "file://")
		if isFileURI {
			path = strings.TrimPrefix(decodeURIPath(path), "localhost")
		} else if path, isFileURI = strings.CutPrefix(uri, "file:"); isFileURI {
			path = decodeURIPath(path)
		}
		switch {
		case hasDriveLetter(strings.TrimPrefix(path, "/")): // "/C:/project"
			path = strings.TrimPrefix(path, "/")
		case strings.HasPrefix(path, "/"), strings.HasPrefix(path, `\\`):
		case isFileURI && path != "": // "file://host/share"
			path = "//" + path
		default:
			continue
		}
		directories = append(directories, filepath.FromSlash(path))
	}
	return directories
}

func decodeURIPath(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

func hasDriveLetter(path string) bool { return len(path) >= 2 && path[1] == ':' }
