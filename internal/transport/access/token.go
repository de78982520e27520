package access

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/privatefile"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
)

// Token returns configured if it is not empty. Otherwise it returns the token and the
// path of the token file in stateDir, which it generates if it does not exist.
func Token(configured, stateDir string) (token, generatedPath string, err error) {
	if configured != "" {
		return configured, "", nil
	}
	path := filepath.Join(stateDir, "token")
	if token, err = readToken(path); errors.Is(err, fs.ErrNotExist) {
		if err = privatefile.Create(path, []byte(rand.Text()+"\n")); err == nil {
			token, err = readToken(path)
		}
	}
	if err != nil {
		return "", "", fmt.Errorf("the token file %s: %w; delete it and make its directory writable, or set MCP_AUTH_TOKEN and EXAI_WS_TOKEN", path, err)
	}
	return token, path, nil
}

func readToken(path string) (string, error) {
	data, err := privatefile.Read(path)
	if err != nil {
		return "", err
	}
	if fields := strings.Fields(string(textfile.Decode(data))); len(fields) == 1 {
		return fields[0], nil
	}
	return "", errors.New("the file must contain exactly one token")
}
