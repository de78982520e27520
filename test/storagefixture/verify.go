package storagefixture

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
	"github.com/ex-mcp/ex-mcp-server/test/harness"
)

// VerifyUpgrade runs the built binary in env, whose store contains a fixture. It checks that all
// data is readable, that a thread continues, and that deleting a thread deletes only its result.
func VerifyUpgrade(t *testing.T, env *harness.Env, expected Expected) {
	kimi := env.Simulate(providertest.Kimi)
	first, second := expected.Results[0], expected.Results[1]
	assertEqualJSON(t, expected.Transcript, env.Run("threads", "show", first.ThreadID, "--format", "json"))
	assertEqualJSON(t, expected.Usage, env.Run("usage", "--days", "65535", "--format", "json"))
	assert.Contains(t, env.Run("threads").Stdout, first.ThreadID, second.ThreadID)

	client := env.Serve()
	assertResultContent(t, client, first)
	assertResultContent(t, client, second)
	assertResultDeleted(t, client, expected.Orphan)

	result := client.Call("chat", harness.Object{"prompt": "Continue", "continuation_id": first.ThreadID})
	if result.IsError || result.ContinuationID != first.ThreadID || kimi.Stats().Rejected > 0 {
		t.Fatalf("the thread did not continue (%d requests rejected): %s", kimi.Stats().Rejected, result.Text)
	}
	assert.Contains(t, fmt.Sprint(kimi.Requests()[0].Messages),
		"Review the division", "return amount / 0", "Read the file first.", "Division by zero", first.Content, "Continue")

	if output := env.Run("threads", "delete", first.ThreadID); output.Code != 0 {
		t.Fatalf("threads delete: %+v", output)
	}
	assertResultDeleted(t, client, first)
	assertResultContent(t, client, second)
}

func assertEqualJSON(t *testing.T, expectedJSON []byte, output harness.Output) {
	t.Helper()
	var expected, actual []harness.Object
	if err := errors.Join(json.Unmarshal(expectedJSON, &expected), json.Unmarshal([]byte(output.Stdout), &actual)); err != nil {
		t.Fatalf("%v in %+v", err, output)
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("-expected +actual:\n%s", diff)
	}
}

func assertResultContent(t *testing.T, client *harness.Client, expected Result) {
	t.Helper()
	var content string
	for pageNumber := 1; pageNumber > 0; {
		page := client.Call("result", harness.Object{"call_id": expected.CallID, "page": pageNumber})
		content, pageNumber = content+page.Content, page.NextPage
	}
	if content != expected.Content {
		t.Errorf("result %s: expected %.200q, actual %.200q", expected.CallID, expected.Content, content)
	}
}

func assertResultDeleted(t *testing.T, client *harness.Client, deleted Result) {
	t.Helper()
	if result := client.Call("result", harness.Object{"call_id": deleted.CallID}); !result.IsError {
		t.Errorf("the result of deleted thread %s is still readable: %.200s", deleted.ThreadID, result.Text)
	}
}
