package gitreview

import (
	"fmt"
	"strings"
	"testing"
)

// formatLines returns one line for each number from first to last. format has one %d verb.
func formatLines(format string, first, last int) string {
	var text strings.Builder
	for number := first; number <= last; number++ {
		fmt.Fprintf(&text, format+"\n", number)
	}
	return text.String()
}

// replaceInFiles rewrites files with each occurrence of oldText replaced.
func (f *fixture) replaceInFiles(files fileMap, oldText, newText string) {
	for path, text := range files {
		f.writeFiles(fileMap{path: strings.ReplaceAll(text, oldText, newText)})
	}
}

func TestHunkIsSentInItsFunction(t *testing.T) {
	files := fileMap{
		"short.go": "package a\n\nfunc Before() {\n" + formatLines("\tbefore(%d)", 1, 30) + "}\n\n// Short has a comment.\nfunc Short() {\n" +
			formatLines("\tshort(%d)", 1, 45) + "\tOLD()\n" + formatLines("\tshort(%d)", 46, 90) + "}\n\nfunc After() {\n" + formatLines("\tafter(%d)", 1, 30) + "}\n",
		"huge.go":   "package a\n\nfunc Huge(limit int) {\n" + formatLines("\thuge(%d)", 1, 500) + "\tOLD()\n" + formatLines("\thuge(%d)", 501, 1000) + "}\n",
		"notes.md":  formatLines("Sentence %d.", 1, 20) + "OLD\n" + formatLines("Sentence %d.", 21, 40),
		"data.yaml": formatLines("key%d: value", 1, 20) + "OLD: value\n" + formatLines("key%d: value", 21, 40),
	}
	f := newFixture(t, files)
	f.replaceInFiles(files, "OLD", "NEW")
	f.runReview("precommit").assertExitCode(exitClean).
		assertSent("|// Short has a comment.", "short(1)", "short(90)").assertNotSent("before(", "after(").
		assertSent("3|func Huge(limit int) {\n...\n", "huge(470)", "huge(530)").assertNotSent("huge(300)", "huge(700)").
		assertSent("Sentence 18.", "Sentence 23.", "key18:", "key23:").assertNotSent("Sentence 17.", "Sentence 24.", "key17:", "key24:")
}

var shopFiles = fileMap{
	"go.mod": "module shop\n",
	"pay.go": "package shop\n\nfunc Charge(amount int) int {\n\treturn amount\n}\n",
	"fee.go": "package shop\n\n// ComputeFee rounds down.\nfunc ComputeFee(amount int) int {\n\treturn amount / 33\n}\n\nfunc Unused() {}\n\nconst Minimum = 50\n",
	"cart.go": "package shop\n\nfunc Checkout() {\n\tCharge(7)\n}\n" + strings.Repeat("\n", 20) +
		"type battery struct{}\n\nfunc (battery) Charge(int) {}\n\nfunc plug(b battery) { b.Charge(99) }\n",
	"pay_test.go":   "package shop\n\n// named after the file\n",
	"order_test.go": "package shop\n\nfunc TestOrder() { Charge(123) }\n",
	"other_test.go": "package shop\n\nfunc TestOther() { Unused() }\n",
}

const chargeWithFee = "package shop\n\nfunc Charge(amount int) int {\n\treturn max(Minimum, amount+ComputeFee(amount))\n}\n"

func TestUsedDefinitionsCallersAndTestPathsAreSent(t *testing.T) {
	f := newFixture(t, shopFiles)
	f.writeFiles(fileMap{"pay.go": chargeWithFee})
	f.runReview("precommit").assertExitCode(exitClean).
		assertSent("3|// ComputeFee rounds down.", "5|\treturn amount / 33", "const Minimum = 50", "4|\tCharge(7)", "pay_test.go\norder_test.go\n").
		assertNotSent("Unused", "b.Charge(99)", "Charge(123)", "other_test.go")

	f.writeFiles(fileMap{"pay.go": "package shop\n\nfunc Charge(amount, fee int) int {\n\treturn amount\n}\n"})
	f.runReview("precommit").assertSent("Charge(7)", "Charge(123)")
	f.writeFiles(fileMap{"pay.go": "package shop\n"})
	f.runReview("precommit").assertSent("Charge(7)")
}

func TestContextOfStagedLinesThatUnstagedLinesMoved(t *testing.T) {
	f := newFixture(t, shopFiles)
	f.writeFiles(fileMap{"pay.go": chargeWithFee})
	f.runGit("add", ".")
	f.writeFiles(fileMap{"pay.go": formatLines("// License line %d.", 1, 30) + "\n" + chargeWithFee})
	f.runReview("precommit").assertSent("return amount / 33", "Charge(7)")
}

func TestContextOfACommitComesFromThatCommit(t *testing.T) {
	f := newFixture(t, shopFiles)
	key := generateKey()
	f.writeFiles(fileMap{"pay.go": chargeWithFee})
	f.runGit("commit", "-am", "Add the fee\n\nTested with "+key)
	f.replaceInFiles(fileMap{"fee.go": shopFiles["fee.go"]}, "33", "44")
	f.runGit("commit", "-am", "Later subject")
	f.runReview("precommit", "--commit", "HEAD~").assertExitCode(exitClean).
		assertSent("amount / 33", `text="commit messages, newest first">`, "Add the fee\n\t\n\tTested with").assertNotSent("amount / 44", "Later subject", key)
	f.runReview("precommit", "--compare-to", "HEAD~2").assertSent("Add the fee", "Later subject")
}

