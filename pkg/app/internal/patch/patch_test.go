package patch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
	"github.com/ex-mcp/ex-mcp-server/pkg/mcptools/report"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

// A fixture is a git repository.
type fixture struct {
	t    *testing.T
	root string
}

func newFixture(t *testing.T) fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	f := fixture{t, root}
	f.runGit(".", "", "init")
	return f
}

func (f fixture) runGit(directory, stdin string, args ...string) {
	f.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = filepath.Join(f.root, directory), strings.NewReader(stdin)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("git %q: %v\n%s\nstdin: %.2000q", args, err, output, stdin)
	}
}

func (f fixture) writeFile(name, content string) {
	path := filepath.Join(f.root, name)
	assert.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(f.t, os.WriteFile(path, []byte(content), 0o600))
}

func (f fixture) assertContent(name, expected string) {
	f.t.Helper()
	if actual, _ := os.ReadFile(filepath.Join(f.root, name)); string(actual) != expected {
		f.t.Errorf("%q:\nexpected %q\nactual   %q", name, expected, actual)
	}
}

func (f fixture) newPatch(directory string) *Patch {
	directory = filepath.Join(f.root, directory)
	return New(NewResolver(workspace.New(workspace.Config{Local: true, WorkDir: directory})), directory)
}

func (f fixture) applyPatch(directory string, patch *Patch) {
	f.t.Helper()
	diff, _, err := patch.Format()
	assert.NoError(f.t, err)
	f.runGit(directory, diff, "apply")
}

// newFinding returns a finding with one edit of file for each pair of old and new text.
func newFinding(file string, pairs ...string) report.Finding {
	finding := report.Finding{ID: "0123456789ab", Evidence: report.Evidence{File: file}}
	for pair := range slices.Chunk(pairs, 2) {
		finding.Edits = append(finding.Edits, report.Replacement{File: file, Old: pair[0], New: pair[1]})
	}
	return finding
}

// generateEdits returns an LF text, edits with unique and disjoint old texts, and the edited text.
func generateEdits(random *rand.Rand) (text string, pairs []string, expected string) {
	// U+010A and U+0A05 contain an LF byte in UTF-16.
	fragments := []string{"}\n", "}\n", "\n", "\treturn x\n", "x", " ", "-- a\n", "++ b\n", "@@ -1 +1 @@\n", "\\ No newline\n", "é世Ċਅ😀"}
	generateText := func(maxCount int) (generated string) {
		for range random.IntN(maxCount + 1) {
			generated += fragments[random.IntN(len(fragments))]
		}
		return generated
	}
	for i := range 1 + random.IntN(4) {
		separator := generateText([]int{0, 2, 20}[random.IntN(3)])
		oldText, newText := fmt.Sprintf("%s<old%d>%s", generateText(2), i, generateText(2)), generateText(3)
		if random.IntN(3) == 0 {
			newText = generateText(2) + oldText + "<new>" + generateText(2)
		}
		text, pairs, expected = text+separator+oldText, append(pairs, oldText, newText), expected+separator+newText
	}
	suffix := generateText(6)
	return text + suffix, pairs, expected + suffix
}

func TestRandomEditsApplyWithGit(t *testing.T) {
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	patch, expectedByName := f.newPatch("."), map[string]string{}
	for i := range 240 {
		name := fmt.Sprint(i, ".txt")
		text, pairs, expected := generateEdits(random)
		lineEnding := []string{"\n", "\r\n", "\r"}[i%3]
		if !strings.Contains(text, "\n") {
			lineEnding = "\n"
		}
		encodeText := func(text string) string {
			encoded, _ := encodings[i%4].NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnding) + "$")
			return encoded[:len(encoded)-[]int{1, 1, 2, 2}[i%4]] // the suffix keeps the BOM of an empty text
		}
		f.writeFile(name, encodeText(text))
		expectedByName[name] = encodeText(expected)
		for _, index := range random.Perm(len(pairs) / 2) {
			assert.NoError(t, patch.AddFix(t.Context(), newFinding(name, pairs[2*index], pairs[2*index+1])))
		}
	}
	f.applyPatch(".", patch)
	for name, expected := range expectedByName {
		f.assertContent(name, expected)
	}
}

