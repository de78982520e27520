package reviewconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/reviewconfig"
)

func TestDismissalLeavesFileWithUnknownKeyUnchanged(t *testing.T) {
	const content = `{"provider": "other"}`
	root := t.TempDir()
	path := filepath.Join(root, reviewconfig.FileName)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	err := reviewconfig.AddDismissal(root, reviewconfig.Dismissal{ID: "0123456789ab"})
	if actual, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), `unknown key "provider"`) || string(actual) != content {
		t.Errorf("error %v, content %q", err, actual)
	}
}
