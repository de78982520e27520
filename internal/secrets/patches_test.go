package secrets_test

import (
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
)

func TestCredentialFileInPastedDiffIsRedacted(t *testing.T) {
	const code = "--- a/main.go\n+++ b/main.go\n@@ -1 +1 @@\n-old()\n+current()\n"
	for _, header := range []string{"--- a/.env\n+++ b/.env", "--- a/prod.env\t2027-01-02\n+++ /dev/null", "--- /dev/null\n+++ \"b/my app/.npmrc\""} {
		patch := code + header + "\n@@ -4,2 +4,3 @@ A=plain\n B=plain\n-C=plain\n+C=plain\n+D=plain\n" + code
		actual, hits := secrets.New().Redact(patch)
		secondPass, more := secrets.New().Redact(actual)
		if strings.Contains(actual, "plain") || strings.Count(actual, code) != 2 || len(hits) != 4 || secondPass != actual || len(more) > 0 {
			t.Errorf("%d hits in:\n%s", len(hits), actual)
		}
	}
}