func TestExcludedFileIsNotSentAsContext(t *testing.T) {
	f := newFixture(t, shopFiles)
	f.commitFiles(fileMap{".ex-review.json": `{"exclude":["fee.go","*_test.go"]}`})
	f.writeFiles(fileMap{"pay.go": chargeWithFee})
	f.runReview("precommit").assertExitCode(exitClean).assertSent("Charge(7)").assertNotSent("amount / 33", "order_test.go")
}

func TestContextIsBoundedAndReportsOmittedCallers(t *testing.T) {
	f := newFixture(t, fileMap{
		"a.go": "package a\n\nfunc F() {}\n",
		"b.go": "package a\n\n" + formatLines("func callerWithALongName%d() {\n\tF()\n}\n", 1, 400),
	})
	f.writeFiles(fileMap{"a.go": "package a\n\nfunc F(count int) {}\n"})
	result := f.runReview("precommit").assertExitCode(exitClean).assertSent("callerWithALongName1()", "have a new signature").assertOutputContains("have a new signature")
	if len(result.sentText) > 14_000 {
		t.Errorf("the request has %d bytes", len(result.sentText))
	}
}

func TestLockAndGeneratedFilesAreOneLineEach(t *testing.T) {
	const marker = "// Code generated by a tool. DO NOT EDIT.\n"
	f := newFixture(t, fileMap{"a.py": "pass\n", "yarn.lock": "old\n", "api.go": marker + "package a\n", "b.go": "package a\n"})
	f.writeFiles(fileMap{"yarn.lock": formatLines("dependency%d", 1, 500), "api.go": marker + "package a\n\nvar generatedValue int\n"})
	f.runReview("precommit").assertExitCode(exitClean).assertNotSent("yarn.lock").
		assertOutputContains("nothing_to_review", "lock file, content omitted: +500 -1 lines", `"complete": true`)
	f.runReview("precommit", "--files", "yarn.lock").assertExitCode(exitClean).assertSent("1-old\n1+dependency1\n")

	f.writeFiles(fileMap{"b.go": marker + "package a\n\nvar handwrittenValue int\n"})
	f.runReview("precommit").assertExitCode(exitClean).assertOutputContains("generated file, content omitted", `"complete": true`).
		assertSent("yarn.lock: unstaged, modified, lock file", "handwrittenValue").assertNotSent("dependency1", "generatedValue")

	key := generateKey()
	f.writeFiles(fileMap{"yarn.lock": "dependency1\ntoken " + key + "\n"})
	f.runReview("precommit").assertExitCode(exitFindings).assertNotSent(key)
}

func TestLockFileOfAPipedDiffIsOneLine(t *testing.T) {
	f := newFixture(t, fileMap{"a.py": "pass\n", "package-lock.json": "old\n"})
	f.Set("EX_MAX_CALL_TOKENS", "50000")
	lockText := formatLines(`"node_modules/dependency%d": {"version": "1.0.0"},`, 1, 8000)
	f.writeFiles(fileMap{"a.py": "eval(s)\n", "package-lock.json": lockText})
	f.runReviewWithInput(f.runGit("diff"), "precommit", "-").assertExitCode(exitClean).
		assertSent("1+eval(s)", "lock file, content omitted: +8000 -1 lines").assertNotSent("dependency1").assertOutputContains("package-lock.json", `"complete": true`)

	key := generateKey()
	f.writeFiles(fileMap{"package-lock.json": lockText + `"token": "` + key + "\"\n"})
	f.runReviewWithInput(f.runGit("diff"), "precommit", "-").assertExitCode(exitFindings).assertNotSent(key, "dependency1").assertOutputContains(`"line": 8001`)
}

func TestSecretThatALaterCommitRemovesIsReported(t *testing.T) {
	key := generateKey()
	for name, testCase := range map[string]struct{ path, text string }{
		"in a file that remains": {"a.py", "key = '" + key + "'\n"},
		"in a deleted file":      {"dir/temporary.py", "key = '" + key + "'\n"},
		"in a credential file":   {".env", "API_KEY=" + key + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, fileMap{"a.py": "pass\n"})
			f.runGit("switch", "-c", "side")
			f.commitFiles(fileMap{testCase.path: testCase.text})
			commitID := f.runGit("rev-parse", "HEAD")[:10]
			f.runGit("rm", testCase.path)
			f.commitFiles(fileMap{"a.py": "pass\n"})
			f.runReview("precommit", "--compare-to", "main").assertExitCode(exitFindings).assertOutputContains(commitID) // the net diff is empty

			f.runGit("switch", "-c", "feature", "main")
			f.commitFiles(fileMap{"b.py": "print()\n"})
			f.runGit("merge", "side", "-m", "Merge")
			for _, arguments := range [][]string{{"--compare-to", "main"}, {"--commit", "main..feature"}} {
				result := f.runReview("precommit", arguments...).assertExitCode(exitFindings).assertNotSent(key).assertOutputContains(commitID, testCase.path)
				result.assertSubstrings(result.output, false, []string{key})
			}
			f.runReview("precommit", "--compare-to", "main", "--path", "b.py").assertExitCode(exitClean)
		})
	}
}

func TestSecretThatPrecedesTheReviewedCommitsIsNotReported(t *testing.T) {
	text := "key = '" + generateKey() + "'\n" + formatLines("value%d = 0", 1, 20)
	f := newFixture(t, fileMap{"a.py": text})
	f.runGit("switch", "-c", "feature")
	f.runGit("mv", "a.py", "b.py")
	f.commitFiles(fileMap{"b.py": text + "first = 1\n"})
	f.commitFiles(fileMap{"b.py": text + "second = 2\n"})
	f.runGit("rm", "b.py")
	f.commitFiles(nil)
	f.runReview("precommit", "--compare-to", "main").assertExitCode(exitClean)
}
