package native

import (
	"net/url"
	"strings"
)

// AppendPath appends suffix to the path of baseURL, unless the path already ends in it. It returns an invalid URL unchanged.
func AppendPath(baseURL, suffix string) string {
	parsed, err := url.Parse(baseURL)
	if err != nil || strings.HasSuffix(parsed.Path, suffix) {
		return baseURL
	}
	return parsed.JoinPath(suffix).String()
}