func TestRandomSuggestionsAndRangesProduceTheEditedText(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(3, 4))
	suggestionCount := 0
	for range 100 {
		text, pairs, expected := generateEdits(random)
		f.writeFile("a.txt", text)
		finding, resolver := newFinding("a.txt", pairs...), f.newPatch(".").resolver
		for i, edit := range finding.Edits {
			prefix, _, _ := strings.Cut(text, edit.Old)
			finding.Edits[i].Line, finding.Edits[i].Column = strings.Count(prefix, "\n")+1, len(prefix)-strings.LastIndex(prefix, "\n")
		}
		lines := strings.Split(text, "\n")

		ranges, err := resolver.ListRanges(t.Context(), finding)
		assert.NoError(t, err)
		getOffset := func(position Position) int {
			return len(strings.Join(append(slices.Clone(lines[:position.Line-1]), string([]rune(lines[position.Line-1])[:position.Column-1])), "\n"))
		}
		actual := text
		for _, edit := range slices.Backward(ranges) {
			actual = actual[:getOffset(edit.Start)] + edit.Text + actual[getOffset(edit.End):]
		}
		if actual != expected {
			t.Fatalf("ranges %+v:\nexpected %q\nactual   %q", ranges, expected, actual)
		}

		suggestion, err := resolver.BuildSuggestion(t.Context(), finding)
		if err != nil {
			continue
		}
		suggestionCount++
		var newLines []string
		if suggestion.Text != "" {
			newLines = strings.Split(suggestion.Text, "\n")
		}
		actual = strings.Join(slices.Replace(lines, suggestion.FirstLine-1, suggestion.LastLine, newLines...), "\n")
		if strings.TrimSuffix(actual, "\n") != strings.TrimSuffix(expected, "\n") { // a suggestion cannot change the final newline
			t.Fatalf("suggestion %+v:\nexpected %q\nactual   %q", suggestion, expected, actual)
		}
	}
	if suggestionCount < 80 {
		t.Errorf("expected at least 80 suggestions, actual %d", suggestionCount)
	}
}

func TestPatchPreservesTheSavedForm(t *testing.T) {
	encodeUTF16 := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String
	utf16Before, _ := encodeUTF16("a\r\nb\r\nc\r\n")
	utf16After, _ := encodeUTF16("A\r\nb\r\nc\r\nd\r\n")
	latin1, _ := charmap.ISO8859_1.NewEncoder().String("é\n")
	for name, testCase := range map[string]struct{ attributes, config, content, expected string }{
		"mixed line endings":    {content: "x\na\r\nb\nc\r\ny\n", expected: "x\nA\r\nb\nc\r\nd\r\ny\n"},
		"no final newline":      {content: "a\r\nb\r\nc", expected: "A\r\nb\r\nc\r\nd"},
		"Latin-1":               {content: latin1 + "a\nb\nc\n", expected: latin1 + "A\nb\nc\nd\n"},
		"autocrlf":              {config: "core.autocrlf", content: "a\r\nb\r\nc\r\n", expected: "A\r\nb\r\nc\r\nd\r\n"},
		"eol attribute":         {attributes: "text eol=crlf", content: "a\r\nb\r\nc\r\n", expected: "A\r\nb\r\nc\r\nd\r\n"},
		"declared UTF-16":       {attributes: "text eol=crlf working-tree-encoding=UTF-16LE", content: utf16Before, expected: utf16After},
		"declared UTF-16 (BOM)": {attributes: "working-tree-encoding=UTF-16LE-BOM", content: "\xff\xfe" + utf16Before, expected: "\xff\xfe" + utf16After},
		"declared Latin-1":      {attributes: "working-tree-encoding=ISO-8859-1", content: latin1 + "a\nb\nc\n", expected: latin1 + "A\nb\nc\nd\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writeFile(".gitattributes", "*.txt "+testCase.attributes+"\n")
			f.writeFile("a.txt", testCase.content)
			if testCase.config != "" {
				f.runGit(".", "", "config", testCase.config, "true")
			}
			patch := f.newPatch(".")
			assert.NoError(t, patch.AddFix(t.Context(), newFinding("a.txt", "a\nb\nc", "A\nb\nc\nd")))
			f.applyPatch(".", patch)
			f.assertContent("a.txt", testCase.expected)
		})
	}
}

func TestNormalizedTextEqualsTheDecodedText(t *testing.T) {
	for _, content := range []string{"a\r\r\nb\rc\n", "\uFEFFa\rb\r", "\r\n\n\r\n", "a"} {
		file := sourceFile{savedText: content}
		if file.normalizeLineEndings(); file.text != string(textfile.Decode([]byte(content))) {
			t.Errorf("%q became %q", content, file.text)
		}
	}
}

func TestPatchQuotesFileNames(t *testing.T) {
	names := []string{"with space.txt", "dir b/a b.txt", "世界.txt", "-dash.txt", "##[group]a.txt"}
	if runtime.GOOS == "linux" {
		names = append(names, "tab\t.txt", "new\nline.txt", `quote".txt`, `back\slash.txt`, "latin\xe9.txt", "suffix.txt ")
	}
	f := newFixture(t)
	patch := f.newPatch(".")
	for _, name := range names {
		f.writeFile(name, "old\n")
		assert.NoError(t, patch.AddFix(t.Context(), newFinding(workspace.QuotePath(name), "old", "new")))
	}
	f.applyPatch(".", patch)
	for _, name := range names {
		f.assertContent(name, "new\n")
	}
}

