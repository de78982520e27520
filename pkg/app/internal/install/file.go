package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/envfile"
)

// An editableFile is a text file that was decoded without loss. It may not exist yet.
type editableFile struct {
	path           string
	rawBytes, text []byte
}

func readEditableFile(path string) (editableFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // preserves a symbolic link into a dotfiles directory
	}
	rawBytes, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return editableFile{}, err
	}
	text := textfile.Decode(rawBytes)
	if envfile.HasInvalidBytes(rawBytes) || bytes.IndexByte(text, 0) >= 0 {
		return editableFile{}, fmt.Errorf("%s was not changed, because it is not UTF-8; save it as UTF-8", path)
	}
	return editableFile{path, rawBytes, text}, nil
}

// createBackup copies the file and returns the copy's path, or "" if the file is empty or missing.
func (f editableFile) createBackup() (string, error) {
	if len(f.rawBytes) == 0 {
		return "", nil
	}
	return privatefile.CreateSibling(f.path, ".*.bak", f.rawBytes)
}

// replaceText atomically writes text as UTF-8, with the file's original line endings.
func (f editableFile) replaceText(text []byte) error {
	if bytes.IndexByte(f.rawBytes, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return privatefile.Replace(f.path, text)
}

// AppendLines appends lines to the settings file at path. It creates no backup,
// because nothing is removed and a copy of the keys could be committed accidentally.
func AppendLines(path string, lines []string) error {
	file, err := readEditableFile(path)
	if err != nil {
		return err
	}
	text := string(file.text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return file.replaceText([]byte(text + strings.Join(lines, "\n") + "\n"))
}
