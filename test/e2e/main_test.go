package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os/exec"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

type object = harness.Object

const (
	paySource      = "package pay\n\nfunc Charge(amount int) int {\n\treturn amount / 0\n}\n"
	divisionReview = `{"completed":true,"summary":"One bug.","findings":[{"severity":"high","title":"Division by zero","file":"pay.go","line":4,"quote":"return amount / 0"}]}`
	cleanReview    = `{"completed":true,"summary":"No findings.","findings":[]}`
)

func TestMain(m *testing.M) { harness.Main(m) }

func mustCall(t *testing.T, client *harness.Client, tool string, arguments object) harness.Result {
	t.Helper()
	result := client.Call(tool, arguments)
	if result.IsError {
		t.Fatalf("%s failed: %s", tool, result.Text)
	}
	return result
}

func joinMessageText(requests ...*provider.Request) string {
	var text strings.Builder
	for _, req := range requests {
		for _, m := range req.Messages {
			text.WriteString(m.Text + "\n")
		}
	}
	return text.String()
}

func getLastMessageText(req *provider.Request) string { return req.Messages[len(req.Messages)-1].Text }

func newImageURL() string {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		panic(err)
	}
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(data.Bytes())
}

// writeDirectory writes files of about 20 KB, and returns all their lines, which are unique.
func writeDirectory(env *harness.Env, directory string, fileCount int) (lines []string) {
	for f := range fileCount {
		first := len(lines)
		for line := range 400 {
			lines = append(lines, fmt.Sprintf("var item%dOf%d = compute(\"some words of text\")", line, f))
		}
		env.WriteFile(fmt.Sprintf("%s/f%d.go", directory, f), strings.Join(lines[first:], "\n")+"\n")
	}
	return lines
}

func initRepository(t *testing.T, env *harness.Env) {
	if out, err := exec.Command("git", "init", "-q", env.Project).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
