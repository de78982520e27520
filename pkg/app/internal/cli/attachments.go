package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

// readAttachments returns the JSON list for the values of --attachments. Each is a path, or - for stdin.
// It returns nil if any value is JSON, which is passed to the tool as it is.
func readAttachments(values []string) (json.RawMessage, error) {
	if len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return strings.ContainsAny(value, "[{") && json.Valid([]byte(value)) }) {
		return nil, nil
	}
	type attachment struct {
		Name    string `json:"name"`
		Content string `json:"content"`
	}
	attachments := make([]attachment, len(values))
	for i, path := range values {
		name, readText := path, readTextFile
		if path == "-" {
			name, readText = "stdin", readValueOrStdin
		}
		content, err := readText(path)
		if err != nil {
			return nil, fmt.Errorf("--attachments takes paths of text files, - for stdin, or JSON objects with name and content: %w", err)
		}
		attachments[i] = attachment{name, content}
	}
	return json.Marshal(attachments)
}

func readTextFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, workspace.MaxFileBytes+1)) // it can be a pipe, whose size is unknown
	switch kind := textfile.DetectKind(data); {
	case err != nil:
		return "", err
	case len(data) > workspace.MaxFileBytes:
		return "", fmt.Errorf("%s exceeds the limit of %d MiB", path, workspace.MaxFileBytes>>20)
	case kind == textfile.Binary || kind == textfile.UnsupportedUnicode:
		return "", fmt.Errorf("%s is not UTF-8 text; pass an image to --images", path)
	}
	return string(textfile.Decode(data)), nil
}