func TestPatchFromSubdirectory(t *testing.T) {
	for _, testCase := range []struct{ file, applyDirectory string }{{"a.txt", "sub"}, {"a.txt", "."}, {"../a.txt", "."}} {
		f := newFixture(t)
		f.writeFile("a.txt", "old\n")
		f.writeFile("sub/a.txt", "old\n")
		patch := f.newPatch("sub")
		assert.NoError(t, patch.AddFix(t.Context(), newFinding(testCase.file, "old", "new")))
		if actual := patch.GetRequiredDirectory(); (actual == f.root) != (testCase.file == "../a.txt") {
			t.Errorf("%s requires the directory %q", testCase.file, actual)
		}
		f.applyPatch(testCase.applyDirectory, patch)
		f.assertContent(filepath.Join("sub", testCase.file), "new\n")
	}
}

func TestFixIsIncludedCompletelyOrRejected(t *testing.T) {
	f := newFixture(t)
	f.writeFile("a.txt", "one\ntwo\nguard\nthree\nsame same\n")
	f.writeFile("latin1.txt", "caf\xe9\none\n")
	f.writeFile(".env", "one\n")
	f.writeFile("filtered.txt", "one\n")
	f.writeFile(".gitattributes", "filtered.txt filter=strip\n")
	outside := newFixture(t)
	outside.writeFile("b.txt", "one\n")
	patch := f.newPatch(".")
	assert.NoError(t, patch.AddFix(t.Context(), newFinding("a.txt", "one", "1")))
	assert.NoError(t, patch.AddFix(t.Context(), newFinding("./a.txt", "one", "1")))
	for cause, finding := range map[string]report.Finding{
		"overlaps the fix for 0123456789ab": newFinding("a.txt", "three", "3", "one\n", "uno\n"),
		"finding's edits overlap":           newFinding("a.txt", "two", "2", "wo\n", "x"),
		"no longer contains":                newFinding("a.txt", "two", "2", "four", "4"),
		"more than once":                    newFinding("a.txt", "same", "other"),
		"already contains":                  newFinding("a.txt", "three", "guard\nthree"),
		"redaction marker":                  newFinding("a.txt", "two", "[REDACTED:key]"),
		"control character":                 newFinding("a.txt", "two", "\u202e2"),
		"CI logging command":                newFinding("a.txt", "two", "##[error]2"),
		"replaces no text":                  newFinding("a.txt", "", "2"),
		"encoding is unknown":               newFinding("latin1.txt", "one", "é"),
		"credential file":                   newFinding(".env", "one", "1"),
		`filter "strip"`:                    newFinding("filtered.txt", "one", "1"),
		"not found":                         newFinding("missing.txt", "one", "1"),
		"one root directory":                newFinding(filepath.Join(outside.root, "b.txt"), "one", "1"),
	} {
		assert.ErrorContains(t, patch.AddFix(t.Context(), finding), cause)
	}
	f.applyPatch(".", patch)
	f.assertContent("a.txt", "1\ntwo\nguard\nthree\nsame same\n")
}

func TestSuggestionIsRejected(t *testing.T) {
	f := newFixture(t)
	token := "ghp_" + strings.Repeat("aB3dE5gH7", 4)
	for cause, content := range map[string]string{
		"contain a secret":                  "old(\"" + token + "\")\n",
		"cannot represent":                  "\uFEFFold\n",
		"differs from the reviewed version": "\nold\n",
	} {
		f.writeFile("a.txt", content)
		finding := newFinding("a.txt", "old", "new")
		finding.Edits[0].Line, finding.Edits[0].Column = 1, 1
		_, err := f.newPatch(".").resolver.BuildSuggestion(t.Context(), finding)
		assert.ErrorContains(t, err, cause)
	}
}

func TestContextIsReducedToExcludeASecret(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE5gH7", 4)
	for distance := 1; distance <= 3; distance++ {
		f := newFixture(t)
		suffix := strings.Repeat("\n", distance) + "login(\"" + token + "\")\nend\n"
		f.writeFile("a.txt", "start\nold"+suffix)
		patch := f.newPatch(".")
		assert.NoError(t, patch.AddFix(t.Context(), newFinding("a.txt", "old", "new")))
		diff, pathsWithSecrets, err := patch.Format()
		assert.NoError(t, err)
		if isAdjacent := distance == 1; strings.Contains(diff, token) != isAdjacent || (len(pathsWithSecrets) == 1) != isAdjacent {
			t.Errorf("at distance %d, the paths with secrets are %q for:\n%s", distance, pathsWithSecrets, diff)
		}
		f.applyPatch(".", patch)
		f.assertContent("a.txt", "start\nnew"+suffix)
	}
}
