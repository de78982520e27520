package formats

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestDismissRejectsInvalidInput(t *testing.T) {
	const invalidConfig = `{"dismissed": [`
	f := newFixture(t, source)
	f.WriteFile(".ex-review.json", invalidConfig)
	for args, cause := range map[string]string{
		"--reason a":                               "one finding ID",
		"0123456789ab --reason two words":          "quote the value",
		"0123 --reason a":                          "not a finding id",
		"0123456789ab":                             "--reason is required",
		"0123456789ab --reason a":                  "add --severity",
		"0123456789ab --reason a --severity major": "not a severity",
		"0123456789ab --reason a --severity low":   ".ex-review.json is invalid",
	} {
		assert.Contains(t, f.runServer(2, strings.Fields("dismiss "+args)...).Stderr, cause)
	}
	assertEqual(t, f.readFile(".ex-review.json"), invalidConfig)
}

func TestConcurrentDismissalsFromSubdirectory(t *testing.T) {
	const processCount = 8
	f := newFixture(t, source)
	f.WriteFile(".ex-review.json", "\uFEFF{\r\n\"exclude\": [\"docs\"]\r\n}\r\n")
	var processes sync.WaitGroup
	for i := range processCount {
		cmd := f.Command("dismiss", fmt.Sprintf("%012X", i+10), "--severity", "LOW", "--reason", "a \"quoted\"\nreason")
		cmd.Dir = filepath.Join(f.Project, filepath.Dir(sourceFile))
		processes.Go(func() {
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	processes.Wait()
	config := decodeJSON[struct {
		Exclude   []string
		Dismissed []struct{ Severity, Reason string }
	}](t, f.readFile(".ex-review.json"))
	assertEqual(t, len(config.Dismissed), processCount)
	assertEqual(t, config.Dismissed[0].Reason, "a \"quoted\"\nreason")
	assertEqual(t, fmt.Sprint(config.Exclude), "[docs]")
}
