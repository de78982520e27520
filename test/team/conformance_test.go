//go:build peers

package team

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ex-mcp/ex-mcp-server/pkg/provider/providertest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

func TestConformance(t *testing.T) {
	replica, err := url.Parse(startReplica(t, providertest.NewSimulator(t, providertest.GLM), nil).URL("http"))
	assert.NoError(t, err)
	// The suite cannot send a token, so a proxy adds it and changes nothing else.
	proxy := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = replica.Scheme, replica.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
		if r.Out.Body != nil { // otherwise the proxy closes it when the response starts, which aborts the response
			body, _ := io.ReadAll(r.Out.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}})
	defer proxy.Close()
	suite := filepath.Join(requireEnv(t, "EX_TEST_NODE_MODULES"), "@modelcontextprotocol", "conformance", "dist", "index.js")
	passing, excluded := readDocumentedNames(t, "Passed"), readDocumentedNames(t, "Excluded")
	var passedScenarios []string
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		dir := t.TempDir()
		// Its exit code also counts the scenarios that are excluded.
		output, _ := exec.Command(requireEnv(t, "EX_TEST_NODE"), suite, "server", "--url", proxy.URL+"/mcp",
			"--suite", "all", "--spec-version", revision, "--output-dir", dir).CombinedOutput()
		reports, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
		if len(reports) == 0 {
			t.Fatalf("the suite did not run:\n%s", output)
		}
		for _, report := range reports {
			scenario := regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT.*`).ReplaceAllString(filepath.Base(filepath.Dir(report)), "")
			if !slices.Contains(passing, scenario) && matchesAny(excluded, scenario) {
				continue
			}
			for _, check := range readChecks(t, report) {
				if check.Status == "SUCCESS" {
					passedScenarios = append(passedScenarios, scenario)
				} else if (check.Status == "FAILURE" || check.Status == "WARNING") && !matchesAny(excluded, check.ID) {
					t.Errorf("%s under %s: %+v", scenario, revision, check)
				}
			}
		}
	}
	slices.Sort(passedScenarios)
	if diff := cmp.Diff(slices.Sorted(slices.Values(passing)), slices.Compact(passedScenarios)); diff != "" {
		t.Errorf("the scenarios that pass, -documented +actual:\n%s", diff)
	}
}

func readChecks(t *testing.T, report string) (checks []struct{ ID, Status, ErrorMessage string }) {
	data, err := os.ReadFile(report)
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal(data, &checks))
	return checks
}

// readDocumentedNames returns the names in the first column of the manual's table with that heading.
func readDocumentedNames(t *testing.T, heading string) (names []string) {
	manual, err := os.ReadFile("../../docs/deployment.md")
	assert.NoError(t, err)
	_, table, _ := strings.Cut(string(manual), "\n| "+heading+" |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			names = append(names, name[1])
		}
	}
	return names
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
