package logfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/logfile"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestIsLog(t *testing.T) {
	for name, expected := range map[string]bool{"app.log": true, "app.LOG.2": true, "ci/build_log.txt": true, "stdin": false, "log.go": false, "catalog": false} {
		if actual := logfile.IsLog(name, "some text\n"); actual != expected {
			t.Errorf("%s: expected %t, actual %t", name, expected, actual)
		}
	}
	if !logfile.IsLog("stdin", "10:00:01 started\n10:00:02 ready\n") {
		t.Error("expected lines with times to be a log")
	}
}

func TestRepeatedErrorDoesNotDisplaceARareOne(t *testing.T) {
	var log strings.Builder
	for index := range 10_000 {
		if fmt.Fprintf(&log, "request %d accepted\nERROR retry %d\n", index, index); index == 5000 {
			log.WriteString("panic: nil map\n\tmain.go:12\n")
		}
	}
	for _, maxBytes := range []int{2000, 20_000} {
		excerpt := logfile.Reduce(log.String(), maxBytes)
		assert.Contains(t, excerpt, "1|request 0", "10000 lines like this one", "10003|panic: nil map\n10004|\tmain.go:12", "ERROR retry 9999")
		if len(excerpt) > maxBytes {
			t.Errorf("expected at most %d bytes, actual %d", maxBytes, len(excerpt))
		}
	}
}
