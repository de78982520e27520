package nearest_test

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/nearest"
)

func TestFindNames(t *testing.T) {
	tools := []string{"chat", "codereview", "consensus", "chat", "precommit"}
	for name, expected := range map[string]string{"code_review": "codereview", "CAHT": "chat", "commit": "precommit", "weather": ""} {
		if actual := strings.Join(nearest.FindNames(name, tools, 3), ","); actual != expected {
			t.Errorf("%s: actual %q, expected %q", name, actual, expected)
		}
	}
}
