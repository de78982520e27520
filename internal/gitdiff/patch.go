package gitdiff

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ex-mcp/ex-mcp-server/internal/lists"
	"github.com/ex-mcp/ex-mcp-server/internal/secrets"
	"github.com/ex-mcp/ex-mcp-server/internal/textfile"
	"github.com/ex-mcp/ex-mcp-server/internal/workspace"
)

var binaryExtensions = strings.Fields(`.png .jpg .jpeg .gif .webp .avif .bmp .ico .icns .tif .tiff .pdf .woff .woff2 .ttf .otf .eot
	.mp3 .mp4 .wav .ogg .webm .mov .zip .gz .tgz .xz .bz2 .zst .7z .jar .wasm .so .dll .dylib .exe .a .o .class .pyc .sqlite .docx .xlsx .pptx`)

// IsPatch reports whether text contains a unified diff with a file header, as
// git diff, git show, git format-patch and diff -u produce.
func IsPatch(text string) bool {
	for parser := newPatchParser(strings.TrimPrefix(text, "\uFEFF")); parser.remaining != ""; parser.readLine() {
		if parser.isAtGitHeader() || parser.isAtPathHeader() {
			return true
		}
	}
	return false
}

// ParsePatch converts the unredacted text of a unified diff to redacted changes,
// whose AbsolutePath is empty. It omits the lines of lock files, and does no I/O.
// maxTokens has the meaning of [Options.MaxTokens].
func ParsePatch(files *workspace.Workspace, text string, maxTokens int) (Diff, error) {
	if len(text) > workspace.MaxTotalBytes {
		return Diff{}, workspace.ErrSizeLimit
	}
	text = string(textfile.Decode([]byte(text)))
	if err := (&budget{maxTokens: maxTokens}).checkTokens("the patch", estimatePatchTokens(text)); err != nil {
		return Diff{}, err
	}
	parser := newPatchParser(text)
	if parser.parseAll(); len(parser.files) == 0 {
		return Diff{}, errors.New("the text contains no unified diff; pipe the output of git diff, git show or diff -u")
	}
	redactor := files.Redactor()
	diff := Diff{Reviewed: files, Base: files}
	diff.Text, _ = redactor.Redact(strings.TrimSpace(parser.otherText.String()))
	for _, file := range parser.files {
		if files.IsPatchPathExcluded(file.path) || files.IsPatchPathExcluded(file.oldPath) {
			// If only the old path of a rename is excluded, the file must be reviewed but its lines cannot be sent.
			skip := workspace.NewExclusionSkip(workspace.QuotePath(redactor.RedactKeys(file.path)))
			skip.Expected = files.IsPatchPathExcluded(file.path)
			diff.Skipped = append(diff.Skipped, skip)
		} else {
			diff.addFilePatch(file, redactor)
		}
	}
	diff.Skipped = lists.Distinct(diff.Skipped)
	return diff, nil
}

// estimatePatchTokens returns a lower bound on the tokens of a patch without its lock files. It allocates no lines.
func estimatePatchTokens(text string) int {
	var size textSize
	isInLockFile := false
	for line := range strings.Lines(text) {
		if header, _ := cutLine(line); strings.HasPrefix(line, "diff --git ") {
			oldPath, path := parseGitHeader(header)
			isInLockFile = filePatch{oldPath: oldPath, path: path}.isLockFile()
		} else if operand, isPathHeader := strings.CutPrefix(header, "+++ "); isPathHeader && operand != nullPath {
			isInLockFile = workspace.ClassifyFile(parseHeaderPath(operand), "", false) == workspace.LockFile
		}
		if !isInLockFile { // in a patch, each line has a prefix instead of a line number
			size = textSize{size.byteCount + len(line) - 1, size.lineCount + 1}
		}
	}
	return estimateMinimumTokens(size, textSize{})
}

func (d *Diff) addFilePatch(file filePatch, redactor *secrets.Redactor) {
	path := workspace.QuotePath(redactor.RedactKeys(file.path))
	switch {
	case workspace.IsCredentialPath(file.path) || workspace.IsCredentialPath(file.oldPath):
		addedText := joinLines(file.lines, func(op byte) bool { return op == '+' })
		hasSecret := file.status != statusDeleted && (file.isBinary || addedText != "" && redactor.ContainsSecret(file.path, addedText))
		d.Skipped = append(d.Skipped, workspace.Skip{Path: path, Reason: workspace.ErrCredential.Error(), Expected: true, ContainsSecret: hasSecret})
		return
	case file.isBinary:
		// Git also reports UTF-16 text, and files with the attribute -diff, as binary.
		skip := workspace.Skip{Path: path, Reason: workspace.ErrBinary.Error(), Expected: true}
		if file.status != statusDeleted && !slices.Contains(binaryExtensions, strings.ToLower(filepath.Ext(file.path))) {
			skip.Reason, skip.Expected = "the patch omits this file's content as binary; if it is text, create the patch with git diff --text", false
		}
		d.Skipped = append(d.Skipped, skip)
		return
	case file.isTruncated:
		d.Skipped = append(d.Skipped, workspace.Skip{Path: path, Reason: "the patch of this file is truncated or malformed; send the unmodified output of git diff"})
		if len(file.lines) == 0 {
			return
		}
	}
	change := Change{Path: path, Status: file.status, Note: file.note}
	if file.status == statusRenamed {
		change.OldPath = workspace.QuotePath(redactor.RedactKeys(file.oldPath))
	}
	if change.setRedactedLines(file, redactor); file.isLockFile() {
		change.omitLockFileLines()
	}
	d.addChange(change)
}

func joinLines(lines []Line, includesOp func(op byte) bool) string {
	var text strings.Builder
	for _, line := range lines {
		if includesOp(line.Op) {
			text.WriteString(line.Text)
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// setRedactedLines redacts the old and the new lines of file as two texts, so that a secret of several lines is detected.
func (c *Change) setRedactedLines(file filePatch, redactor *secrets.Redactor) {
	before := newFileVersion(file.oldPath, joinLines(file.lines, func(op byte) bool { return op != '+' }), redactor)
	after := newFileVersion(file.path, joinLines(file.lines, func(op byte) bool { return op != '-' }), redactor)
	var isRemoved, isAdded []bool
	var newLineNumbers []int
	c.Lines = slices.Clone(file.lines)
	for i, line := range file.lines {
		if line.Op != '+' {
			c.Lines[i].Text = before.redacted.getLine(len(isRemoved))
			isRemoved = append(isRemoved, line.Op == '-')
		}
		if line.Op != '-' {
			// A context line stays redacted if either version identifies a secret in it.
			if text := after.redacted.getLine(len(isAdded)); text != line.Text {
				c.Lines[i].Text = text
			}
			isAdded, newLineNumbers = append(isAdded, line.Op == '+'), append(newLineNumbers, line.Number)
		}
	}
	for _, hit := range after.selectHits(isAdded) {
		hit.Line = newLineNumbers[hit.Line-1]
		c.Secrets = append(c.Secrets, hit)
	}
	c.Redactions = len(after.hits) + len(before.selectHits(isRemoved))
}
