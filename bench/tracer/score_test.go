package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const sampleRecords = `compiled main.x 1 100
excluded main.x 90 95
function lib.x:2 read lib.x 1 2
function lib.x:2 read lib.h 7 7
function lib.x:20 read lib.x 20 20
function lib.x:30 read lib.x 30 30
function lib.x:40 unused lib.x 40 40
function tests/util.x:1 setup tests/util.x 1 1
override lib.x:20 lib.x:2
call lib.x:2 main.x 11 10 11
call lib.x:2 main.x 12 10 12
call lib.x:20 main.x 20 20 20
call lib.x:30 main.x 30 30 30
call lib.x:30 main.x 91 91 91
call tests/util.x:1 main.x 40 40 40
optional lib.x:30 main.x 50 50
unresolved read main.x 60 60
`

func TestScoringRules(t *testing.T) {
	edges, err := parseEdgeFile(strings.ReplaceAll(sampleRecords, " ", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	const expectedCallCount = 4
	testCases := []struct {
		name                     string
		callee                   position
		callLines                []int
		correctCount, falseCount int
	}{
		{"exact line", position{"lib.x", 2}, []int{11}, 1, 0},
		{"duplicate edges", position{"lib.x", 2}, []int{11, 11}, 1, 0},
		{"prototype", position{"lib.h", 7}, []int{11}, 1, 0},
		{"first line of a method chain", position{"lib.x", 1}, []int{10, 11}, 2, 0},
		{"more edges than calls in a chain", position{"lib.x", 2}, []int{10, 11, 12}, 2, 1},
		{"other function of the same name", position{"lib.x", 30}, []int{11}, 0, 1},
		{"override", position{"lib.x", 20}, []int{11}, 0, 0},
		{"base method of the callee", position{"lib.x", 2}, []int{20}, 0, 1},
		{"optional call", position{"lib.x", 30}, []int{50}, 0, 0},
		{"unresolved call", position{"lib.x", 2}, []int{60}, 0, 0},
		{"uncompiled lines", position{"lib.x", 30}, []int{91, 101}, 0, 0},
		{"uncalled function", position{"lib.x", 40}, []int{11}, 0, 0},
		{"test function", position{"tests/util.x", 1}, []int{40}, 0, 0},
	}
	for _, testCase := range testCases {
		t.Run(testCase.name, func(t *testing.T) {
			var calls []tracedCall
			for _, line := range testCase.callLines {
				calls = append(calls, tracedCall{callee: testCase.callee, site: position{"main.x", line}})
			}
			result := edges.scoreCalls(calls)
			actual := [3]int{result.correctCount, len(result.falseEdges), len(result.missedEdges)}
			expected := [3]int{testCase.correctCount, testCase.falseCount, expectedCallCount - testCase.correctCount}
			if actual != expected {
				t.Errorf("correct, false and missed counts are %v, expected %v", actual, expected)
			}
		})
	}
}

func TestInvalidRecordIsRejected(t *testing.T) {
	for _, record := range []string{"edge\ta\tb", "compiled\ta\t1", "compiled\ta\t1\tlast"} {
		if _, err := parseEdgeFile("\n" + record); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("parseEdgeFile(%q) returned %v, expected an error at line 2", record, err)
		}
	}
}

func writeProject(t *testing.T, files map[string]string) string {
	t.Helper()
	directory := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return directory
}

func TestCompareListsMissedGoCall(t *testing.T) {
	directory := writeProject(t, map[string]string{
		"go.mod":  "module sample\n\ngo 1.27\n",
		"main.go": "package main\n\nfunc run() {}\n\nfunc main() {\n\trun()\n\tprintln()\n}\n",
	})
	var records, output strings.Builder
	if err := runCommand(&records, []string{"go-oracle", directory, "./..."}); err != nil {
		t.Fatal(err)
	}
	records.WriteString("call\tmain.go:3\tmain.go\t7\t7\t7\n") // The source has no such call.
	edgePath := filepath.Join(writeProject(t, map[string]string{"edges": records.String()}), "edges")
	if err := runCommand(&output, []string{"compare", "-list", directory, edgePath}); err != nil {
		t.Fatal(err)
	}
	for _, expected := range []string{"missed\trun\tmain.go:3\tmain.go:7\tprintln()\n", "| 1 | 2 | 100.0% | 50.0% | 100.0% | 50.0% |"} {
		if !strings.Contains(output.String(), expected) {
			t.Errorf("output does not contain %q:\n%s", expected, &output)
		}
	}
}
