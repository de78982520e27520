package gitdiff

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/git"
)

func listLines(table lineTable) (lines []string) {
	for i := range table.countLines() {
		lines = append(lines, table.getLine(i))
	}
	return lines
}

// assertReconstructsVersions checks that the lines of a change reconstruct both versions, and returns how many differ.
func assertReconstructsVersions(t *testing.T, before, after string) (changed int) {
	t.Helper()
	oldVersion, newVersion := newFileVersion("", before, nil), newFileVersion("", after, nil)
	var change Change
	lines := compareLines(oldVersion, newVersion)
	lines.writeTo(&change, []Range{{1, math.MaxInt}})
	oldLines, newLines := listLines(oldVersion.original), listLines(newVersion.original)
	var actualOld, actualNew []string
	for _, line := range change.Lines {
		if line.Number != len(actualNew)+1 {
			t.Fatalf("%+v has the wrong number in %q to %q", line, before, after)
		}
		if line.Op != '+' {
			actualOld = append(actualOld, line.Text)
		}
		if line.Op != '-' {
			actualNew = append(actualNew, line.Text)
		}
		if line.Op != ' ' {
			changed++
		}
	}
	if slices.Equal(oldLines, newLines) && len(change.Lines) == 0 {
		return 0
	}
	if !slices.Equal(actualNew, listLines(newVersion.redacted)[:len(newLines)]) || len(oldVersion.hits)+len(newVersion.hits) == 0 && !slices.Equal(actualOld, oldLines) {
		t.Fatalf("%q to %q produced %+v", before, after, change.Lines)
	}
	return changed
}

func TestLinesReconstructBothVersionsAndAreNearMinimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var editCount, changed int
	for range 1000 {
		var before, after string
		for i := range random.IntN(200) {
			line := []string{"}\n", "\n", "return err\n", fmt.Sprintln(i), fmt.Sprintln(i % 7)}[random.IntN(5)]
			kind := random.IntN(30)
			if kind != 0 {
				before += line
			}
			if kind != 1 {
				after += line
			}
			if kind <= 1 {
				editCount++
			}
		}
		changed += assertReconstructsVersions(t, before, after)
	}
	if changed > editCount*11/10 {
		t.Errorf("%d edits produced %d changed lines", editCount, changed)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("a\nb\na\nc\n", "b\na\na\nc")
	f.Add("", "\n\n")
	f.Fuzz(func(t *testing.T, before, after string) { assertReconstructsVersions(t, before, after) })
}

func FuzzGitOutput(f *testing.F) {
	f.Add("1 MM N... 100644 100644 100644 a b x y\x002 R. N... 100644 100644 100644 a b R100 new\x00old\x00? dir/")
	f.Add("u UU N... 100644 100644 100644 100644 a b c path")
	f.Add(":100644 100644 a b R090\x00old\x00new")
	f.Add("a blob 3\nabc\n")
	f.Fuzz(func(t *testing.T, output string) {
		records := strings.Split(output, "\x00")
		status, _ := parseStatus(records)
		raw, _ := parseRawDiff(records)
		for _, e := range slices.Concat(status.staged, status.unstaged, raw) {
			if !strings.Contains(output, e.path) || e.status == "" || e.stage == "" {
				t.Errorf("%+v from %q", e, output)
			}
		}
		var blob fileContent
		if err := git.ReadBatchObject(bufio.NewReader(strings.NewReader(output)), blob.readFrom); err == nil && len(blob.Text) > 4*len(output) {
			t.Errorf("%q from %q", blob.Text, output)
		}
	})
}
