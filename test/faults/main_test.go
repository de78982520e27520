package faults

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type object = harness.Object

func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// formatReport returns a response that every tool accepts: chat as text, the others as a review.
func formatReport(summary string) string {
	return string(mustMarshal(object{"completed": true, "summary": summary, "answer": summary, "findings": []object{}}))
}

func getLastMessage(req *provider.Request) provider.Message { return req.Messages[len(req.Messages)-1] }

func runGit(t *testing.T, env *harness.Env, args ...string) {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = env.Project, []string{"HOME=" + env.Home, "PATH=" + env.Vars["PATH"], "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}
